#include "quantize/preparation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/rules.h"
#include "quantize/network.h"

namespace nnferry::quant {
namespace {

bool is_float32(const Rewriter& r, const Node& node) { return r.type(node.output()).encoding() == kFloat32; }

bool has_constant(const Rewriter& r, const Node& node, Binary::Kind kind) {
  const auto* binary = node.op.as<Binary>();
  return binary != nullptr && binary->kind == kind && r.is_constant(node.inputs[1]) && is_float32(r, node);
}

/// Integer kernels neither negate nor divide well.
ValueId multiply_instead(Rewriter& r, const Node& node) {
  const ValueId x = node.inputs[0];
  if (node.op.is<Unary>() && node.op.as<Unary>()->kind == Unary::Neg && is_float32(r, node)) {
    return r.binary(Binary::Mul, x, r.scalar_like(x, -1));
  }
  if (!has_constant(r, node, Binary::Div)) return kNone;
  const ValueId reciprocal = r.binary(Binary::Div, r.scalar_like(x, 1), node.inputs[1]);
  const auto is_normal = [](float value) { return std::isnormal(value); };
  const bool is_safe =
      r.is_constant(reciprocal) && std::ranges::all_of(r[reciprocal].constant.values<float>(), is_normal);
  return is_safe ? r.binary(Binary::Mul, x, reciprocal) : kNone;
}

ValueId expand_softplus(Rewriter& r, const Node& node) {
  return node.op.is<Unary>() && node.op.as<Unary>()->kind == Unary::Softplus ? expand_activation(r, node) : kNone;
}

/// A Mean may have a finer grid than its input, and a pool may not.
ValueId global_average_as_mean(Rewriter& r, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || pool->kind != Pool::Average || pool->window.same || !is_float32(r, node)) return kNone;
  Reduce mean{Reduce::Mean, {}, true};
  for (int axis = 1; const WindowAxis& window : pool->window.axes) {
    const bool is_whole = window.before == 0 && window.after == 0 && window.dilation == 1;
    if (!is_whole || r.type(node.inputs[0]).dims[axis] != window.size) return kNone;
    mean.axes.push_back(axis++);
  }
  return r.add(mean, node.inputs);
}

/// Arithmetic with one number goes in front of what only rearranges a convolution's result, and so into its bias.
ValueId hoist_affine(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || binary->kind > Binary::Mul || !has_constant(r, node, binary->kind)) return kNone;
  const Tensor number = r[node.inputs[1]].constant;
  if (number.size() != 1 || r.type(node.inputs[0]) != r.type(node.output())) return kNone;
  const auto mover = [&](ValueId id) {
    const Node* source = r.has_one_use(id) ? r.producer(id) : nullptr;
    return source != nullptr && source->op.is<BlockMove, Reshape>() ? source : nullptr;
  };
  ValueId origin = node.inputs[0];
  while (const Node* source = mover(origin)) origin = source->inputs[0];
  if (origin == node.inputs[0] || r.sole_producer<Conv>(origin) == nullptr) return kNone;
  const Node& last = *mover(node.inputs[0]);
  ValueIds inputs = last.inputs;
  inputs[0] = r.add(*binary, {inputs[0], r.constant(number.reshaped({}))});
  return r.add(last.op, inputs);
}

/// A batch norm behind no convolution. As one, it has a scale per channel, takes in its offset, and rounds once.
ValueId scaling_as_convolution(Rewriter& r, const Node& node) {
  const Type& x = r.type(node.inputs[0]);
  if (!has_constant(r, node, Binary::Mul) || x.rank() != 4 || x != r.type(node.output())) return kNone;
  const Tensor factors = r[node.inputs[1]].constant;
  const int64_t channels = factors.size();
  if (channels == 1 || x.dims.back() != channels || factors.shape().back() != channels) return kNone;
  return r.add(Conv{{{{}, {}}}, Conv::OutputsLast, channels},
               {node.inputs[0], r.constant(factors.reshaped({1, 1, 1, channels}))});
}

ValueId split_unusual_groups(Rewriter& r, const Node& node) {
  return node.op.is<Conv>() && has_unusual_groups(*node.op.as<Conv>()) ? split_groups(r, node) : kNone;
}

/// The inputs and outputs keep their types.
Graph without_float16(Graph graph) {
  const auto is_half = [&](ValueId id) { return graph.type(id).dtype == DataType::Float16; };
  if (graph.has_node([](const Node& node) { return node.op.returns_results() || node.op.is<Reinterpret>(); })) {
    return graph;
  }
  const auto count = static_cast<ValueId>(graph.values.size());
  for (Node& node : graph.nodes) {
    if (node.op.is<Cast>() && is_half(node.output())) node.op = Cast{kFloat32};
  }
  for (Port& port : graph.inputs) {
    if (!is_half(port.value)) continue;
    const ValueId inner = std::exchange(port.value, graph.add_value(graph.values[port.value]));
    graph.nodes.push_front({Cast{kFloat32}, {port.value}, {inner}, port.name});
  }
  for (Port& port : graph.outputs) {
    if (!is_half(port.value)) continue;
    const ValueId inner = std::exchange(port.value, graph.add_value({port.name, graph.type(port.value)}));
    graph.nodes.push_back({Cast{{DataType::Float16}}, {inner}, {port.value}, port.name});
  }
  for (ValueId id = 0; id < count; ++id) {
    if (!is_half(id)) continue;
    Value& value = graph.values[id];
    value.type.dtype = DataType::Float32;
    if (value.constant) value.constant = value.constant.converted(DataType::Float32);
  }
  return graph;
}

/// Weights that the source keeps compact are quantised anew.
ValueId widen_weights(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv, MatMul>() || !is_float32(r, node) || !r.is_constant(node.inputs[1])) return kNone;
  ValueIds inputs = node.inputs;
  inputs[1] = cast(r, inputs[1], kFloat32);
  return inputs != node.inputs ? r.rebuild(node, inputs) : kNone;
}

}  // namespace

Graph prepared(Graph lowered, bool for_integers) {
  for (const Node& node : lowered.nodes) {
    if (!node.op.is<Conv, MatMul>() || !lowered.type(node.inputs[0]).quantized()) continue;
    refuse("the model is quantised already, as in {}; convert it without --quantize, or start from its float form",
           node.place());
  }
  const Rules rules = Rules{widen_weights} + simplification_rules();
  Graph graph = rewrite(without_float16(std::move(lowered)), rules);
  if (for_integers) {
    const Rules spellings{multiply_instead, expand_softplus,        global_average_as_mean,
                          hoist_affine,     scaling_as_convolution, split_unusual_groups};
    graph = rewrite(std::move(graph), rules + spellings);
  }
  return rewrite(std::move(graph), {apply_conv_scale});
}

}  // namespace nnferry::quant
