#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Join transposes across reshapes, and make views of those that move nothing. They hide the layout, and so come last.
Rules transpose_rules();

}  // namespace nnferry
