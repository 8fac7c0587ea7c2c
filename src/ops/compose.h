// Operators that several formats have and that need no core op: a few builder calls each. All allow open dimensions.
#pragma once

#include "ops/builder.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/reduce.h"

namespace nnferry {

/// The elements of an operand that must be a constant, such as a list of axes.
std::vector<int64_t> constant_ints(const Builder& b, ValueId id);
int64_t constant_int(const Builder& b, ValueId id);
/// Ascending, without repeats or negative values.
std::vector<int> normalized_axes(const std::vector<int64_t>& axes, int rank);

ValueId cast(Builder& b, ValueId x, const Encoding& to);
ValueId reshape(Builder& b, ValueId x, const Shape& shape);
/// With no axes, drops all of size 1.
ValueId squeeze(Builder& b, ValueId x, const std::vector<int64_t>& axes);
ValueId unsqueeze(Builder& b, ValueId x, int64_t axis);
ValueId transpose(Builder& b, ValueId x, const std::vector<int64_t>& order);
Permutation inverse(const Permutation& order);
/// Between channels-first and channels-last.
ValueId channels_to_last(Builder& b, ValueId x);
ValueId channels_to_first(Builder& b, ValueId x);

/// x[..., begin:end, ...] along one axis.
ValueId slice_axis(Builder& b, ValueId x, int axis, int64_t begin, int64_t end, int64_t step = 1);
/// A size of -1 reaches to the end.
ValueId slice_by_size(Builder& b, ValueId x, ValueId begin, ValueId size);

/// NumPy's indexing as TensorFlow encodes it: bit i of a mask speaks of entry i of begin, end and steps.
struct SliceMasks {
  int64_t begin = 0, end = 0, ellipsis = 0, new_axis = 0, shrink = 0;
};
ValueId strided_slice(Builder& b, ValueId x, ValueId begin, ValueId end, const std::vector<int64_t>& steps,
                      SliceMasks masks);

/// One size may be -1, for the rest.
ValueIds split(Builder& b, ValueId x, int64_t axis, std::vector<int64_t> sizes);
ValueIds split_evenly(Builder& b, ValueId x, int64_t axis, int64_t parts);
ValueIds unstack(Builder& b, ValueId x, int64_t axis, int64_t count);
ValueId concat(Builder& b, const ValueIds& parts, int64_t axis);
ValueId stack(Builder& b, ValueIds parts, int64_t axis);
ValueId reverse(Builder& b, ValueId x, const std::vector<int64_t>& axes);
ValueId gather(Builder& b, ValueId table, ValueId indices, int64_t axis, int64_t batch_dims);

/// `amounts` is [rank, 2]. Without `fill` it pads with the real number 0.
ValueId pad(Builder& b, ValueId x, ValueId amounts, ValueId fill = kNone);
ValueId pad(Builder& b, ValueId x, const std::vector<int64_t>& amounts);
ValueId fill_like(Builder& b, ValueId x, double value);
/// `paddings` and `crops` are [spatial axes, 2].
ValueId space_to_batch(Builder& b, ValueId x, const Shape& block, ValueId paddings);
ValueId batch_to_space(Builder& b, ValueId x, const Shape& block, ValueId crops);

Reduce reduction(const Builder& b, Reduce::Kind kind, ValueId x, ValueId axes, bool keep_dims);
/// A condition of rank 1 picks whole rows, as in the first Select of TensorFlow and TFLite.
ValueId row_condition(Builder& b, ValueId condition, ValueId values);
/// A dense layer where the right factor is one matrix, since that is what gets packed and fused.
ValueId matmul(Builder& b, ValueId left, ValueId right, MatMul how, const std::optional<Encoding>& encoding = {});

}  // namespace nnferry
