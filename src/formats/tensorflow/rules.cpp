// What TensorFlow has no CPU kernel for, in terms of what it has.
#include "passes/rules.h"

#include <algorithm>
#include <numeric>

#include "formats/tensorflow/export.h"
#include "ops/gather.h"
#include "passes/indexing.h"
#include "passes/lookup.h"
#include "passes/recurrent.h"
#include "passes/signal.h"

namespace nnferry::tensorflow {
namespace {

ValueId split_off_bias(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.input(Conv::kBias) == kNone) return kNone;
  ValueIds inputs = node.inputs;
  const ValueId bias = reshape(r, std::exchange(inputs[Conv::kBias], kNone), {-1});
  return r.binary(Binary::Add, r.rebuild(node, inputs), bias);
}

/// Only Conv2D has groups.
ValueId split_other_groups(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  return conv == nullptr || (conv->window.rank() == 2 && !conv->transposed) ? kNone : split_groups(r, node);
}

ValueId put_outputs_last(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.op.as<Conv>()->order == Conv::OutputsLast) return kNone;
  Conv conv = *node.op.as<Conv>();
  conv.order = Conv::OutputsLast;
  Permutation order(conv.window.rank() + 2);
  std::iota(order.begin(), order.end() - 1, 1);
  ValueIds inputs = node.inputs;
  inputs[Conv::kWeights] = r.add(Transpose{order}, {inputs[Conv::kWeights]});
  return r.add(conv, inputs);
}

/// For a dense layer that the rules above are done with.
ValueId dense_as_matmul(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.op.as<Conv>()->window.rank() != 0) return kNone;
  const ValueId x = node.inputs[0], weights = node.inputs[Conv::kWeights];
  if (r.type(x).rank() > 1) return r.add(MatMul{}, {x, weights});
  return squeeze(r, r.add(MatMul{}, {unsqueeze(r, x, 0), weights}), {0});
}

ValueId expand_other_activations(Rewriter& r, const Node& node) {
  if (const auto* unary = node.op.as<Unary>()) {
    return unary->kind == Unary::Silu ? expand_activation(r, node) : expand_gate(r, node);
  }
  return node.op.is<Binary>() && !has_one_slope(r, node.inputs) ? expand_prelu(r, node) : kNone;
}

ValueId split_off_beta(Rewriter& r, const Node& node) {
  const auto* softmax = node.op.as<Softmax>();
  if (softmax == nullptr || softmax->beta == 1) return kNone;
  const ValueId x = node.inputs[0];
  return r.add(Softmax{softmax->log}, {r.binary(Binary::Mul, x, r.scalar_like(x, softmax->beta))});
}

/// TensorFlow reads a vector of indices otherwise, and multiplies only rows.
ValueId flatten_other_scatters(Rewriter& r, const Node& node) {
  const auto* scatter = node.op.as<ScatterNd>();
  const bool has_kernel =
      scatter == nullptr || (scatter->kind != ScatterNd::Product && r.type(node.inputs[1]).rank() > 1);
  return has_kernel ? kNone : flatten_scatter(r, node);
}

/// TensorFlow rejects these, where they would change nothing.
ValueId drop_idle_node(Rewriter& r, const Node& node) {
  const auto* unary = node.op.as<Unary>();
  const auto* move = node.op.as<BlockMove>();
  const bool rounds = unary != nullptr && unary->kind >= Unary::Floor && unary->kind <= Unary::Round;
  const bool is_idle = (rounds && is_integer(r.type(node.output()).dtype)) ||
                       (node.op.is<Concat>() && node.inputs.size() == 1) ||
                       (move != nullptr && element_count(move->block) == 1);
  return is_idle ? node.inputs[0] : kNone;
}

}  // namespace

bool is_plain_depthwise(const Conv& conv, const Type& weights) {
  const auto& axes = conv.window.axes;
  return axes.size() == 2 && !conv.transposed && conv.groups > 1 && weights.is_static() &&
         weights.dims[conv.input_axis()] == 1 && axes[0].stride == axes[1].stride && axes[0].dilation == 1 &&
         axes[1].dilation == 1;
}

bool has_one_slope(const Builder& b, const ValueIds& operands) {
  const Type &x = b.type(operands[0]), &slope = b.type(operands[1]);
  return x.dtype == DataType::Float32 && slope.rank() <= x.rank() && element_count(slope.dims) == 1 &&
         b[operands[1]].uniform_value();
}

Rules target_rules() {
  return cleanup_rules() + Rules{look_up_places} + complex_rules() + Rules{suppress_class_by_class, expand_detection} +
         Rules{expand_recurrent, unfold_quantization, expand_scaling, merge_reinterpretations} +
         Rules{count_from_start, flatten_other_scatters, sort_after_unique} +
         Rules{apply_conv_scale,         split_off_bias,  add_height,     split_other_groups,
               put_outputs_last,         dense_as_matmul, unfold_padding, expand_clamp_unless_relu,
               expand_other_activations, split_off_beta,  drop_idle_node, expand_expectation};
}

}  // namespace nnferry::tensorflow
