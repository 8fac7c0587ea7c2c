// Building branches and loops.
#include <algorithm>
#include <set>

#include "graph/ids.h"
#include "ops/compose.h"
#include "ops/control.h"

namespace nnferry {
namespace {

/// Nodes that have been taken out of the builder.
struct Body {
  std::vector<Node> nodes;
  ValueIds results;

  /// Without the nodes that the results do not need, or their operands would be captured for nothing.
  Body(Builder& b, size_t first_node, ValueIds values) : results(std::move(values)) {
    std::vector<Node> all = b.take_nodes_from(first_node);
    std::set<ValueId> needed(results.begin(), results.end());
    std::ranges::reverse(all);
    for (Node& node : all) {
      if (std::ranges::none_of(node.outputs, [&](ValueId id) { return needed.contains(id); })) continue;
      needed.insert(node.inputs.begin(), node.inputs.end());
      nodes.push_back(std::move(node));
    }
    std::ranges::reverse(nodes);
  }

  Subgraph closed(const Builder& b, const ValueIds& inputs) const {
    return std::make_shared<Graph>(b.graph().part(nodes, inputs, results));
  }
};

/// Opens the sizes that an iteration changes. Returns whether there were any.
bool widen(Type& carried, Dims& opened, const Type& next) {
  if (carried.encoding() != next.encoding() || carried.rank() != next.rank()) {
    refuse("an iteration turns {} into {}, which differ in rank, type or scale", carried, next);
  }
  bool changed = false;
  for (int axis = 0; axis < carried.rank(); ++axis) {
    Dim& size = carried.dims[axis];
    if (size == next.dims[axis] || std::ranges::count(opened, size) > 0) continue;
    opened.push_back(size = Dim::open());
    changed = true;
  }
  return changed;
}

}  // namespace

ValueId as_condition(Builder& b, ValueId x) {
  return cast(b, b.type(x).rank() == 0 ? x : reshape(b, x, {}), {DataType::Bool});
}

ValueIds branch(Builder& b, ValueId condition, const std::function<ValueIds()>& if_true,
                const std::function<ValueIds()>& if_false) {
  condition = as_condition(b, condition);
  if (b.is_constant(condition)) return to_vector<int64_t>(b[condition].constant)[0] != 0 ? if_true() : if_false();
  const std::string name = b.name();
  const size_t first_node = b.node_count();
  std::vector<Body> bodies;
  for (const bool side : {true, false}) {
    try {
      bodies.emplace_back(b, first_node, side ? if_true() : if_false());
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& error) {
      b.take_nodes_from(first_node);
      ValueIds results = side ? if_false() : if_true();
      b.set_name(name);
      const ValueId other_side = side ? b.unary(Unary::Not, condition) : condition;
      for (ValueId& id : results) id = b.add(Expect{error.what()}, {id, other_side});
      return results;
    }
  }
  b.set_name(name);
  if (bodies[0].results.empty() && bodies[1].results.empty()) return {};
  ValueIds captured;
  for (const Body& body : bodies) b.graph().add_free_values(body.nodes, body.results, captured);
  return b.add_all(If{{bodies[0].closed(b, captured), bodies[1].closed(b, captured)}}, joined({condition}, captured));
}

ValueIds loop(Builder& b, ValueId start, const ValueIds& first,
              const std::function<Iteration(const ValueIds& carried)>& iterate) {
  start = as_condition(b, start);
  const std::string name = b.name();
  const size_t first_node = b.node_count();
  std::vector<Type> types;
  for (const ValueId id : first) types.push_back(b.type(id));
  for (Dims opened;;) {
    ValueIds inputs;
    for (const Type& type : types) inputs.push_back(b.parameter(type));
    const Iteration next = iterate(inputs);
    b.set_name(name);
    require(next.carried.size() == first.size(), "its body turns {} values into {}", first.size(), next.carried.size());
    const Body body(b, first_node, joined({as_condition(b, next.go_on)}, joined(next.carried, next.stacked)));
    bool changed = false;
    for (size_t i = 0; i < types.size(); ++i) changed |= widen(types[i], opened, b.type(next.carried[i]));
    if (changed) continue;
    if (body.results.size() == 1) return {};
    b.graph().add_free_values(body.nodes, body.results, inputs);
    const Loop op{{body.closed(b, inputs)}, first.size()};
    std::ranges::copy(first, inputs.begin());
    return b.add_all(op, joined({start}, inputs));
  }
}

ValueIds inline_graph(Builder& b, const Graph& graph, const ValueIds& inputs) {
  ValueIds mapped(graph.values.size(), kNone);
  for (size_t i = 0; i < inputs.size(); ++i) mapped[graph.inputs[i].value] = inputs[i];
  const auto translate = [&](ValueId id) {
    if (id != kNone && mapped[id] == kNone) mapped[id] = b.constant(graph.values[id].constant);
    return id == kNone ? kNone : mapped[id];
  };
  for (const Node& node : graph.nodes) {
    b.set_name(node.name);
    ValueIds operands = node.inputs;
    std::ranges::transform(operands, operands.begin(), translate);
    try {
      const ValueIds results = add_again(b, node.op, operands, graph.type(node.output()));
      for (size_t i = 0; i < results.size(); ++i) mapped[node.outputs[i]] = results[i];
    } catch (const Error&) {
      rethrow_at(node.place());
    }
  }
  ValueIds results;
  for (const Port& port : graph.outputs) results.push_back(translate(port.value));
  return results;
}

ValueIds add_again(Builder& b, const Op& op, const ValueIds& inputs, const Encoding& encoding) {
  if (op.bodies().empty()) return b.add_all(op, inputs, encoding);
  const ValueIds given(inputs.begin() + 1, inputs.end());
  if (op.is<If>()) {
    const auto side = [&](size_t body) { return [&, body] { return inline_graph(b, *op.bodies()[body], given); }; };
    return branch(b, inputs[0], side(0), side(1));
  }
  const auto carried = static_cast<ptrdiff_t>(op.as<Loop>()->carried);
  return loop(b, inputs[0], {given.begin(), given.begin() + carried}, [&](const ValueIds& current) {
    const ValueIds next = inline_graph(b, *op.bodies()[0], joined(current, {given.begin() + carried, given.end()}));
    const auto stacked = next.begin() + 1 + carried;
    return Iteration{next[0], {next.begin() + 1, stacked}, {stacked, next.end()}};
  });
}

}  // namespace nnferry
