// The driver of all passes. A rule states an identity; use counts, names and dead nodes are taken care of here.
#pragma once

#include <functional>

#include "ops/builder.h"

namespace nnferry {

class Rewriter;

/// Values to use in place of a node's results. kNone, or no value, leaves the node as it is.
struct Rewritten {
  ValueIds values;

  // NOLINTBEGIN(google-explicit-constructor)
  Rewritten(ValueId one) : values(one == kNone ? 0 : 1, one) {}
  Rewritten(ValueIds all) : values(std::move(all)) {}
  // NOLINTEND(google-explicit-constructor)
};

/// Sees a node whose operands and bodies are rewritten already. Most return a ValueId.
using Rule = std::function<Rewritten(Rewriter&, const Node&)>;
using Rules = std::vector<Rule>;

Rules operator+(Rules first, const Rules& second);

class Rewriter : public Builder {
 public:
  using Builder::Builder;

  /// Rebuilds a graph node by node, trying the rules on each node and on those that they add, until none applies.
  /// Rebuilding infers every type again and folds what has become constant.
  Graph run(Graph source, const Rules& rules);

  /// The node that computes `id`, if it is a T and nothing else needs its result.
  template <class T>
  const Node* sole_producer(ValueId id) const {
    return has_one_use(id) ? producer<T>(id) : nullptr;
  }
  bool has_one_use(ValueId id) const { return id != kNone && id < std::ssize(states_) && states_[id].uses == 1; }
  /// A node like `node`, with other operands and the same encoding of its result.
  ValueId rebuild(const Node& node, ValueIds inputs);

 private:
  struct State {
    int uses = 0;               ///< By live nodes, and by the nodes of the source that are still to come.
    ValueId successor = kNone;  ///< What has replaced the value, or the value itself once no rule applies.
    bool bodies_rewritten = false;
  };

  State& state(ValueId id);
  ValueId current(ValueId id);
  ValueId settle(ValueId id, const Rules& rules);
  ValueIds successors(const Node& node, const Rules& rules);
  void hold(ValueId id, int uses);
  void release(ValueId id, int uses);

  std::vector<State> states_;
};

inline Graph rewrite(Graph graph, const Rules& rules, Builder::Weights weights = Builder::Weights::Folded) {
  return Rewriter(weights).run(std::move(graph), rules);
}

/// The graph for inputs of these shapes, in which shape arithmetic is folded.
Graph specialize(Graph graph, const std::vector<Shape>& input_shapes, const Rules& rules = {});

}  // namespace nnferry
