#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Joins two ops that move strings into one, which then moves their codes twice and the strings once.
ValueId join_text_moves(Rewriter& r, const Node& node);

}  // namespace nnferry
