#include "formats/variables.h"

#include <algorithm>

namespace nnferry {
namespace {

/// Assertions are threaded through a variable, which takes them out of bodies and on to the outputs.
constexpr const char* kAllHold = "(all assertions hold)";

/// Drops the variables that no output depends on, in this run or a later one.
void drop_unread_state(Graph& graph, const VariableUse& elsewhere, VariableUse* here) {
  const size_t count = graph.state.size();
  const size_t own_inputs = graph.inputs.size() - count, own_outputs = graph.outputs.size() - count;
  std::vector<const ValueIds*> operands(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) operands[id] = &node.inputs;
  }
  std::vector<ValueIds> assigned(count);
  for (size_t i = 0; i < count; ++i) {
    operands[graph.inputs[own_inputs + i].value] = &(assigned[i] = {graph.outputs[own_outputs + i].value});
  }
  std::vector<bool> needed(graph.values.size());
  ValueIds pending;
  for (size_t i = 0; i < own_outputs; ++i) pending.push_back(graph.outputs[i].value);
  for (size_t i = 0; i < count; ++i) {
    const Port& port = graph.inputs[own_inputs + i];
    if (assigned[i][0] != port.value && elsewhere.read.contains(port.name)) pending.push_back(assigned[i][0]);
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (id == kNone || needed[id]) continue;
    needed[id] = true;
    if (operands[id] != nullptr) pending.insert(pending.end(), operands[id]->begin(), operands[id]->end());
  }
  for (size_t i = count; i-- > 0;) {
    const auto erase = [i](auto& list, size_t first) { list.erase(list.begin() + static_cast<ptrdiff_t>(first + i)); };
    const ValueId before = graph.inputs[own_inputs + i].value;
    const std::string& name = graph.inputs[own_inputs + i].name;
    const bool changes = assigned[i][0] != before;
    if (here != nullptr && needed[before]) here->read.insert(name);
    if (here != nullptr && changes) here->assigned.insert(name);
    if (changes ? needed[before] || elsewhere.read.contains(name)
                : needed[before] && elsewhere.assigned.contains(name)) {
      continue;
    }
    if (!changes) graph.values[before].constant = graph.state[i];
    erase(graph.inputs, own_inputs);
    erase(graph.outputs, own_outputs);
    erase(graph.state, 0);
  }
  graph.prune();
}

}  // namespace

ValueId make_handle(Builder& b, const std::string& name) {
  const Tensor handle(DataType::Resource, {});
  handle.strings()[0] = name;
  return b.constant(handle);
}

const std::string& handle_name(const Builder& b, ValueId handle) {
  require(b.type(handle).dtype == DataType::Resource, "it takes the handle of a resource, not {}", b.type(handle));
  if (!b.is_constant(handle) || b[handle].constant.size() != 1) refuse("its resource is picked at run time");
  return b[handle].constant.strings()[0];
}

void Variables::declare(const std::string& name, Tensor first) {
  if (declared_.contains(name)) return;
  const ValueId before_run = b_.input({name}, Type::of(first));
  declared_.emplace(name, Declared{std::move(first), before_run});
}

void Variables::declare_unassigned(const std::string& name, Tensor first) {
  if (elsewhere_.assigned.contains(name)) return declare(name, std::move(first));
  assign(name, b_.constant(std::move(first)));
}

ValueId Variables::read(const std::string& name) {
  if (const auto assigned = current_.find(name); assigned != current_.end()) return assigned->second;
  if (name == kAllHold) return b_.constant(Tensor::scalar(true));
  const auto declared = declared_.find(name);
  if (declared == declared_.end()) refuse("the variable \"{}\" is read, but the file gives it no first value", name);
  return declared->second.before_run;
}

void Variables::assign(const std::string& name, ValueId value) { current_[name] = value; }

void Variables::initialize(const std::function<void()>& work) {
  const Values outside = std::exchange(current_, {});
  work();
  current_.erase(kAllHold);
  for (const auto& [name, value] : std::exchange(current_, outside)) {
    if (!b_.is_constant(value)) refuse("the first value of the variable \"{}\" is not a constant", name);
    declare(name, b_[value].constant);
  }
}

void Variables::rehearse(const std::function<void()>& work) {
  const Values before = current_;
  const size_t first_node = b_.node_count();
  work();
  b_.take_nodes_from(first_node);
  current_ = before;
}

