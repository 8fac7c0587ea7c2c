// Products with weights.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace nnferry {

/// Every kind of convolution, over any number of spatial axes. With none it is a dense layer over the last axis.
///
///   result = convolve(input, weights) * scale + bias
///
/// Bias and scale are optional, with one value per output channel. The scale is there so that folding a batch norm
/// copies no weights: whoever packs or writes them multiplies it in on the way.
struct Conv {
  enum Operand { kInput, kWeights, kBias, kScale, kOutputSize };
  /// Weights are [outputs, window..., inputs per group] or [window..., inputs per group, outputs].
  enum Order { OutputsFirst, OutputsLast };

  Window window;
  Order order = OutputsFirst;
  int64_t groups = 1;
  /// The gradient of a convolution whose input had the spatial sizes in operand kOutputSize.
  bool transposed = false;

  int output_axis() const { return order == OutputsFirst ? 0 : window.rank() + 1; }
  int input_axis() const { return order == OutputsFirst ? window.rank() + 1 : window.rank(); }
  /// The window with its sizes read off the weights.
  Conv sized_for(const Type& weights) const;
  Window resolved_window(const Shape& input, const Shape& output) const;

  std::string name() const;
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// The product of the matrices in the last two axes. The other axes broadcast.
struct MatMul {
  bool transpose_a = false, transpose_b = false;

  static std::string name() { return "MatMul"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry
