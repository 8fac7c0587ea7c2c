// The gradients of single ops, on float32 tensors.
#pragma once

#include "graph/graph.h"

namespace nnferry::quant {

/// The gradient at one operand, from that at the result. Empty for an op that has no rule here, or no such gradient.
/// Convolutions are not covered, since they keep their weights packed: see `conv_gradient_graph`.
Tensor operand_gradient(const Node& node, Inputs operands, size_t operand, const Tensor& result,
                        const Tensor& gradient);

/// Those at all operands of a Concat, in the time that `operand_gradient` takes for one.
std::vector<Tensor> concat_gradients(const Node& node, Inputs operands, const Tensor& gradient);

/// A graph from the gradient at a convolution's result to that at its input.
Graph conv_gradient_graph(const Node& node, const Tensor& weights, const Shape& input, const Shape& result);

}  // namespace nnferry::quant
