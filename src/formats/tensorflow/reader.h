#pragma once

#include "graph/graph.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// A graph of Foreign nodes, whose values are named "node" and "node:k". Its inputs are the placeholders, and its
/// outputs the nodes that nothing consumes, both in file order.
Graph read_graph(pb::GraphDef file);

}  // namespace nnferry::tensorflow
