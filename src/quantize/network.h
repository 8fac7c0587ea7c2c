// The float graph that is to be quantised, in the ops that integer kernels have, and who reads what in it.
#pragma once

#include "graph/graph.h"

namespace nnferry::quant {

inline const Encoding kFloat32{DataType::Float32};

/// A tensor whose error counts. An output that is chosen rather than computed, such as a class or the best boxes, jumps
/// at the least change, and so is judged by the tensors that it is chosen from.
struct Judged {
  std::string name;
  ValueId value;
};

/// Ids of values and places of nodes stay valid throughout. Each convolution with weights has its own, and its own
/// bias.
class Network {
 public:
  /// Throws Unsupported if the graph is quantised already.
  Network(Graph lowered, bool for_integers);

  /// Its last inputs and outputs are the state, of which `first_state` has the first values.
  Graph graph;
  std::vector<Tensor> first_state;
  std::vector<Judged> judged;

  size_t size() const { return graph.values.size(); }
  const Tensor& constant(ValueId id) const { return graph.values[id].constant; }
  /// Whether it is a float32 tensor and no constant.
  bool is_activation(ValueId id) const;
  const Node* producer(ValueId id) const;
  std::vector<const Node*> readers(ValueId id) const;
  /// Null if anything else needs the value, or if it is judged.
  const Node* sole_reader(ValueId id) const;
  /// The result of the Clamp that alone reads a node's result, or else the value itself. Such a Clamp belongs to the
  /// node's layer, which is known by this value.
  ValueId activated(ValueId id) const;
  /// The inputs, and the results of the layers, in order.
  ValueIds layers() const;
  /// The name of a layer, and the node that does its work: null for an input.
  std::string name_of(ValueId layer) const;
  const Node* work_of(ValueId layer) const;
  /// Whether the node is a convolution or a dense layer with constant float weights.
  bool has_weights(const Node& node) const;
  /// Whether no range can be trusted for a value, since it feeds on the state, or on a choice.
  bool is_unbounded(ValueId id) const { return unbounded_[id]; }

 private:
  void index();
  void find_judged();
  void mark_state_cycles();

  std::vector<int> producers_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> is_result_, unbounded_;
};

}  // namespace nnferry::quant
