// Runs of a graph that show the tensors inside it.
#pragma once

#include <functional>
#include <map>

#include "engine/engine.h"

namespace nnferry::quant {

/// A tensor for each input of a network, the state included.
using Sample = std::vector<Tensor>;
/// Tensors by the ids of their values.
using Activations = std::vector<Tensor>;

/// Runs a whole graph on one sample.
class Taps {
 public:
  Taps(const Graph& graph, ValueIds wanted, int threads);
  Activations run(const Sample& sample) const;

 private:
  size_t size_;
  ValueIds wanted_;
  Engine engine_;
};

/// Runs a graph on several samples at once, a stretch at a time, so that the graph may grow in between.
class Batch {
 public:
  Batch(const Graph& graph, std::span<const Sample> samples, int threads);

  /// Runs the nodes from the last stop up to the one at `end`, and then holds the values that `is_live` wants.
  void advance(size_t end, const std::function<bool(ValueId)>& is_live);
  /// A tensor per sample.
  const std::vector<Tensor>& operator[](ValueId id) const { return held_.at(id); }

 private:
  const Graph& graph_;
  size_t count_, next_node_ = 0;
  int threads_;
  std::map<ValueId, std::vector<Tensor>> held_;
};

}  // namespace nnferry::quant
