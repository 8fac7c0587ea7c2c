#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Integer SVDFs, and integer LSTMs without peepholes, projection or normalisation, as TFLite Micro computes them.
ValueIds use_fixed_point_cells(Rewriter& r, const Node& node);

}  // namespace nnferry