void Variables::expect(ValueId condition, std::string failure) {
  condition = as_condition(b_, condition);
  const bool is_known = b_.is_constant(condition);
  if (!checks_expectations_ || (is_known && to_vector<int64_t>(b_[condition].constant)[0] != 0)) return;
  // One that never holds may lie in a branch that is never taken.
  assign(kAllHold, is_known ? condition : b_.add(Expect{std::move(failure)}, {read(kAllHold), condition}));
}

/// Adds to `assigned` what has changed since `before`.
void Variables::note_assigned(const Values& before, std::vector<std::string>& assigned) const {
  for (const auto& [name, value] : current_) {
    const auto old = before.find(name);
    const bool changed = old != before.end() ? old->second != value : declared_.contains(name) || name == kAllHold;
    if (changed && std::ranges::count(assigned, name) == 0) assigned.push_back(name);
  }
}

/// Moves the values from `first` on, one per name, into the variables.
void Variables::take_assigned(const std::vector<std::string>& assigned, ValueIds& values, size_t first) {
  const auto begin = values.begin() + static_cast<ptrdiff_t>(first);
  for (size_t i = 0; i < assigned.size(); ++i) assign(assigned[i], values[first + i]);
  values.erase(begin, begin + std::ssize(assigned));
}

// What a body assigns shows only once it has been built, so it is built again with those variables as further results.

ValueIds Variables::branch(ValueId condition, const std::function<ValueIds()>& if_true,
                           const std::function<ValueIds()>& if_false) {
  condition = as_condition(b_, condition);
  if (b_.is_constant(condition)) return nnferry::branch(b_, condition, if_true, if_false);
  const Values before = current_;
  for (std::vector<std::string> assigned;;) {
    const std::vector<std::string> listed = assigned;
    const auto side = [&](const std::function<ValueIds()>& build) {
      current_ = before;
      ValueIds results = build();
      note_assigned(before, assigned);
      for (const std::string& name : listed) results.push_back(read(name));
      return results;
    };
    ValueIds results = nnferry::branch(
        b_, condition, [&] { return side(if_true); }, [&] { return side(if_false); });
    current_ = before;
    if (assigned != listed) continue;
    take_assigned(assigned, results, results.size() - assigned.size());
    return results;
  }
}

ValueIds Variables::loop(ValueId start, const ValueIds& first,
                         const std::function<Iteration(const ValueIds&)>& iterate) {
  const Values before = current_;
  for (std::vector<std::string> assigned;;) {
    const std::vector<std::string> listed = assigned;
    ValueIds all = first;
    for (const std::string& name : listed) all.push_back(read(name));
    ValueIds results = nnferry::loop(b_, start, all, [&](ValueIds carried) {
      current_ = before;
      take_assigned(listed, carried, first.size());
      Iteration next = iterate(carried);
      note_assigned(before, assigned);
      for (const std::string& name : listed) next.carried.push_back(read(name));
      return next;
    });
    current_ = before;
    if (assigned != listed) continue;
    take_assigned(assigned, results, first.size());
    return results;
  }
}

Graph Variables::finish(std::vector<Port> outputs, VariableUse* here) {
  for (const auto& [name, value] : current_) {
    if (declared_.contains(name) || name == kAllHold) continue;
    if (elsewhere_.assigned.contains(name)) refuse("the variable \"{}\" cannot be shared between signatures", name);
    if (here != nullptr) here->read.insert(name);
  }
  for (Port& port : outputs) {
    if (current_.contains(kAllHold))
      port.value = b_.add(Expect{"an assertion does not hold"}, {port.value, read(kAllHold)});
  }
  if (declared_.empty()) return b_.finish(std::move(outputs));
  std::vector<Tensor> state;
  const std::vector<Port>& inputs = b_.graph().inputs;
  for (const Port& port : std::span(inputs).last(declared_.size())) {
    state.push_back(declared_.at(port.name).first);
    outputs.push_back({port.name + "_next", read(port.name)});
  }
  Graph graph = b_.finish(std::move(outputs));
  graph.state = std::move(state);
  drop_unread_state(graph, elsewhere_, here);
  for (size_t i = 1; i <= graph.state.size(); ++i) {
    const Port& port = graph.inputs[graph.inputs.size() - i];
    const Type &before = graph.type(port.value), &after = graph.type(graph.outputs[graph.outputs.size() - i].value);
    if (before.encoding() != after.encoding() || !std::ranges::equal(before.dims, after.dims, &Dim::may_equal)) {
      refuse("a run turns the variable \"{}\" from {} into {}; its shape, type and scale must stay", port.name, before,
             after);
    }
  }
  return graph;
}

}  // namespace nnferry
