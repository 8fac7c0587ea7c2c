#pragma once

#include <set>

#include "quantize/network.h"

namespace nnferry::quant {

/// Layers that stay in float32 by choice.
using Raised = std::set<ValueId>;

/// A quantised form of a network. All but the graph is by the ids of the network's layers.
struct Candidate {
  /// Not pruned, so that its ids hold.
  Graph graph;
  /// The values that stand for the layers.
  ValueIds values;
  /// The least precise of a layer's weights and result.
  std::vector<DataType> precisions;
  /// The squared relative error that a layer's weights and the rounding of its result should cause at the outputs.
  std::vector<double> weight_costs, result_costs;

  explicit Candidate(size_t size)
      : values(size, kNone), precisions(size, DataType::Float32), weight_costs(size), result_costs(size) {}
};

}  // namespace nnferry::quant
