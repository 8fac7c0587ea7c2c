#pragma once

#include "ops/builder.h"

namespace nnferry {

/// The shape of a stack of a Loop that has no iteration, from the sizes that an entry has in the body.
ValueId sizes_without_iteration(Builder& b, const Node& node, const Dims& entry);

}  // namespace nnferry
