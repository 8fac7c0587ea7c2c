// Quantised ops as TFLite's reference kernels compute them, bit for bit.
#pragma once

#include "graph/graph.h"

namespace nnferry {

/// The graph with each quantised op that has such a kernel replaced by one that rounds alike. No rule knows those ops,
/// so the engine gives them to plain evaluation. It must not have been simplified, which moves roundings.
Graph with_reference_rounding(Graph graph);

}  // namespace nnferry
