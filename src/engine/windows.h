// Convolutions and poolings in the forms that have kernels, or that are less work.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

Rules window_rules();

}  // namespace nnferry
