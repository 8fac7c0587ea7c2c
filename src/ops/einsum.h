#pragma once

#include "ops/builder.h"

namespace nnferry {

/// NumPy's einsum, as transposes, sums and matrix products from left to right.
ValueId einsum(Builder& b, std::string equation, const ValueIds& operands);

}  // namespace nnferry
