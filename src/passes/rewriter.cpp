#include "passes/rewriter.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/allowance.h"
#include "nnferry/cancel.h"
#include "ops/control.h"
#include "ops/movement.h"

namespace nnferry {
namespace {

/// The same for two results only if they are equal. Empty for those that are not worth a look: all but lists of sizes,
/// which exporters ask each tensor for anew, and the copies that a function makes each time that it is called.
Shape identity_of(const Builder& b, const Node& node) {
  if (node.outputs.size() > 1) return {};
  const Value& value = b[node.output()];
  if (!value.tracked && !node.op.is<Slice, Pad, Concat>()) return {};
  Shape key = value.type.shape();
  key.insert(key.begin(), {static_cast<int64_t>(value.type.dtype), value.type.rank()});
  if (value.tracked) {
    for (const Dim entry : *value.tracked) key.push_back(entry.code());
    key.insert(key.begin(), 0);
    return key;
  }
  const auto* slice = node.op.as<Slice>();
  const auto* pad = node.op.as<Pad>();
  key.insert(key.begin(), slice != nullptr ? 1 : pad != nullptr ? 2 : 3);
  if (slice != nullptr) key.insert(key.end(), slice->steps.begin(), slice->steps.end());
  if (slice == nullptr) key.push_back(pad != nullptr ? pad->mode : node.op.as<Concat>()->axis);
  for (const ValueId id : node.inputs) {
    const bool by_content =
        id != node.inputs[0] && !node.op.is<Concat>() && b.is_constant(id) && !b[id].constant.buffer().empty();
    key.push_back(by_content ? -2 - static_cast<int64_t>(b.type(id).dtype) : id);
    for (const char byte : by_content ? b[id].constant.buffer().text() : "") key.push_back(byte);
  }
  return key;
}

/// A step of a walk up the graph, with a stack of its own. The operands of `entered`, if any, join it.
bool take_next(const Node* entered, ValueIds& pending, ValueId& next) {
  if (entered != nullptr) pending.insert(pending.end(), entered->inputs.begin(), entered->inputs.end());
  if (pending.empty()) return false;
  next = pending.back();
  pending.pop_back();
  return true;
}

/// A node holds its operands once, while any of its results is live. Gives the node if that is up to this result alone.
/// The search goes outwards, so that it takes n log n steps in all for n results, in whichever order they come and go.
template <class IsLive>
const Node* held_only_by(const Node* node, ValueId result, const IsLive& is_live) {
  if (node == nullptr) return nullptr;
  const ValueId first = node->outputs.front(), last = node->outputs.back();
  for (ValueId below = result - 1, above = result + 1; below >= first || above <= last; --below, ++above) {
    if ((below >= first && is_live(below)) || (above <= last && is_live(above))) return nullptr;
  }
  return node;
}

}  // namespace

Rules operator+(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Graph Rewriter::run(Graph source, const Rules& rules) {
  source.prune();
  const Allowance allowance(constant_bytes(source));
  const std::vector<int> source_uses = source.use_counts();
  ValueIds mapped(source.values.size(), kNone);
  const auto map = [&](ValueId from, ValueId to) { hold(mapped[from] = to, source_uses[from]); };
  const auto translate = [&](ValueId& id) {
    if (id == kNone) return;
    if (mapped[id] == kNone) map(id, graph_.add_value(std::move(source.values[id])));
    id = current(mapped[id]);
  };
  for (const Port& port : source.inputs) {
    map(port.value, input(port, source.type(port.value)));
    graph_.values.back().tracked = source.values[port.value].tracked;
  }
  graph_.state = std::move(source.state);
  std::map<Shape, ValueId> known;
  const auto reuse = [&](ValueId id) {
    const Shape key = producer(id) != nullptr && state(id).uses > 0 ? identity_of(*this, *producer(id)) : Shape();
    if (key.empty()) return;
    ValueId& first = known.emplace(key, id).first->second;
    if ((first = current(first)) == id || state(first).uses == 0) return void(first = id);
    hold(first, state(id).uses);
    release(id, state(id).uses);
    state(id).successor = first;
  };
  for (Node& node : source.nodes) {
    CancelWatch::poll();
    for (ValueId& id : node.inputs) translate(id);
    const auto first_new = static_cast<ValueId>(graph_.values.size());
    set_name(node.name);
    try {
      const ValueIds results = add_again(*this, node.op, node.inputs, source.type(node.output()));
      for (size_t i = 0; i < results.size(); ++i) map(node.outputs[i], results[i]);
      for (const ValueId id : node.inputs) release(id, 1);
      // In order, since a branch that is known to be taken brings in a whole graph.
      for (auto id = first_new, end = static_cast<ValueId>(graph_.values.size()); id < end; ++id) {
        if (const Node* added = producer(id); added != nullptr && state(current(id)).uses > 0) {
          set_name(added->name);
          settle(id, rules);
        }
      }
      reuse(current(results[0]));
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
  if (id >= std::ssize(states_)) states_.resize(graph_.values.size());
  return states_[id];
}

ValueId Rewriter::current(ValueId id) {
  while (id != kNone && state(id).successor != kNone && state(id).successor != id) id = state(id).successor;
  return id;
}

/// Applies the rules to a live value, operands first. Returns what stands for it in the end. With a stack of its own,
/// since a rule may carry an op up a chain of any length.
ValueId Rewriter::settle(ValueId id, const Rules& rules) {
  const auto is_settled = [&](ValueId value) {
    value = current(value);
    return producer(value) == nullptr || state(value).successor == value;
  };
  // Far more than any expansion adds. Rules that undo each other would otherwise fill the memory.
  const size_t most_nodes = 16 * graph_.nodes.size() + (size_t{1} << 18);
  for (ValueIds pending; !is_settled(id) || take_next(nullptr, pending, id);) {
    if (is_settled(id)) continue;
    CancelWatch::poll();
    if (graph_.nodes.size() > most_nodes) refuse("rewriting it comes to no end");
    const Node& node = *producer(current(id));
    if (!std::ranges::all_of(node.inputs, is_settled)) {
      pending.push_back(std::exchange(id, kNone));
      pending.insert(pending.end(), node.inputs.rbegin(), node.inputs.rend());
      continue;
    }
    const ValueIds next = successors(node, rules);
    for (size_t i = 0; i < next.size(); ++i) hold(next[i], state(node.outputs[i]).uses);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId result = node.outputs[i];
      if (!next.empty()) release(result, state(result).uses);
      state(result).successor = next.empty() ? result : next.at(i);
    }
  }
  return current(id);
}

/// One step: what replaces the results of a node whose operands are settled, if anything.
ValueIds Rewriter::successors(const Node& node, const Rules& rules) {
  ValueIds inputs = node.inputs;
  for (ValueId& input : inputs) input = current(input);
  if (inputs != node.inputs) return add_again(*this, node.op, inputs, type(node.output()));
  if (!node.op.bodies().empty() && !state(node.output()).bodies_rewritten) {
    std::vector<Subgraph> bodies;
    for (const Subgraph& body : node.op.bodies()) {
      bodies.push_back(std::make_shared<Graph>(rewrite(*body, rules, weights())));
    }
    ValueIds results = add_all(node.op.with_bodies(std::move(bodies)), inputs);
    state(results[0]).bodies_rewritten = true;
    return results;
  }
  for (const Rule& rule : rules) {
    if (Rewritten next = rule(*this, node); !next.values.empty()) return std::move(next.values);
  }
  return {};
}

void Rewriter::hold(ValueId id, int uses) {
  const auto is_live = [&](ValueId other) { return state(other).uses > 0; };
  for (ValueIds pending; true; uses = 1) {
    id = current(id);
    const bool was_dead = id != kNone && uses != 0 && (state(id).uses += uses) <= uses;
    if (!take_next(was_dead ? held_only_by(producer(id), id, is_live) : nullptr, pending, id)) return;
  }
}

void Rewriter::release(ValueId id, int uses) {
  const auto is_live = [&](ValueId other) { return state(other).uses > 0; };
  for (ValueIds pending; true; uses = 1) {
    id = current(id);
    const bool has_died = id != kNone && uses != 0 && (state(id).uses -= uses) <= 0;
    if (has_died) graph_.values[id].constant = {};
    if (!take_next(has_died ? held_only_by(producer(id), id, is_live) : nullptr, pending, id)) return;
  }
}

Graph specialize(Graph graph, const std::vector<Shape>& input_shapes, const Rules& rules) {
  for (size_t i = 0; i < input_shapes.size(); ++i)
    graph.values[graph.inputs[i].value].type.dims = to_dims(input_shapes[i]);
  return rewrite(std::move(graph), rules);
}

}  // namespace nnferry
