// How far apart two results are, and how far apart they may be.
#pragma once

#include "nnferry/compare.h"

namespace nnferry {

/// Roundings flip in a `quantized` model, so that is judged by the root mean square and not by the largest difference.
Difference difference(const Tensor& expected, const Tensor& actual, bool quantized);

/// False for a result that is empty, or all NaN or infinite: agreeing with it shows nothing.
bool has_content(const Tensor& result);

/// Whether a float result is so small that zeros would pass for it.
bool is_negligible(const Tensor& result);

}  // namespace nnferry
