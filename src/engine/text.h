#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Joins ops that move strings into one, which moves their codes through all of them and the strings only once.
ValueId join_text_moves(Rewriter& r, const Node& node);

/// Compares strings with one constant directly, and not by codes for all of them.
ValueId compare_with_text(Rewriter& r, const Node& node);

}  // namespace nnferry
