// Operators that several formats have, and that are a short formula of core ops.
#pragma once

#include "ops/builder.h"

namespace nnferry {

/// x, or alpha * (exp(x) - 1) where x is negative.
ValueId elu(Builder& b, ValueId x, double alpha);
/// slope * x + offset, held between 0 and 1.
ValueId hard_sigmoid(Builder& b, ValueId x, double slope, double offset);
/// The remainder that has the sign of the dividend.
ValueId truncated_remainder(Builder& b, ValueId dividend, ValueId divisor);
/// A cast that wraps around from a float to an integer below 32 bits, as C does on x86. A Cast saturates.
ValueId wrapping_cast(Builder& b, ValueId x, DataType to);
/// For each element, how many of the ascending borders are at most that. Integers are compared as floats too.
ValueId bucketize(Builder& b, ValueId x, const std::vector<float>& borders);
/// Along one axis, which may count from the end.
ValueId softmax_along(Builder& b, ValueId x, int64_t axis, bool log = false);
/// Over all axes from this one on.
ValueId softmax_from(Builder& b, ValueId x, int axis, bool log = false);

}  // namespace nnferry
