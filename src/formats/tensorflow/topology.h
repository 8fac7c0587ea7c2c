// How the nodes of a GraphDef hang together. The file lists them in any order and joins them by name.
#pragma once

#include <vector>

#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

struct Edge {
  /// In place of an output: the edge carries no value, and only makes its node wait.
  static constexpr int kControl = -1;
  int node, output;
};

/// Nodes are known by their position in the file.
struct Topology {
  std::vector<std::vector<Edge>> edges;  ///< What each node consumes.
  /// Producers first, but for the edges that lead back to the start of a loop. Else as near file order as can be.
  std::vector<int> order;

  /// Throws Error for a bad or repeated name, an edge from nowhere, and a cycle that is no loop.
  explicit Topology(const pb::GraphDef& file);

  /// For each node, whether one of these tensors or nodes needs it, if only by control edges.
  std::vector<bool> needed_for(const pb::GraphDef& file, const std::vector<std::string>& names) const;
};

/// Drops the nodes that none of these tensors or nodes needs.
void keep_needed(pb::GraphDef& file, const std::vector<std::string>& names);

}  // namespace nnferry::tensorflow
