// The rewrites that hold whatever the format. A pass is a list of them, given to `rewrite`.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Drops what does nothing, merges neighbours of one kind, and brings each op into one spelling.
Rules cleanup_rules();
/// Moves transposes towards the outputs until they cancel.
Rules layout_rules();
/// Recognises activations that were spelt out in arithmetic.
Rules activation_rules();
/// Folds batch norm, bias and dilation by block moves into convolutions.
Rules convolution_rules();
/// Folds a Pad into the convolution or pooling that reads it. `unfold_padding` undoes this.
Rules padding_rules();
/// Recognises the recurrent layers that a Loop spells out.
Rules loop_rules();

inline Rules simplification_rules() {
  return cleanup_rules() + layout_rules() + activation_rules() + convolution_rules() + padding_rules() + loop_rules();
}

// Decompositions, from which a target picks those that it needs.

/// Explicit padding becomes "same" padding where that is what it is, and a Pad otherwise.
ValueId unfold_padding(Rewriter& r, const Node& node);
/// A Transpose that moves only axes of size 1 as a Reshape. It hides the layout, so it is for after the layout rules.
ValueId transpose_as_reshape(Rewriter& r, const Node& node);
/// Two Transposes as one or none, across a Reshape that only adds or drops axes of size 1. It too is for after those.
ValueId join_transposes(Rewriter& r, const Node& node);
/// A dilated transposed convolution as one whose weights have zeros between their taps.
ValueId spread_transposed_weights(Rewriter& r, const Node& node);
/// Rearranges compact weights before they are widened, so that it is done once and not on every run.
ValueId rearrange_compact_weights(Rewriter& r, const Node& node);
/// Multiplies the scale of a convolution into its weights.
ValueId apply_conv_scale(Rewriter& r, const Node& node);
/// A convolution in groups as one convolution per group.
ValueId split_groups(Rewriter& r, const Node& node);
/// A Clamp as a maximum and a minimum.
ValueId expand_clamp(Rewriter& r, const Node& node);
/// The same, for targets that have Relu and Relu6.
ValueId expand_clamp_unless_relu(Rewriter& r, const Node& node);
/// For targets whose cast from a float to an integer below 32 bits wraps around: a Clamp, and a Cast by way of int32.
ValueId expand_saturation(Rewriter& r, const Node& node);
/// Silu and Softplus, in simpler ops.
ValueId expand_activation(Rewriter& r, const Node& node);
/// HardSwish and both Gelus, as the input times a gate.
ValueId expand_gate(Rewriter& r, const Node& node);
/// An op on quantised values as the same op in float32, between Casts that dequantise and quantise.
Rewritten unfold_quantization(Rewriter& r, const Node& node);
/// The Casts that `unfold_quantization` leaves, as arithmetic on bare integers next to a Reinterpret.
ValueId expand_scaling(Rewriter& r, const Node& node);
/// Of two Reinterprets in a row, only the second counts.
ValueId merge_reinterpretations(Rewriter& r, const Node& node);
/// An Expect as a Gather whose index is out of range if the expectation fails.
ValueId expand_expectation(Rewriter& r, const Node& node);
/// A Loop that stacks values as one that carries growing tensors.
ValueIds carry_stacks(Rewriter& r, const Node& node);
/// A PRelu as a Select.
ValueId expand_prelu(Rewriter& r, const Node& node);
/// A window over one axis is one over two, of height 1.
ValueId add_height(Rewriter& r, const Node& node);

}  // namespace nnferry
