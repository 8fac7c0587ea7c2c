// Decompositions of the ops that index, sort and accumulate.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Indices that may count from the end as such that do not. Where none can be negative, that adds nothing.
ValueId count_from_start(Rewriter& r, const Node& node);
/// Whether the indices of a ScatterNd are a matrix of one column.
bool scatters_rows(const Builder& b, const Node& scatter);
/// Any ScatterNd as one of rows, between reshapes.
ValueId flatten_scatter(Rewriter& r, const Node& node);
/// A Unique that sorts a vector as one that does not, and a TopK.
ValueIds sort_after_unique(Rewriter& r, const Node& node);
/// A running sum or product along an axis of known size, as sums or products over distances that double.
ValueId expand_cumulation(Rewriter& r, const Node& node);
/// The same, for products alone.
ValueId expand_running_product(Rewriter& r, const Node& node);

}  // namespace nnferry
