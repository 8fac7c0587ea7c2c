#pragma once

#include "graph/graph.h"

namespace nnferry {

/// Inputs and outputs get their own names, and the other values make way.
void name_uniquely(Graph& graph);

}  // namespace nnferry
