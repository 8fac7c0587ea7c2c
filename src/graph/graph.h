#pragma once

#include <deque>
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
  ValueIds outputs;  ///< A core node has exactly one.
  std::string name;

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

  ValueId add_value(Value value);
  const Type& type(ValueId id) const { return values[id].type; }
  Operands operands(const ValueIds& ids) const;
  /// For each value, how many operands and outputs of the graph refer to it.
  std::vector<int> use_counts() const;
  /// Drops the nodes and values that no output needs. Inputs stay, and whatever computed them goes.
  void prune();
};

/// Runs a core graph by plain evaluation alone.
std::vector<Tensor> evaluate(const Graph& graph, Inputs inputs);

}  // namespace nnferry
