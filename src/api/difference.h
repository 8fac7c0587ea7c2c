// How far apart two results are, and how far apart they may be.
#pragma once

#include "nnferry/compare.h"

namespace nnferry {

/// Roundings flip in a `quantized` model, so that is judged by the root mean square and not by the largest difference.
Difference difference(const Tensor& expected, const Tensor& actual, bool quantized);

/// Why agreeing with this result would show nothing, or an empty string.
std::string_view why_uninformative(const Tensor& result);

}  // namespace nnferry
