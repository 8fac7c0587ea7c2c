// From core ops to foreign nodes, node by node.
#pragma once

#include "formats/export.h"
#include "formats/tensorflow/operators.h"
#include "passes/rewriter.h"

namespace nnferry::tensorflow {

class Export final : public Exporter {
 public:
  /// The graph of Foreign nodes. Throws Unsupported with a list of all that TensorFlow's CPU kernels cannot compute.
  static Graph run(Graph core);
  /// The same for the body of a node that is being written.
  static Graph run_body(const Graph& core);

  ValueId as_int32(ValueId list) { return cast(*this, list, {DataType::Int32}); }
  /// Sizes or positions in one of the two types that kernels take for them.
  ValueId as_index(ValueId list);
  void expect_rank_up_to(int most) const;
  /// Writes the node as the operator of the row, with the attributes that give the types and numbers of its arguments
  /// filled in. Returns false if the row's kernel does not take the type, so that another row may try.
  bool emit(ValueIds inputs, Attributes attributes = {});
  /// For a node that takes several operators: adds any operator of the table, with results of these types and its
  /// attributes filled in likewise. `conclude` ends such a node.
  ValueIds call(std::string_view name, ValueIds inputs, std::vector<Type> results, Attributes attributes = {});
  /// Makes the operator that was added last run after the one that gives `effect`.
  void wait_for(ValueId effect) { graph_.nodes.back().after.push_back(effect); }

 private:
  explicit Export(Graph core) : Exporter(std::move(core), Weights::Folded) {}
  void write() override;
  Foreign describe(const Operator& row, const ValueIds& inputs, const std::vector<Type>& results,
                   Attributes attributes) const;

  // Of the node at hand.
  const Operator* row_ = nullptr;
  std::string obstacle_;
};

/// The rewrites that leave only such core ops as the rows can write.
Rules target_rules();

/// Whether DepthwiseConv2dNative computes it. Its CPU kernel has one stride for both axes, and does not dilate.
bool is_plain_depthwise(const Conv& conv, const Type& weights);
/// Whether LeakyRelu computes the PRelu of these operands.
bool has_one_slope(const Builder& b, const ValueIds& operands);

/// The writer of an operator that takes the operands of a T as they are, and no attributes.
template <class T>
bool write_plainly(Export& e) {
  return e.op<T>() != nullptr && e.emit(e.operands());
}

}  // namespace nnferry::tensorflow
