// Between quantisation that is spelt out, as float ops between Casts, and quantisation on the tensors' types.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Integer kernels add a bias in the scale of their sums. By default a layer stays in floats if rounding its bias to
/// that scale would move the result by more than this share of a step.
inline constexpr double kBiasSlack = 1.0 / 16;

/// Turns each op that stands between dequantising and quantising Casts into the same op on quantised tensors, which
/// means the same. One whose float result is needed too stays as it is. The weights must have been kept compact.
Graph fold_quantization(Graph graph, double bias_slack = kBiasSlack);

/// Bare integer outputs that have just been quantised get the scale that they had.
Graph with_scaled_outputs(Graph graph);
/// Bare integer inputs that are only ever read with one scale get it.
Graph with_scaled_inputs(Graph graph);

/// The encoding in which integer kernels sum their products, and so that of their bias.
Encoding sum_encoding(const Encoding& input, const Encoding& weights);

/// The operands among whose elements an op only picks, so that it commutes with rounding. None for other ops.
std::vector<size_t> picked_operands(const Node& node);

/// A product with compact weights as a dense layer, which `matmul` makes only of those with plain constants.
ValueId compact_matmul_as_dense(Rewriter& r, const Node& node);

/// The same real numbers in the other 8-bit type: stored 128 higher or lower.
Encoding with_other_sign(Encoding type);
/// Rules that move all quantised uint8 tensors to int8, but for the graph's inputs and outputs.
Rules signed_activation_rules();
/// A quantised average without padding as a depthwise convolution with ones, which may change the scale.
ValueId average_as_convolution(Rewriter& r, const Node& node);

}  // namespace nnferry
