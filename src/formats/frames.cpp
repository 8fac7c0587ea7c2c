// The outermost loops are cut out first, and then the outermost branches. The same is then done inside each body.
#include "formats/frames.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/extraction.h"
#include "graph/ids.h"
#include "graph/limits.h"

namespace nnferry {
namespace {

using enum FrameDialect::Role;

void rebuild(Graph& graph, const FrameDialect& dialect, int depth);

[[noreturn]] void refuse_stray(const Node& node) {
  refuse("{} belongs to no whole branch or loop; --inputs and --outputs must not cut through one", node.place());
}

/// What the two steps share.
class Step {
 public:
  Step(Graph& graph, const FrameDialect& dialect, int depth)
      : graph_(graph), dialect_(dialect), producers_(find_producers(graph)), depth_(depth) {
    for (const Node& node : graph.nodes) {
      const FrameDialect::Role role = roles_.emplace_back(dialect.role(node));
      const size_t arity = role == Switch || role == Merge ? 2 : 1;
      const bool is_whole = node.inputs.size() == arity && std::ranges::count(node.inputs, kNone) == 0 &&
                            node.outputs.size() >= (role == Switch ? 2 : 1);
      if (role == Merge && !is_whole) refuse("{} does not merge two values", node.place());
      require(role == Other || is_whole, "{} has the wrong number of inputs or outputs", node.place());
    }
  }

 protected:
  int node_count() const { return static_cast<int>(roles_.size()); }
  FrameDialect::Role role_of(ValueId id) const { return producers_[id] == kNone ? Other : roles_[producers_[id]]; }
  const Node& producer(ValueId id) const { return graph_.nodes[producers_[id]]; }

  /// All that a node reads or waits for.
  ValueIds edges(int index) const {
    ValueIds ids = joined(graph_.nodes[index].inputs, graph_.nodes[index].after);
    std::erase_if(ids, [&](ValueId id) { return id == kNone || producers_[id] == kNone; });
    return ids;
  }

  ValueId before_identities(ValueId id) const {
    while (role_of(id) == Identity) id = producer(id).inputs[0];
    return id;
  }

  Subgraph finished(Graph body) const {
    rebuild(body, dialect_, depth_ + 1);
    for (const Node& node : body.nodes) {
      if (!node.outputs.empty() && dialect_.has_effect(body, node)) body.effects.push_back(node.output());
    }
    return std::make_shared<Graph>(std::move(body));
  }

  /// Puts `added` in place of the nodes that have gone into their bodies.
  void replace(const std::function<bool(int)>& is_gone, std::vector<Node> added) {
    std::set<ValueId> results;
    for (const Node& node : added) results.insert(node.outputs.begin(), node.outputs.end());
    ValueIds wanted = graph_.effects;
    for (const Port& port : graph_.outputs) wanted.push_back(port.value);
    for (const ValueId id : wanted) {
      if (producers_[id] == kNone || !is_gone(producers_[id]) || results.contains(id)) continue;
      refuse("\"{}\" lies inside a branch or a loop, and so has no one value; take a result of that with --outputs",
             graph_.values[id].name);
    }
    std::deque<Node> kept;
    for (int i = 0; i < node_count(); ++i) {
      if (!is_gone(i)) kept.push_back(std::move(graph_.nodes[i]));
    }
    std::ranges::move(added, std::back_inserter(kept));
    graph_.nodes = std::move(kept);
    sort_nodes(graph_);
  }

  Graph& graph_;
  const FrameDialect& dialect_;
  const std::vector<int> producers_;
  std::vector<FrameDialect::Role> roles_;

 private:
  int depth_;
};

class Loops : Step {
 public:
  using Step::Step;

  void run() {
    for (int i = 0; i < node_count(); ++i) locate(i);
    std::vector<Node> loops;
    for (const auto& [name, members] : frames_) {
      const auto exit = std::ranges::find_if(members, [&](int i) { return is_own(i, Exit); });
      if (exit != members.end()) loops.push_back(cut_out(members, graph_.nodes[*exit]));
    }
    replace([&](int i) { return positions_[i].depth > 0; }, std::move(loops));
  }

 private:
  /// An Enter and an Exit lie in their own frame.
  struct Position {
    int depth = 0;
    std::vector<int>* outermost = nullptr;
  };

  bool is_own(int index, FrameDialect::Role role) const {
    return positions_[index].depth == 1 && roles_[index] == role;
  }

  void locate(int index) {
    const Node& node = graph_.nodes[index];
    Position position;
    for (const ValueId id : edges(index)) {
      if (role_of(id) == NextIteration && roles_[index] != Merge) refuse_stray(producer(id));
      if (producers_[id] >= index) continue;
      const Position& source = positions_[producers_[id]];
      const int depth = source.depth - (role_of(id) == Exit ? 1 : 0);
      if (depth == 0) continue;
      if (position.depth > 0 && position.outermost != source.outermost) refuse_stray(node);
      position = {std::max(depth, position.depth), source.outermost};
    }
    if (roles_[index] == Enter && position.depth++ == 0) position.outermost = &frames_[dialect_.frame(node)];
    if (position.depth == 0 && (roles_[index] == Exit || roles_[index] == NextIteration)) refuse_stray(node);
    if (position.depth > 0) position.outermost->push_back(index);
    positions_.push_back(position);
  }

