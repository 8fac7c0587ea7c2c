#include "graph/graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "graph/allowance.h"
#include "nnferry/cancel.h"

namespace nnferry {

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size()) - 1;
}

Operands Graph::operands(const ValueIds& ids) const {
  std::vector<const Value*> present(ids.size());
  std::ranges::transform(ids, present.begin(), [&](ValueId id) { return id == kNone ? nullptr : &values[id]; });
  return Operands(std::move(present));
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> uses(values.size());
  for (const Node& node : nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNone) ++uses[id];
    }
  }
  for (const Port& port : outputs) ++uses[port.value];
  return uses;
}

void Graph::prune() {
  // By a list of pending values and not in one sweep, since a foreign graph may have edges that loop back.
  std::vector<int> producers(values.size(), kNone);
  for (int i = 0; i < std::ssize(nodes); ++i) {
    for (const ValueId id : nodes[i].outputs) producers[id] = i;
  }
  for (const Port& port : inputs) producers[port.value] = kNone;
  std::vector<bool> needed(nodes.size());
  ValueIds pending = effects;
  for (const Port& port : outputs) pending.push_back(port.value);
  while (!pending.empty()) {
    const int producer = pending.back() == kNone ? kNone : producers[pending.back()];
    pending.pop_back();
    if (producer == kNone || needed[producer]) continue;
    needed[producer] = true;
    for (const ValueIds* ids : {&nodes[producer].inputs, &nodes[producer].after}) {
      pending.insert(pending.end(), ids->begin(), ids->end());
    }
  }
  auto end = nodes.begin();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!needed[i]) continue;
    if (&*end != &nodes[i]) *end = std::move(nodes[i]);
    ++end;
  }
  nodes.erase(end, nodes.end());

  ValueIds renumbered(values.size(), kNone);
  ValueId count = 0;
  const auto keep = [&](ValueId& id) {
    if (id == kNone) return;
    if (renumbered[id] == kNone) renumbered[id] = count++;
    id = renumbered[id];
  };
  for (Port& port : inputs) keep(port.value);
  for (Node& node : nodes) {
    std::ranges::for_each(node.inputs, keep);
    std::ranges::for_each(node.after, keep);
    std::ranges::for_each(node.outputs, keep);
  }
  for (Port& port : outputs) keep(port.value);
  std::ranges::for_each(effects, keep);
  // In place, since fresh memory costs more than all of this.
  for (ValueId id = 0; id < std::ssize(values); ++id) {
    for (ValueId& place = renumbered[id]; place != kNone && place != id; std::swap(place, renumbered[place]))
      std::swap(values[id], values[place]);
  }
  values.resize(count);
}

bool Graph::has_node(const std::function<bool(const Node&)>& is_such) const {
  const auto in_body = [&](const Subgraph& body) { return body->has_node(is_such); };
  return std::ranges::any_of(
      nodes, [&](const Node& node) { return is_such(node) || std::ranges::any_of(node.op.bodies(), in_body); });
}

void Graph::add_free_values(std::span<const Node> some, const ValueIds& results, ValueIds& known) const {
  std::unordered_set<ValueId> seen(known.begin(), known.end());
  const auto need = [&](ValueId id) {
    if (id != kNone && !values[id].constant && seen.insert(id).second) known.push_back(id);
  };
  for (const Node& node : some) {
    std::ranges::for_each(node.inputs, need);
    seen.insert(node.outputs.begin(), node.outputs.end());
  }
  std::ranges::for_each(results, need);
}

Graph Graph::part(std::span<const Node> some, const ValueIds& given, const ValueIds& results) const {
  Graph graph;
  std::unordered_map<ValueId, ValueId> renumbered{{kNone, kNone}};
  const auto own = [&](ValueId id) {
    const auto [entry, is_new] = renumbered.emplace(id, kNone);
    return is_new ? entry->second = graph.add_value(values[id]) : entry->second;
  };
  for (const ValueId id : given) graph.inputs.push_back({message("in{}", graph.inputs.size()), own(id)});
  for (const Node& node : some) {
    Node& copy = graph.nodes.emplace_back(node);
    for (ValueIds* ids : {&copy.inputs, &copy.outputs}) std::ranges::transform(*ids, ids->begin(), own);
  }
  for (const ValueId id : results) graph.outputs.push_back({message("out{}", graph.outputs.size()), own(id)});
  return graph;
}

std::vector<Tensor> evaluate(const Graph& graph, Inputs inputs) {
  const Allowance allowance(constant_bytes(graph), total_bytes(inputs));
  std::vector<Tensor> tensors;
  for (const Value& value : graph.values) tensors.push_back(value.constant);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    tensors[graph.inputs[i].value] = i < inputs.size() ? inputs[i] : graph.state.at(i - inputs.size());
  }
  std::vector<int> uses = graph.use_counts();
  const auto take = [&](ValueId id) {
    return id == kNone ? Tensor() : --uses[id] == 0 ? std::move(tensors[id]) : tensors[id];
  };
  for (const Node& node : graph.nodes) {
    CancelWatch::poll();
    std::vector<Tensor> operands;
    for (const ValueId id : node.inputs) operands.push_back(take(id));
    try {
      std::vector<Tensor> results = node.op.evaluate_all(operands, graph.type(node.output()));
      for (size_t i = 0; i < results.size(); ++i) tensors[node.outputs[i]] = std::move(results[i]);
    } catch (const Error&) {
      rethrow_at(node.place());
    }
  }
  std::vector<Tensor> outputs;
  for (const Port& port : graph.outputs) outputs.push_back(take(port.value));
  outputs.resize(outputs.size() - graph.state.size());
  return outputs;
}

}  // namespace nnferry
