#pragma once

#include "graph/op.h"

namespace nnferry {

/// From the bytes of a file to uint8, height x width x channels. By libjpeg-turbo, so the pixels are TensorFlow's.
struct DecodeJpeg {
  int64_t channels = 0;  ///< 1, 3, or 0 for those of the file.
  int64_t ratio = 1;     ///< Shrinks the picture by 1, 2, 4 or 8.
  bool smooth_colours = true, accurate = false;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "DecodeJpeg"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
};

}  // namespace nnferry
