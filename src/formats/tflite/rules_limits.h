#pragma once

#include "passes/rewriter.h"

namespace nnferry::tflite {

/// Rewrites ops on types and ranks that the runtime's kernels do not take into ones that they do.
Rules kernel_limit_rules();
/// Most kernels broadcast over at most four axes, but neighbours that broadcast alike can be one axis.
ValueId merge_broadcast_axes(Rewriter& r, const Node& node);
/// Broadcasts, slices, paddings and transpositions on at most four axes, which is all that old kernels take.
ValueId reduce_rank(Rewriter& r, const Node& node);

}  // namespace nnferry::tflite
