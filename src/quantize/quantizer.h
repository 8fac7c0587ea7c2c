// Post-training quantisation, from a float graph and samples to a quantised graph and a report.
#pragma once

#include "graph/graph.h"
#include "nnferry/quantize.h"

namespace nnferry::quant {

struct Outcome {
  Graph graph;
  QuantizationReport report;
  /// Why the result is not good enough, and what to do about it. Empty if it is.
  std::string failure;
};

/// The options are valid, and `samples` fit the graph's inputs, the state aside.
Outcome quantize_graph(Graph graph, const Samples& samples, const QuantizeOptions& options);

}  // namespace nnferry::quant
