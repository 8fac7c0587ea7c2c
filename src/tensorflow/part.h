// The part of a graph that one kind of run needs.
#pragma once

#include "graph/graph.h"
#include "nnferry/tensorflow/session.h"

namespace nnferry::tensorflow {

/// The name of the Placeholder that stands for a feed.
std::string feed_name(size_t feed);

/// A pruned graph of Foreign nodes, with calls inlined. Its outputs are the fetches, and its effects the targets. It
/// has no inputs yet: each feed that is needed is a node. Throws Error if a further placeholder is needed.
Graph needed_part(const OperationGraph& graph, const Request& request);

}  // namespace nnferry::tensorflow
