// Decompositions of a TableLookup, for targets whose tables take few types.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Leaves only tables that are not empty, from strings or int64 to int64, with a constant default. Other values are
/// gathered by their place.
ValueId look_up_places(Rewriter& r, const Node& node);
/// After that, integer keys as a binary search, unrolled.
ValueId search_integer_keys(Rewriter& r, const Node& node);

}  // namespace nnferry
