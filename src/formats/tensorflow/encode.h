// From a graph of Foreign nodes to the messages of a GraphDef.
#pragma once

#include "graph/graph.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// The inputs become the placeholders and the outputs the nodes that nothing consumes, both in their order.
pb::GraphDef encode(Graph graph);

}  // namespace nnferry::tensorflow
