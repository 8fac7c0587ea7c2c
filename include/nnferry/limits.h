/// What a model or an input may ask of the process. docs/limits.md has the defaults.
#pragma once

#include <string_view>

#include "nnferry/export.h"

namespace nnferry {

/// Changes limits for the whole process, as the environment variable NNFERRY_LIMITS does: "memory=8G,nodes=16M".
/// Throws Error, and changes none, if a name or a number is wrong.
NNFERRY_API void set_limits(std::string_view settings);

}  // namespace nnferry
