#pragma once

#include "graph/graph.h"
#include "ops/elementwise.h"

namespace nnferry {

/// Grows a core graph. Each new node is checked and typed by its shape rule, and folded if its operands are constant.
class Builder {
 public:
  /// Kept compact, constants in float16 or with a quantisation stay behind the Cast that widens them.
  enum class Weights { Folded, KeptCompact };
  explicit Builder(Weights weights = Weights::Folded) : weights_(weights) {}

  ValueId input(const Port& port, Type type);
  ValueId constant(Tensor tensor);
  /// A list of sizes or positions: int32 if they fit.
  ValueId ints(const std::vector<int64_t>& values);
  /// A scalar with the encoding of another value.
  ValueId scalar_like(ValueId other, double value);

  /// `encoding` is for ops that compute quantised results, whose scale no shape rule can know.
  ValueId add(Op op, ValueIds inputs, const std::optional<Encoding>& encoding = {});
  /// For ops with several results.
  ValueIds add_all(Op op, ValueIds inputs, const std::optional<Encoding>& encoding = {});
  ValueId unary(Unary::Kind kind, ValueId x) { return add(Unary{kind}, {x}); }
  ValueId binary(Binary::Kind kind, ValueId a, ValueId b) { return add(Binary{kind}, {a, b}); }

  /// Names the nodes that follow, for messages, profiles and written files.
  void set_name(std::string name) { name_ = std::move(name); }
  const std::string& name() const { return name_; }

  /// These two throw Error for kNone, which a file can put in the place of any operand.
  const Value& operator[](ValueId id) const;
  const Type& type(ValueId id) const { return (*this)[id].type; }
  bool is_constant(ValueId id) const { return id != kNone && graph_.values[id].constant; }
  /// The node that computes a value, or null for inputs and constants.
  const Node* producer(ValueId id) const;
  template <class T>
  const Node* producer(ValueId id) const {
    const Node* node = producer(id);
    return node != nullptr && node->op.is<T>() ? node : nullptr;
  }

  /// For bodies, which are built in place and then cut out: see ops/control.h.
  ValueId parameter(Type type) { return graph_.add_value({name_, std::move(type)}); }
  size_t node_count() const { return graph_.nodes.size(); }
  std::vector<Node> take_nodes_from(size_t first);
  const Graph& graph() const { return graph_; }

  /// The graph, without what the outputs do not need.
  Graph finish(std::vector<Port> outputs);

 protected:
  /// Neither checks nor folds.
  ValueIds append(Op op, ValueIds inputs, std::vector<Type> results);
  Weights weights() const { return weights_; }

  Graph graph_;

 private:
  bool should_fold(const Op& op, const ValueIds& inputs, const std::vector<Type>& results) const;
  std::optional<Dims> track(const Op& op, const ValueIds& inputs, const Type& result) const;

  Weights weights_;
  std::string name_;
  std::vector<const Node*> producers_;
};

}  // namespace nnferry