  /// For a Merge that carries a value of the outermost loop, its input from the iteration before. Else kNone.
  ValueId back_edge(int index) const {
    if (!is_own(index, Merge)) return kNone;
    const ValueIds& inputs = graph_.nodes[index].inputs;
    const auto found = std::ranges::find(inputs, NextIteration, [&](ValueId id) { return role_of(id); });
    return found == inputs.end() ? kNone : *found;
  }

  const Node& switch_before(const Node& exit) const {
    const ValueId id = before_identities(exit.inputs[0]);
    if (role_of(id) != Switch || producer(id).output() != id) refuse_stray(exit);
    return producer(id);
  }

  Node cut_out(const std::vector<int>& members, const Node& first_exit) {
    const ValueId go_on = switch_before(first_exit).inputs[1], decision = before_identities(go_on);
    const auto decides = [&](const Node& node) { return before_identities(node.inputs[1]) == decision; };
    const std::vector<int>* frame = &members;
    Extraction extraction(graph_, producers_, [&](int i) {
      if (positions_[i].outermost != frame || is_own(i, Exit)) return Extraction::Outside;
      if (back_edge(i) != kNone) return Extraction::Parameter;
      const bool bypassed =
          is_own(i, Enter) || is_own(i, NextIteration) || (is_own(i, Switch) && decides(graph_.nodes[i]));
      return bypassed ? Extraction::Bypassed : Extraction::Inside;
    });
    ValueIds carried, first, next, before_exit, before_entry;
    std::map<ValueId, ValueId> exits;  // by what is carried
    for (const int i : members) {
      const Node& node = graph_.nodes[i];
      if (const ValueId back = back_edge(i); back != kNone) {
        const ValueId entered = node.inputs[node.inputs[0] == back ? 1 : 0];
        if (role_of(entered) != Enter) refuse_stray(node);
        carried.push_back(node.output());
        first.push_back(producer(entered).inputs[0]);
        next.push_back(back);
        std::ranges::copy(producer(entered).after, std::back_inserter(before_entry));
      } else if (is_own(i, Exit)) {
        const Node& last = switch_before(node);
        const ValueId id = before_identities(last.inputs[0]);
        const bool is_carried = producers_[id] != kNone && back_edge(producers_[id]) != kNone;
        if (!decides(last) || !is_carried || !exits.emplace(id, node.output()).second) refuse_stray(node);
        std::ranges::copy(node.after, std::back_inserter(before_exit));
      }
    }
    const Extraction::Part test = extraction.find({go_on}, before_exit);
    Extraction::Part work = extraction.find(next, {});
    work.results = joined(work.results, extraction.captured);
    Node loop{dialect_.loop(finished(extraction.close(test, carried)), finished(extraction.close(work, carried))),
              joined(first, extraction.captured),
              {},
              first_exit.name,
              joined(before_entry, extraction.after)};
    for (const ValueId id : joined(carried, extraction.captured)) {
      loop.outputs.push_back(exits.contains(id) ? exits[id] : graph_.add_value({loop.name, graph_.type(id)}));
    }
    return loop;
  }

  std::vector<Position> positions_;
  std::map<std::string, std::vector<int>> frames_;  ///< The outermost ones, with all nodes in them.
};

/// For a graph without loops.
class Branches : Step {
 public:
  /// `positions` are the constants 0 and 1, for the second outputs of Merges.
  Branches(Graph& graph, const FrameDialect& dialect, int depth, std::array<ValueId, 2> positions)
      : Step(graph, dialect, depth), positions_(positions) {}

  void run() {
    std::iota(groups_.begin(), groups_.end(), 0);
    for (int i = 0; i < node_count(); ++i) locate(i);
    std::map<int, std::vector<int>> merges;
    for (int i = 0; i < node_count(); ++i) {
      if (is_outermost(i, Merge)) merges[group(i)].push_back(i);
    }
    std::vector<Node> branches;
    for (const auto& [key, members] : merges) branches.push_back(cut_out(members));
    replace([&](int i) { return guards_[i] != 0 || roles_[i] == Switch || roles_[i] == Merge; }, std::move(branches));
  }

 private:
  /// When a value exists: if its parent's values do, and the condition has this truth. The first means always.
  struct Guard {
    int parent;
    ValueId condition;
    bool truth;
    auto operator<=>(const Guard&) const = default;
  };

  bool is_outermost(int index, FrameDialect::Role role) const { return guards_[index] == 0 && roles_[index] == role; }

