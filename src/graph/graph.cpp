#include "graph/graph.h"

#include <algorithm>
#include <ranges>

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
  ValueIds pending;
  for (const Port& port : outputs) pending.push_back(port.value);
  while (!pending.empty()) {
    const int producer = pending.back() == kNone ? kNone : producers[pending.back()];
    pending.pop_back();
    if (producer == kNone || needed[producer]) continue;
    needed[producer] = true;
    pending.insert(pending.end(), nodes[producer].inputs.begin(), nodes[producer].inputs.end());
  }
  std::deque<Node> kept;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (needed[i]) kept.push_back(std::move(nodes[i]));
  }
  nodes = std::move(kept);

  std::deque<Value> old = std::exchange(values, {});
  ValueIds renumbered(old.size(), kNone);
  const auto keep = [&](ValueId& id) {
    if (id == kNone) return;
    if (renumbered[id] == kNone) renumbered[id] = add_value(std::move(old[id]));
    id = renumbered[id];
  };
  for (Port& port : inputs) keep(port.value);
  for (Node& node : nodes) {
    std::ranges::for_each(node.inputs, keep);
    std::ranges::for_each(node.outputs, keep);
  }
  for (Port& port : outputs) keep(port.value);
}

std::vector<Tensor> evaluate(const Graph& graph, Inputs inputs) {
  std::vector<Tensor> tensors;
  for (const Value& value : graph.values) tensors.push_back(value.constant);
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i].value] = inputs[i];
  std::vector<int> uses = graph.use_counts();
  const auto take = [&](ValueId id) {
    return id == kNone ? Tensor() : --uses[id] == 0 ? std::move(tensors[id]) : tensors[id];
  };
  for (const Node& node : graph.nodes) {
    std::vector<Tensor> operands;
    for (const ValueId id : node.inputs) operands.push_back(take(id));
    const Encoding& encoding = graph.type(node.output());
    tensors[node.output()] = at_place(node.place(), [&] { return node.op.evaluate(operands, encoding); });
  }
  std::vector<Tensor> outputs;
  for (const Port& port : graph.outputs) outputs.push_back(take(port.value));
  return outputs;
}

}  // namespace nnferry
