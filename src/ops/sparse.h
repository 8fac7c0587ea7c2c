// Segments, and sparse and ragged tensors, as arithmetic on positions. All allow open dimensions.
// A sparse tensor is positions of [count, rank], values and a shape. Row i of a ragged one spans its values from
// splits[i] up to splits[i + 1].
#pragma once

#include "ops/indexing.h"

namespace nnferry {

/// One more than the greatest of a vector of ids, or 0, as a list of one int32.
ValueId segment_count(Builder& b, ValueId ids);
/// How often each of `count` segments is named, as int32.
ValueId segment_sizes(Builder& b, ValueId ids, ValueId count);
/// The sum of each segment, over the number of its rows or the root of that. An empty one gives 0.
ValueId average_segments(Builder& b, ValueId data, ValueId ids, ValueId count, bool by_root);
/// Like `reduce_segments` for a maximum or a minimum, but an empty segment gives 0.
ValueId extremes_of_segments(Builder& b, ScatterNd::Kind kind, ValueId data, ValueId ids, ValueId count);

/// The sum of the weights of the values that fall into each of `bins`. Values beyond those do not count.
/// With `rows`, which names one of `height` for each value, the result is a matrix.
ValueId count_into_bins(Builder& b, ValueId values, ValueId weights, ValueId bins, ValueId rows = kNone,
                        ValueId height = kNone);

/// The positions and the shape of a sparse tensor in a new shape, in which one -1 stands for whatever is left.
ValueIds reshape_sparse(Builder& b, ValueId positions, ValueId shape, ValueId new_shape);
/// Gives each empty row one element, in front. Results: the positions and the values, ordered by row; whether each row
/// was empty; and where each old element went.
ValueIds fill_empty_rows(Builder& b, ValueId positions, ValueId values, ValueId shape, ValueId filler);

// Splits and ids of rows are vectors of int32.

/// The row of each value.
ValueId rows_from_splits(Builder& b, ValueId splits);
ValueId splits_from_rows(Builder& b, ValueId rows, ValueId count);
/// `splits` has those of each ragged axis, outermost first. Rows are cut or filled up to the sizes in `shape`, of which
/// a negative one is that of the longest. A scalar `shape` stands for all of them.
ValueId ragged_to_dense(Builder& b, const ValueIds& splits, ValueId values, ValueId shape, ValueId filler);
ValueIds ragged_to_sparse(Builder& b, const ValueIds& splits, ValueId values);

}  // namespace nnferry
