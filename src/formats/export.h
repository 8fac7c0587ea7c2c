// From core ops to foreign nodes, node by node: what the writers of all formats share.
#pragma once

#include "formats/import.h"

namespace nnferry {

/// What a writer sees of one core node. It may prepare operands and finish results with more core ops, which are
/// exported in their turn.
class Exporter : public Builder {
 public:
  virtual ~Exporter() = default;

  /// Null if the node is of another op.
  template <class T>
  const T* op() const {
    return node_->op.as<T>();
  }
  const Node& node() const { return *node_; }
  const ValueIds& operands() const { return node_->inputs; }
  ValueId operand(size_t index) const { return node_->input(index); }
  const Type& operand_type(size_t index = 0) const { return type(operand(index)); }
  const Type& result(size_t index = 0) const { return type(node_->outputs[index]); }

  /// For a node that takes several operators: adds one of them, with results of these types.
  ValueIds put(Foreign op, ValueIds inputs, std::vector<Type> results);
  /// Says which of the values that were added stand for the node's results. Returns true.
  bool conclude(const ValueIds& results);

 protected:
  Exporter(Graph core, Weights weights) : Builder(weights) { graph_ = std::move(core); }

  /// Writes the node at hand, or throws Unsupported.
  virtual void write() = 0;
  /// Adds an operator that computes values which exist already: those of the node, as a rule.
  void put_for(ValueIds results, Foreign op, ValueIds inputs);
  /// The graph of Foreign nodes. Throws Unsupported with a list of all that could not be written.
  Graph translate_all(const std::string& heading);

  Refusals refusals_;

 private:
  void translate(const Node& node);

  const Node* node_ = nullptr;
  size_t first_added_ = 0;
  std::deque<Node> written_;
};

}  // namespace nnferry
