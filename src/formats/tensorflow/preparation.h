// From a graph as TensorFlow runs it to one that can be lowered node after node.
#pragma once

#include "graph/graph.h"

namespace nnferry::tensorflow {

/// Takes a pruned graph of Foreign nodes. References to variables become handles, frames become If and While, and what
/// neither a result nor an effect needs is dropped, from bodies too. The inputs and outputs keep their values.
Graph prepare(Graph graph);

}  // namespace nnferry::tensorflow
