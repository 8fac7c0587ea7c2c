// Small steps that the readers of several formats take.
#pragma once

#include "ops/compose.h"

namespace nnferry {

/// first, first + 1, ..., end - 1.
std::vector<int64_t> axis_range(int64_t first, int64_t end);
/// One entry of a list, as a list.
ValueId entry(Builder& b, ValueId list, int64_t index);
/// The size of an axis, as a list of one int32.
ValueId size_of(Builder& b, ValueId x, int axis);
/// `x` combined with a number.
ValueId with_number(Builder& b, Binary::Kind kind, ValueId x, double number);
/// A vector, shaped to broadcast along `axis` of `x`.
ValueId along_axis(Builder& b, ValueId vector, ValueId x, int axis);
/// The matrix whose rows are the axes before `axis`.
ValueId flatten(Builder& b, ValueId x, int axis);

/// The window of channels-first weights: all their axes but the first two.
Shape kernel_of(const Type& weights);
/// From [inputs, outputs per group, window...] to [outputs, window..., inputs per group].
ValueId transposed_weights(Builder& b, ValueId weights, int64_t groups);
/// The further padding that rounds the size of a pool's output up. No window may start behind the input.
int64_t overhang(const WindowAxis& axis, Dim size);

}  // namespace nnferry
