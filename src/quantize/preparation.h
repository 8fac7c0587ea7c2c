#pragma once

#include "graph/graph.h"

namespace nnferry::quant {

/// The same function in float32, simplified, and spelt so that it has few results to round and each op has an integer
/// kernel if it can. Throws Unsupported if the graph is quantised already.
Graph prepared(Graph lowered);

}  // namespace nnferry::quant
