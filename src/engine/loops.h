#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Computes in front of a loop what each iteration would compute alike. A dense layer on one entry of a sequence after
/// the other counts as such: it becomes one product for all entries.
ValueIds hoist_from_loop(Rewriter& r, const Node& node);

}  // namespace nnferry
