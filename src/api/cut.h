// --inputs, --outputs and --shape, applied to a graph as its file has it.
#pragma once

#include "formats/format.h"
#include "nnferry/model.h"

namespace nnferry {

/// Leaves a pruned graph with the inputs, outputs and shapes that the options ask for.
/// Returns whether its inputs or outputs are other than the file's, or in another order.
bool cut(Graph& graph, const Format& format, const LoadOptions& options);

/// Before the cut: whether a shape is given that differs from the file's.
bool resizes(const Graph& graph, const Format& format, const LoadOptions& options);

}  // namespace nnferry
