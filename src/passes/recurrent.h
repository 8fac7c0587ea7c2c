// Rewrites of recurrent layers.
#pragma once

#include "ops/recurrent.h"
#include "passes/rewriter.h"

namespace nnferry {

/// A recurrent layer as a Loop, and an SVDF as plain arithmetic.
ValueIds expand_recurrent(Rewriter& r, const Node& node);
/// A recurrent layer with the batch first as one with the steps first, between transposes.
ValueIds put_steps_first(Rewriter& r, const Node& node);
/// A recurrent layer that runs backwards as one that runs forwards, between reversals. Not for one with lengths.
ValueIds run_forwards(Rewriter& r, const Node& node);

}  // namespace nnferry
