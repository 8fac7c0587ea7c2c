#pragma once

#include "graph/graph.h"
#include "ops/conv.h"

namespace nnferry::quant {

/// The same function in float32, simplified. For integer kernels it is also spelt so that it has few results to round,
/// and each op has such a kernel if it can. Throws Unsupported if the graph is quantised already.
Graph prepared(Graph lowered, bool for_integers);

/// No format has a scale per channel for the weights of these.
inline bool has_unusual_groups(const Conv& conv) {
  return conv.groups > 1 && (conv.transposed || conv.window.rank() == 0 || conv.window.rank() > 2);
}

}  // namespace nnferry::quant