  int guard_of(ValueId id) {
    if (producers_[id] == kNone) return 0;
    const int outer = guards_[producers_[id]];
    if (role_of(id) != Switch) return outer;
    const Guard guard{outer, before_identities(producer(id).inputs[1]), id != producer(id).output()};
    const auto [entry, is_new] = numbers_.emplace(guard, all_guards_.size());
    if (is_new) all_guards_.push_back(guard);
    return entry->second;
  }

  int guard_of_merge(const Node& merge) {
    const int one = guard_of(merge.inputs[0]), other = guard_of(merge.inputs[1]);
    Guard opposite = all_guards_[one];
    opposite.truth = !opposite.truth;
    if (one == 0 || opposite != all_guards_[other]) refuse_stray(merge);
    return opposite.parent;
  }

  int innermost_guard(int index) {
    int innermost = 0;
    for (const ValueId id : edges(index)) {
      const int guard = guard_of(id), outer = std::min(guard, innermost);
      innermost = std::max(guard, innermost);  // a guard comes after its parent
      int around = innermost;
      for (int levels = 0; around > outer && levels <= limit(Limit::Nesting); ++levels)
        around = all_guards_[around].parent;
      if (around > outer) refuse("branches nest {}", past(Limit::Nesting));
      if (around != outer) refuse_stray(graph_.nodes[index]);
    }
    return innermost;
  }

  int group(int index) {
    while (groups_[index] != index) index = groups_[index] = groups_[groups_[index]];
    return index;
  }

  /// Merges that share work form one branch. They may also share nodes that only hand a value on or give a constant,
  /// as optimisers merge those across all branches on one condition.
  void locate(int index) {
    const Node& node = graph_.nodes[index];
    guards_.push_back(roles_[index] == Merge ? guard_of_merge(node) : innermost_guard(index));
    does_work_.push_back(roles_[index] != Identity && !node.inputs.empty());
    for (const ValueId id : edges(index)) {
      if (guards_[producers_[id]] == 0 || !does_work_[producers_[id]]) continue;
      does_work_[index] = true;
      groups_[group(index)] = group(producers_[id]);
    }
    // The new node reads the condition from before its Identities, and must wait for what those wait for.
    if (is_outermost(index, Switch)) graph_.nodes[index].after.push_back(node.inputs[1]);
  }

  Node cut_out(const std::vector<int>& merges) {
    std::array<ValueIds, 2> results, awaited;  // for false and for true
    ValueIds outputs;
    for (const int i : merges) {
      const Node& merge = graph_.nodes[i];
      for (int32_t k = 0; k < 2; ++k) {
        ValueIds& side = results[all_guards_[guard_of(merge.inputs[k])].truth ? 1 : 0];
        side.push_back(merge.inputs[k]);
        if (merge.outputs.size() > 1) side.push_back(positions_[k]);
      }
      std::copy_n(merge.outputs.begin(), std::min<size_t>(merge.outputs.size(), 2), std::back_inserter(outputs));
      for (const ValueId id : merge.after) {
        if (guard_of(id) != 0) refuse_stray(merge);
        for (ValueIds& side : awaited) side.push_back(id);
      }
    }
    Extraction extraction(graph_, producers_, [&](int i) {
      return guards_[i] != 0 ? Extraction::Inside : roles_[i] == Switch ? Extraction::Bypassed : Extraction::Outside;
    });
    const Extraction::Part if_true = extraction.find(results[1], awaited[1]);
    const Extraction::Part if_false = extraction.find(results[0], awaited[0]);
    const Node& first = graph_.nodes[merges[0]];
    return {dialect_.branch(finished(extraction.close(if_true, {})), finished(extraction.close(if_false, {}))),
            joined({all_guards_[guard_of(first.inputs[0])].condition}, extraction.captured), outputs, first.name,
            extraction.after};
  }

  std::array<ValueId, 2> positions_;
  std::vector<Guard> all_guards_{{0, kNone, false}};
  std::map<Guard, int> numbers_;
  // Of each node.
  std::vector<int> guards_, groups_ = std::vector<int>(node_count());
  std::vector<bool> does_work_;
};

void rebuild(Graph& graph, const FrameDialect& dialect, int depth) {
  const auto has_any = [&](std::initializer_list<FrameDialect::Role> roles) {
    return std::ranges::any_of(graph.nodes,
                               [&](const Node& node) { return std::ranges::count(roles, dialect.role(node)) > 0; });
  };
  if (depth > limit(Limit::Nesting)) refuse("branches and loops nest {}", past(Limit::Nesting));
  if (has_any({Enter, Exit, NextIteration})) Loops(graph, dialect, depth).run();
  if (!has_any({Switch, Merge})) return;
  const std::array positions{graph.add_value(Value::of(Tensor::scalar(int32_t{0}))),
                             graph.add_value(Value::of(Tensor::scalar(int32_t{1})))};
  Branches(graph, dialect, depth, positions).run();
}

}  // namespace

void rebuild_frames(Graph& graph, const FrameDialect& dialect) { rebuild(graph, dialect, 0); }

}  // namespace nnferry
