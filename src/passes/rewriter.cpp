#include "passes/rewriter.h"

namespace nnferry {

Rules operator+(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Graph Rewriter::run(Graph source, const Rules& rules) {
  source.prune();
  const std::vector<int> source_uses = source.use_counts();
  ValueIds mapped(source.values.size(), kNone);
  const auto map = [&](ValueId from, ValueId to) { hold(mapped[from] = to, source_uses[from]); };
  const auto translate = [&](ValueId& id) {
    if (id == kNone) return;
    if (mapped[id] == kNone) map(id, graph_.add_value(std::move(source.values[id])));
    id = mapped[id];
  };
  for (const Port& port : source.inputs) map(port.value, input(port, source.type(port.value)));
  for (Node& node : source.nodes) {
    for (ValueId& id : node.inputs) translate(id);
    const auto first_new = static_cast<ValueId>(graph_.values.size());
    set_name(node.name);
    try {
      map(node.output(), add(node.op, node.inputs, source.type(node.output())));
      for (const ValueId id : node.inputs) release(id, 1);
      mapped[node.output()] = settle(mapped[node.output()], rules);
    } catch (const Error&) {
      rethrow_at(node.place());
    }
    // Constants that rules made on the way may be as large as weights.
    for (ValueId id = first_new; id < std::ssize(graph_.values); ++id) {
      if (state(id).uses == 0) graph_.values[id].constant = {};
    }
  }
  for (Port& port : source.outputs) translate(port.value);
  return finish(std::move(source.outputs));
}

ValueId Rewriter::rebuild(const Node& node, ValueIds inputs) {
  return add(node.op, std::move(inputs), type(node.output()));
}

Rewriter::State& Rewriter::state(ValueId id) {
  states_.resize(graph_.values.size());
  return states_[id];
}

ValueId Rewriter::current(ValueId id) {
  while (id != kNone && state(id).successor != kNone && state(id).successor != id) id = state(id).successor;
  return id;
}

/// Applies the rules to a live value, operands first. Returns what stands for it in the end.
ValueId Rewriter::settle(ValueId id, const Rules& rules) {
  id = current(id);
  const Node* node = producer(id);
  if (node == nullptr || state(id).successor == id) return id;
  ValueIds inputs = node->inputs;
  for (ValueId& input : inputs) input = settle(input, rules);
  ValueId next = inputs == node->inputs ? kNone : rebuild(*node, inputs);
  for (size_t i = 0; next == kNone && i < rules.size(); ++i) next = rules[i](*this, *node);
  if (next == kNone) return state(id).successor = id;
  const int uses = state(id).uses;
  hold(next, uses);
  release(id, uses);
  state(id).successor = next;
  return settle(next, rules);
}

void Rewriter::hold(ValueId id, int uses) {
  if ((id = current(id)) == kNone) return;
  if (const Node* node = producer(id); node != nullptr && state(id).uses == 0) {
    for (const ValueId input : node->inputs) hold(input, 1);
  }
  state(id).uses += uses;
}

void Rewriter::release(ValueId id, int uses) {
  std::vector<std::pair<ValueId, int>> pending{{id, uses}};
  while (!pending.empty()) {
    const ValueId value = current(pending.back().first);
    const int count = pending.back().second;
    pending.pop_back();
    if (value == kNone || (state(value).uses -= count) > 0) continue;
    graph_.values[value].constant = {};
    if (const Node* node = producer(value)) {
      for (const ValueId input : node->inputs) pending.emplace_back(input, 1);
    }
  }
}

Graph specialize(Graph graph, const std::vector<Shape>& input_shapes, const Rules& rules) {
  for (size_t i = 0; i < input_shapes.size(); ++i)
    graph.values[graph.inputs[i].value].type.dims = to_dims(input_shapes[i]);
  return rewrite(std::move(graph), rules);
}

}  // namespace nnferry
