// A pointwise convolution with a stride reads only some pixels. If nothing reads the others, they need not be computed.
#pragma once

#include "graph/graph.h"

namespace nnferry {

/// Takes the strides of pointwise convolutions back through the elementwise ops before them, into the convolutions
/// that feed those. What is left of them are slices.
Graph hoist_subsampling(Graph graph);

}  // namespace nnferry
