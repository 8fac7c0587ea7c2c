#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "graph/op.h"

namespace nnferry {

using ValueId = int;
using ValueIds = std::vector<ValueId>;
/// An absent optional operand, or no result.
inline constexpr ValueId kNone = -1;

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  std::string name;
  /// In a foreign graph: results of the nodes that must run before this one, though it does not read them.
  ValueIds after = {};

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNone; }
  ValueId output() const { return outputs[0]; }
  /// For messages: node "conv1" (Conv).
  std::string place() const { return message("node \"{}\" ({})", name, op.name()); }
};

/// An input or output of a graph, under the name by which users know it.
struct Port {
  std::string name;
  ValueId value = kNone;
  std::string key = {};  ///< Its name in the model's signature, if it has one there.
};

/// Nodes come after those that compute their inputs. Deques, so that references stay valid while a graph grows.
struct Graph {
  std::deque<Value> values;
  std::deque<Node> nodes;
  std::vector<Port> inputs, outputs;
  /// In a core graph: the first value of each variable that lasts from run to run. The last inputs are the variables
  /// before a run, and the last outputs the same after it. So nothing else knows of state.
  std::vector<Tensor> state;
  /// In a foreign graph: results of the nodes that every run executes for their effect, such as assignments.
  ValueIds effects;

  ValueId add_value(Value value);
  const Type& type(ValueId id) const { return values[id].type; }
  Operands operands(const ValueIds& ids) const;
  /// For each value, how many operands and outputs of the graph refer to it.
  std::vector<int> use_counts() const;
  /// Drops the nodes and values that no output needs. Inputs stay, and whatever computed them goes.
  void prune();
  /// Whether any node is such, in the bodies too.
  bool has_node(const std::function<bool(const Node&)>& is_such) const;

  /// Appends to `known` what some nodes and `results` need from outside those nodes, constants aside.
  void add_free_values(std::span<const Node> some, const ValueIds& results, ValueIds& known) const;
  /// A graph of some nodes alone. `given` has all their free values.
  Graph part(std::span<const Node> some, const ValueIds& given, const ValueIds& results) const;
};

/// Runs a core graph by plain evaluation alone, from its first state.
std::vector<Tensor> evaluate(const Graph& graph, Inputs inputs);

}  // namespace nnferry
