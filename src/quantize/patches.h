// What the weights of a convolution are multiplied with, at some of its output pixels.
#pragma once

#include "quantize/matrix.h"

namespace nnferry::quant {

/// A draw of output pixels from several samples.
class Patches {
 public:
  /// `results` has the shape of the convolution's result for each of `inputs`.
  Patches(const Conv& conv, std::span<const Tensor> inputs, std::span<const Shape> results, int64_t most);

  int64_t count() const { return static_cast<int64_t>(samples_.size()); }
  /// A column for each pixel, and a row for each tap of each input channel, in real numbers. `inputs` are float32,
  /// int8 or int16, and shaped like those that the draw was made from.
  Matrix of(std::span<const Tensor> inputs) const;

 private:
  template <class T>
  void gather(std::span<const Tensor> inputs, const Matrix& into) const;

  int64_t taps_, channels_;
  std::vector<size_t> samples_;
  std::vector<int64_t> pixels_;  ///< For each tap of each patch: the input pixel, or -1 for padding.
};

}  // namespace nnferry::quant
