#pragma once

#include "passes/rewriter.h"

namespace nnferry::tflite {

/// Rewrites ops on types and ranks that the runtime's kernels do not take into ones that they do.
Rules kernel_limit_rules();

}  // namespace nnferry::tflite
