// Quantisation as targets state it: on inputs and outputs, and as arithmetic where they have no integer operators.
#include <algorithm>
#include <map>

#include "ops/compose.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// Scales or zero points in float32, shaped to broadcast over a tensor of this type.
template <class T>
ValueId along_channels(Builder& b, const Type& type, const std::vector<T>& values) {
  Shape shape;
  if (type.quantization.per_channel()) {
    shape.assign(type.rank() - type.quantization.axis, 1);
    shape[0] = std::ssize(values);
  }
  return b.constant(Tensor::of(values, shape).converted(DataType::Float32));
}

}  // namespace

Graph with_scaled_outputs(Graph graph) {
  std::map<ValueId, ValueId> scaled;
  for (const Node& node : graph.nodes) {
    if (!node.op.is<Reinterpret>()) continue;
    const Type& source = graph.type(node.inputs[0]);
    if (source.quantization.scales.size() == 1 && graph.type(node.output()).encoding() == Encoding{source.dtype}) {
      scaled[node.output()] = node.inputs[0];
    }
  }
  for (Port& port : std::span(graph.outputs).first(graph.outputs.size() - graph.state.size())) {
    if (scaled.contains(port.value)) port.value = scaled.at(port.value);
  }
  return graph;
}

Graph with_scaled_inputs(Graph graph) {
  const std::vector<int> uses = graph.use_counts();
  std::map<ValueId, std::vector<Encoding>> readings;
  for (const Node& node : graph.nodes) {
    if (node.op.is<Reinterpret>()) readings[node.inputs[0]].push_back(graph.type(node.output()));
  }
  for (const Port& port : std::span(graph.inputs).first(graph.inputs.size() - graph.state.size())) {
    const std::vector<Encoding>& found = readings[port.value];
    Type& type = graph.values[port.value].type;
    if (found.empty() || std::ranges::count(found, found[0]) != uses[port.value] || type.quantized()) continue;
    if (found[0].dtype == type.dtype && !found[0].quantization.per_channel()) type.quantization = found[0].quantization;
  }
  return graph;
}

Rewritten unfold_quantization(Rewriter& r, const Node& node) {
  const Encoding real{DataType::Float32};
  const Type& result = r.type(node.output());
  if (node.op.is<Reinterpret>() || !node.op.bodies().empty()) return kNone;
  ValueIds inputs = node.inputs;
  if (node.op.is<Cast>()) {
    const Type& from = r.type(inputs[0]);
    const bool is_direct = result.encoding() == real || from.encoding() == real;
    return is_direct || (!from.quantized() && !result.quantized()) ? kNone : cast(r, cast(r, inputs[0], real), result);
  }
  for (ValueId& id : inputs) {
    if (id != kNone && r.type(id).quantized()) id = cast(r, id, real);
  }
  if (inputs == node.inputs && !result.quantized()) return kNone;
  ValueIds results = r.add_all(node.op, inputs);
  if (inputs == node.inputs && r.type(results[0]).quantized()) return kNone;  // the op itself states its encoding
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(r, results[i], r.type(node.outputs[i]));
  return results;
}

ValueId expand_scaling(Rewriter& r, const Node& node) {
  using enum Binary::Kind;
  if (!node.op.is<Cast>()) return kNone;
  const ValueId x = node.inputs[0];
  const Type &from = r.type(x), &to = r.type(node.output()), &stored = from.quantized() ? from : to;
  // Wider integers do not all fit in a float32.
  if (!stored.quantized() || element_size(stored.dtype) > 2) return kNone;
  const ValueId scale = along_channels(r, stored, stored.quantization.scales);
  const ValueId zero = along_channels(r, stored, stored.quantization.zero_points);
  if (from.quantized()) {
    return r.binary(Mul, r.binary(Sub, cast(r, r.add(Reinterpret{{from.dtype}}, {x}), to), zero), scale);
  }
  const auto [least, greatest] = integer_range(to.dtype);
  const ValueId steps = r.binary(Add, r.unary(Unary::Round, r.binary(Div, x, scale)), zero);
  const ValueId saturated = r.add(Clamp{static_cast<float>(least), static_cast<float>(greatest)}, {steps});
  return r.add(Reinterpret{to}, {cast(r, saturated, {to.dtype})});
}

ValueId merge_reinterpretations(Rewriter& r, const Node& node) {
  const Node* inner = node.op.is<Reinterpret>() ? r.producer<Reinterpret>(node.inputs[0]) : nullptr;
  return inner != nullptr ? r.add(node.op, inner->inputs) : kNone;
}

}  // namespace nnferry
