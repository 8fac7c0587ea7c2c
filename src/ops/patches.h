#pragma once

#include "ops/builder.h"
#include "ops/window.h"

namespace nnferry {

/// Every window of a channels-last tensor, as [batch, outputs along each axis..., window..., channels].
ValueId windows_of(Builder& b, ValueId x, const Window& window, ValueId padding);

}  // namespace nnferry
