#pragma once

#include "graph/op.h"

namespace nnferry {

/// A note on the result of a fake quantisation. Operands: that result, as the format's own arithmetic computes it, and
/// the tensor that was rounded. `fold_quantization` may round the second instead; any other pass drops the note.
struct Rounded {
  Encoding grid;

  static constexpr bool kIsView = true;
  static std::string name() { return "Rounded"; }
  static Type infer(const Operands& in) { return in[0]; }
};

}  // namespace nnferry
