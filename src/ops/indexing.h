// Operators that pick or place elements, as arithmetic on positions around a Gather, a ScatterNd or a Select.
// All allow open dimensions. Positions that they make up are int32.
#pragma once

#include "ops/gather.h"
#include "ops/idioms.h"

namespace nnferry {

/// The size of an axis, as a scalar.
ValueId length_of(Builder& b, ValueId x, int axis);
/// 0, 1, ..., count - 1, for an integer of one element.
ValueId count_to(Builder& b, ValueId count);
/// The positions along an axis of `x`, shaped to broadcast over it.
ValueId positions_along(Builder& b, ValueId x, int axis);
/// The sizes of the axes [first, end), as a list.
ValueId sizes_of(Builder& b, ValueId x, int first, int end);
/// `x` in the shape that these lists make together.
ValueId reshape_to(Builder& b, ValueId x, const ValueIds& lists);
/// The axes before `axis` as one.
ValueId merge_leading_axes(Builder& b, ValueId x, int axis);
ValueId move_axis(Builder& b, ValueId x, int from, int to);
/// A tensor of this shape, full of a value of one element.
ValueId filled(Builder& b, ValueId shape, ValueId value);
/// The shape to which tensors of two shapes broadcast.
ValueId broadcast_shapes(Builder& b, ValueId first, ValueId second);
/// Indices into axes of these sizes, none of them counting from the end.
ValueId from_start(Builder& b, ValueId indices, ValueId sizes);

/// Each index stands for its own position, with the index itself along `axis`.
ValueId gather_elements(Builder& b, ValueId table, ValueId indices, int axis, bool from_end);
ValueId scatter_elements(Builder& b, ScatterNd how, ValueId table, ValueId indices, ValueId updates, int axis);
/// A GatherNd whose table and indices share their first axes.
ValueId gather_nd_in_batches(Builder& b, GatherNd how, ValueId table, ValueId indices, int batch_dims);
/// Zeros of this shape, plus the updates.
ValueId scatter_into_zeros(Builder& b, ValueId indices, ValueId updates, ValueId shape);
/// The table with the rows that a vector of int32 names replaced, as a look-up. Of two updates to a row the later wins.
ValueId replace_rows(Builder& b, ValueId table, ValueId rows, ValueId updates);
/// The rows of `data` combined by their ids, which may span several axes. Those with a negative id are left out.
/// Without any row, a maximum is the least finite number, and a minimum the greatest.
ValueId reduce_segments(Builder& b, ScatterNd::Kind kind, ValueId data, ValueId ids, ValueId count);
/// For a ScatterNd that combines rows: its result, given that of `reduce_segments` for its updates.
ValueId combine_segments(Builder& b, ScatterNd::Kind kind, ValueId table, ValueId segments);
/// Where each position stands in a permutation.
ValueId inverse_order(Builder& b, ValueId order);
/// `indices` is a matrix, or a vector or scalar of positions in a vector. `values` may be one for all.
ValueId sparse_to_dense(Builder& b, ValueId indices, ValueId shape, ValueId values, ValueId elsewhere);
/// `x` with `update` at `start`, which is moved so that all of it lies inside.
ValueId update_slice(Builder& b, ValueId x, ValueId update, ValueId start);
/// The positions at which a vector is not zero, as int64.
ValueId positions_where(Builder& b, ValueId mask);

/// An index outside [0, depth) gives `off` throughout.
ValueId one_hot(Builder& b, ValueId indices, ValueId depth, ValueId on, ValueId off, int64_t axis);
/// Reverses the first lengths[i] steps of entry i of the batch.
ValueId reverse_sequences(Builder& b, ValueId x, ValueId lengths, int64_t batch_axis, int64_t time_axis);
/// How many elements of `sorted` are less than each value, or `at_most` it. All axes of `sorted` but its last are the
/// first of `values`.
ValueId search_sorted(Builder& b, ValueId sorted, ValueId values, bool at_most);
/// For the two results of a Unique: how often each distinct part occurs.
ValueId occurrences(Builder& b, ValueId distinct, ValueId positions);
/// What turns the order of numbers around, and back again, without loss.
ValueId in_opposite_order(Builder& b, ValueId x);

/// Column less row, for each place in the matrices of the last two axes.
ValueId diagonal_offsets(Builder& b, ValueId matrices);
/// Matrices with other elements on one diagonal.
ValueId with_diagonal(Builder& b, ValueId matrices, ValueId diagonal, int64_t offset = 0);
/// The smallest square matrices with these elements on one diagonal.
ValueId diagonal_matrices(Builder& b, ValueId diagonal, ValueId elsewhere, int64_t offset = 0);
ValueId diagonal_of(Builder& b, ValueId matrices, int64_t offset = 0);

}  // namespace nnferry
