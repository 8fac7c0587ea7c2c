// One side of a comparison with all its tensors, and what its file calls them.
#pragma once

#include <map>

#include "engine/options.h"
#include "graph/graph.h"
#include "nnferry/compare.h"

namespace nnferry::trace {

/// Finds the nodes of a file from the names of the core nodes and steps that were made of them.
class NodeFinder {
 public:
  explicit NodeFinder(const Graph& file);
  /// -1 if there is none. Names may repeat, so ask in the order in which the nodes run.
  int next(const std::string& name);

 private:
  std::map<std::string_view, std::vector<int>> places_;
  int last_ = -1;
};

class Side {
 public:
  /// A model. `core` is `file` lowered, with no rewrite.
  Side(Graph core, const Graph& file, const EngineOptions& options, Rounding rounding);
  /// A recording, whose tensors are values that no node computes.
  explicit Side(const NamedTensors& recording);

  const Graph& graph() const { return graph_; }
  bool is_recording() const { return is_recording_; }
  Rounding rounding() const { return rounding_; }
  ValueId count() const { return static_cast<ValueId>(graph_.values.size()); }
  /// Without the next state.
  std::span<const Port> outputs() const {
    return std::span(graph_.outputs).first(graph_.outputs.size() - graph_.state.size());
  }

  /// Sets the inputs, and the state that the last run left.
  void feed(Inputs inputs);
  void compute(const Node& node);
  void compute_all();
  /// Puts these real numbers in place of a result.
  void replace(ValueId id, const Tensor& values);

  /// With its scale, also where the graph holds it as bare integers.
  Tensor tensor(ValueId id) const;
  /// In float32, with a code for each string. Empty for what cannot be compared.
  const Tensor& numbers(ValueId id) const;
  /// The step to which it was last rounded, or 0.
  double step(ValueId id) const;
  /// The earliest value with the same numbers, in whatever layout and type.
  ValueId origin(ValueId id) const { return origins_[id]; }

  const Node* producer(ValueId id) const { return producers_[id]; }
  /// Whether the file has this tensor. The others lie inside its operators.
  bool is_in_file(ValueId id) const { return !names_[id].empty(); }
  const std::string& name(ValueId id) const { return names_[id]; }
  /// Equal for the values of one operator of the file, and -1 for inputs.
  int operator_of(ValueId id) const { return operator_of_[id]; }
  GraphSite site(ValueId id) const;
  /// That of the last result of the value's operator.
  GraphSite operator_site(ValueId id) const;

 private:
  struct Operator {
    GraphSite site;
    ValueIds results;
  };

  void find_operators(const Graph& file);
  void trace_readings();
  void store(ValueId id, Tensor tensor);

  Graph graph_;
  EngineOptions options_;
  Rounding rounding_;
  bool is_recording_ = false;
  std::vector<Operator> operators_;
  // By value.
  std::vector<const Node*> producers_;
  std::vector<int> operator_of_;
  std::vector<std::string> names_;
  std::vector<Quantization> scales_;
  std::vector<double> steps_;
  ValueIds origins_;
  std::vector<Tensor> tensors_;
  mutable std::vector<Tensor> numbers_;
  int64_t bytes_ = 0;
};

}  // namespace nnferry::trace
