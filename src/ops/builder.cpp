#include "ops/builder.h"

#include <algorithm>

#include "graph/limits.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

bool holds_sizes(const Type& type) {
  return (type.dtype == DataType::Int32 || type.dtype == DataType::Int64) && !type.quantized() && type.is_static() &&
         type.count() <= 2 * limit(Limit::Rank);
}

}  // namespace

ValueId Builder::input(const Port& port, Type type) {
  validate(type);
  const ValueId id = graph_.add_value({port.name, std::move(type), {}, {}});
  graph_.inputs.push_back({port.name, id, port.key});
  return id;
}

ValueId Builder::constant(Tensor tensor) {
  Value value = Value::of(std::move(tensor));
  validate(value.type);
  value.name = name_;
  return graph_.add_value(std::move(value));
}

ValueId Builder::ints(const std::vector<int64_t>& values) {
  const bool narrow = std::ranges::all_of(values, [](int64_t value) { return value == static_cast<int32_t>(value); });
  if (!narrow) return constant(Tensor::of(values));
  Tensor list(DataType::Int32, {std::ssize(values)});
  std::ranges::copy(values, list.values<int32_t>().begin());
  return constant(std::move(list));
}

ValueId Builder::scalar_like(ValueId other, double value) {
  if (type(other).dtype == DataType::String && value == 0) return constant(Tensor(DataType::String, {}));
  return constant(Tensor::scalar(value).converted(type(other).dtype, type(other).quantization));
}

ValueId Builder::add(Op op, ValueIds inputs, const std::optional<Encoding>& encoding) {
  return add_all(std::move(op), std::move(inputs), encoding)[0];
}

ValueIds Builder::add_all(Op op, ValueIds inputs, const std::optional<Encoding>& encoding) {
  std::vector<Type> types = op.infer_all(graph_.operands(inputs));
  Type& type = types.at(0);
  if (encoding && !op.returns_results()) {
    require(encoding->dtype == type.dtype ||
                (encoding->quantized() && type.quantized() && !op.is_view() && !op.moves_elements()),
            "it computes {}, but its result is declared as {}", type.dtype, encoding->dtype);
    type = {*encoding, type.dims};
  }
  std::ranges::for_each(types, validate);
  if (should_fold(op, inputs, types)) {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs.size());
    for (const ValueId id : inputs) tensors.push_back(id == kNone ? Tensor() : graph_.values[id].constant);
    ValueIds results;
    for (Tensor& result : op.evaluate_all(tensors, type)) results.push_back(constant(std::move(result)));
    return results;
  }
  std::optional<Dims> tracked = track(op, inputs, type);
  if (tracked && all_known(*tracked)) {
    return {constant(Tensor::of(to_shape(*tracked), type.shape()).converted(type.dtype))};
  }
  ValueIds results = append(std::move(op), std::move(inputs), std::move(types));
  graph_.values[results[0]].tracked = std::move(tracked);
  return results;
}

ValueIds Builder::append(Op op, ValueIds inputs, std::vector<Type> results) {
  Node& node = graph_.nodes.emplace_back(Node{std::move(op), std::move(inputs), {}, name_});
  producers_.resize(graph_.values.size());
  for (Type& type : results) {
    node.outputs.push_back(graph_.add_value({name_, std::move(type)}));
    producers_.push_back(&node);
  }
  return node.outputs;
}

std::vector<Node> Builder::take_nodes_from(size_t first) {
  std::vector<Node> taken;
  for (; graph_.nodes.size() > first; graph_.nodes.pop_back()) {
    for (const ValueId id : graph_.nodes.back().outputs) producers_[id] = nullptr;
    taken.push_back(std::move(graph_.nodes.back()));
  }
  std::ranges::reverse(taken);
  return taken;
}

const Value& Builder::operator[](ValueId id) const {
  require(id != kNone, "one of its inputs is missing");
  return graph_.values[id];
}

const Node* Builder::producer(ValueId id) const {
  return id != kNone && id < std::ssize(producers_) ? producers_[id] : nullptr;
}

Graph Builder::finish(std::vector<Port> outputs) {
  graph_.outputs = std::move(outputs);
  graph_.prune();
  producers_.clear();
  return std::move(graph_);
}

bool Builder::should_fold(const Op& op, const ValueIds& inputs, const std::vector<Type>& results) const {
  if (op.is_random() || !op.bodies().empty()) return false;
  int64_t elements = 0;
  for (const ValueId id : inputs) {
    if (id == kNone) continue;
    if (!is_constant(id)) return false;
    elements += graph_.values[id].constant.size();
  }
  if (weights_ == Weights::KeptCompact && op.is<Cast>() && results[0].dtype == DataType::Float32) {
    const Type& stored = type(inputs[0]);
    if (stored.quantized() || stored.dtype == DataType::Float16) return false;
  }
  // A large fill or broadcast stays a node: a small file must not turn into a huge one.

  const int64_t most = std::max(elements, limit(Limit::Folding));
  return std::ranges::all_of(results,
                             [&](const Type& result) { return !result.is_static() || result.count() <= most; });
}

/// Follows the sizes in a shape through the ops that rearrange them, by evaluating those on the codes of the symbols.
std::optional<Dims> Builder::track(const Op& op, const ValueIds& inputs, const Type& result) const {
  if (!holds_sizes(result)) return {};
  if (op.is<ShapeOf>()) return type(inputs[0]).dims;
  if (op.is<Cast>()) return graph_.values[inputs[0]].tracked;
  if (!op.is<Reshape, Slice, Concat, Gather, Transpose>()) return {};
  std::vector<Tensor> coded;
  for (const ValueId id : inputs) {
    const Value& value = graph_.values[id];
    const bool is_data = coded.empty() || op.is<Concat>();
    if (!holds_sizes(value.type) || (!is_data && !value.constant)) return {};
    Shape codes;
    for (const Dim entry : value.entries()) codes.push_back(entry.code());
    if (value.constant && codes != to_vector<int64_t>(value.constant)) return {};  // too large to be a size
    coded.push_back(Tensor::of(codes, value.type.shape()));
  }
  Dims tracked;
  for (const int64_t code : to_vector<int64_t>(op.evaluate(coded))) tracked.push_back(Dim::from_code(code));
  return tracked;
}

}  // namespace nnferry
