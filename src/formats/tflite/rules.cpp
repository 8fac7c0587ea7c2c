// What TFLite has no operator for, in terms of what it has.
#include "passes/rules.h"
#include <algorithm>
#include <cmath>

#include "formats/tflite/export.h"
#include "formats/tflite/recurrent.h"
#include "formats/tflite/rules_limits.h"
#include "formats/tflite/rules_quantization.h"
#include "ops/control.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/numeric.h"
#include "ops/shape.h"
#include "passes/functions.h"
#include "passes/indexing.h"
#include "passes/lookup.h"

namespace nnferry::tflite {
namespace {

/// Only CONV_2D and DEPTHWISE_CONV_2D have groups.
ValueId split_other_groups(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || (conv->window.rank() == 2 && !conv->transposed)) return kNone;
  return split_groups(r, node);
}

ValueId expand_other_clamps(Rewriter& r, const Node& node) {
  const auto* clamp = node.op.as<Clamp>();
  if (clamp == nullptr) return kNone;
  const Type& type = r.type(node.inputs[0]);
  const bool is_relu = *clamp == Clamp::relu() || *clamp == Clamp::relu6() || *clamp == Clamp{-1, 1};
  return is_relu && is_real(type) ? kNone : expand_clamp(r, node);
}

/// LiteRT takes a carried value whose first axis goes from 0 to 1 for one that keeps its size. Under a further axis
/// of size 1, it sees the growth.
ValueIds show_growth_from_empty(Rewriter& r, const Node& node) {
  const auto* old = node.op.as<Loop>();
  if (old == nullptr || old->stacked() != 0) return {};
  const Graph& body = old->body();
  std::vector<size_t> hidden;
  for (size_t i = 0; i < old->carried; ++i) {
    const Dims &first = r.type(node.inputs[1 + i]).dims, &next = body.type(body.outputs[1 + i].value).dims;
    if (!first.empty() && first[0] == 0 && next[0].may_equal(1)) hidden.push_back(i);
  }
  if (hidden.empty()) return {};
  const auto raised = [&](ValueIds values) {
    for (const size_t i : hidden) values[i] = unsqueeze(r, values[i], 0);
    return values;
  };
  const auto lowered = [&](ValueIds values) {
    for (const size_t i : hidden) values[i] = squeeze(r, values[i], {0});
    return values;
  };
  const auto captured = node.inputs.begin() + 1 + static_cast<ptrdiff_t>(old->carried);
  return lowered(loop(r, node.inputs[0], raised({node.inputs.begin() + 1, captured}), [&](const ValueIds& current) {
    ValueIds inputs = lowered(current);
    inputs.insert(inputs.end(), captured, node.inputs.end());
    const ValueIds given = inline_graph(r, body, inputs);
    return Iteration{given[0], raised({given.begin() + 1, given.end()})};
  }));
}

/// Conv(x * c) = c * Conv(x), for one number c, which then goes into the weights.
ValueId absorb_input_factor(Rewriter& r, const Node& node) {
  const Node* product = node.op.is<Conv>() ? r.sole_producer<Binary>(node.inputs[0]) : nullptr;
  if (product == nullptr || product->op.as<Binary>()->kind != Binary::Mul) return kNone;
  const ValueId x = product->inputs[0], weights = node.inputs[Conv::kWeights], scale = node.input(Conv::kScale);
  const auto factor = static_cast<float>(r[product->inputs[1]].uniform_value().value_or(0));
  if (!std::isnormal(factor) || r.type(x) != r.type(product->output()) || r.type(x).dtype != Dtype::Float32 ||
      r.type(weights).dtype != Dtype::Float32 || !r.is_constant(weights) || !r.has_one_use(weights)) {
    return kNone;
  }
  const ValueId factors = r.constant(Tensor::of(std::vector(r.type(node.output()).dims.back().value(), factor)));
  ValueIds inputs = node.inputs;
  inputs.resize(std::max<size_t>(inputs.size(), Conv::kScale + 1), kNone);
  inputs[0] = x;
  inputs[Conv::kScale] = scale == kNone ? factors : r.binary(Binary::Mul, scale, factors);
  return r.rebuild(node, inputs);
}

/// The layout rules carry a Transpose past the DEQUANTIZE of an output, where an integer-only delegate cannot take it.
ValueId transpose_before_dequantizing(Rewriter& r, const Node& node) {
  const Node* widening = node.op.is<Transpose>() ? r.sole_producer<Cast>(node.inputs[0]) : nullptr;
  if (widening == nullptr || r.type(node.output()).encoding() != Encoding{Dtype::Float32}) return kNone;
  const ValueId stored = widening->inputs[0];
  if (r.is_constant(stored) || r.type(stored).quantization.scales.size() != 1) return kNone;
  return r.add(widening->op, {r.add(node.op, {stored})});
}

ValueId drop_empty_reduction(Rewriter& r, const Node& node) {
  const auto* reduce = node.op.as<Reduce>();
  return reduce != nullptr && reduce->axes.empty() ? cast(r, node.inputs[0], r.type(node.output())) : kNone;
}

/// SCATTER_ND only adds. The segment operators take the rest, row by row.
ValueId expand_scatter(Rewriter& r, const Node& node) {
  const auto* scatter = node.op.as<ScatterNd>();
  if (scatter == nullptr || (scatter->kind == ScatterNd::Sum && r.type(node.inputs[1]).rank() > 1)) return kNone;
  if (!scatters_rows(r, node)) return flatten_scatter(r, node);
  if (scatter->kind != ScatterNd::Replace) return kNone;
  return replace_rows(r, node.inputs[0], reshape(r, cast(r, node.inputs[1], {Dtype::Int32}), {-1}), node.inputs[2]);
}

ValueId expand_left_shift(Rewriter& r, const Node& node) {
  return node.op.is<Binary>() && node.op.as<Binary>()->kind == Binary::ShiftLeft ? expand_shift(r, node) : kNone;
}

}  // namespace

Rules target_rules() {
  return cleanup_rules() + Rules{look_up_places, search_integer_keys} + signal_rules() +
         Rules{count_from_start, expand_scatter, sort_after_unique, expand_running_product} +
         Rules{expand_function, expand_left_shift, expand_bit_logic} +
         Rules{
             absorb_input_factor,       rearrange_compact_weights, apply_conv_scale,     add_height,
             spread_transposed_weights, split_other_groups,        unfold_padding,       expand_other_clamps,
             expand_activation,         merge_broadcast_axes,      drop_empty_reduction, transpose_before_dequantizing,
             transpose_as_reshape,      join_transposes,           fit_recurrent,        carry_stacks,
             show_growth_from_empty,    expand_expectation,        unfold_without_kernel} +
         kernel_limit_rules();
}

}  // namespace nnferry::tflite
