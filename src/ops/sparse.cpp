#include "ops/sparse.h"

#include "graph/limits.h"
#include "ops/cumulate.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

const Encoding kInt32{DataType::Int32}, kInt64{DataType::Int64};

ValueId pick(Builder& b, ValueId table, ValueId rows) { return b.add(Gather{}, {table, rows}); }
ValueId one_int32(Builder& b, ValueId x) { return reshape(b, cast(b, x, kInt32), {1}); }

/// Of a vector, or `least` if that is greater, as a list of one int32.
ValueId greatest(Builder& b, ValueId x, int64_t least) {
  return b.add(Reduce{Reduce::Max, {0}, true}, {concat(b, {cast(b, x, kInt32), b.ints({least})}, 0)});
}

ValueId row_count(Builder& b, ValueId splits) { return with_number(b, Sub, size_of(b, splits, 0), 1); }

ValueId row_lengths(Builder& b, ValueId splits) {
  return b.binary(Sub, slice_axis(b, splits, 0, 1, Slice::kFar), slice_axis(b, splits, 0, 0, -1));
}

/// The rank of a sparse tensor.
int64_t checked_rank(const Builder& b, ValueId positions, ValueId shape) {
  const Dims &matrix = b.type(positions).dims, &list = b.type(shape).dims;
  require(matrix.size() == 2 && list.size() == 1 && matrix[1].may_equal(list[0]),
          "positions of {} and a shape of {} make no sparse tensor", matrix, list);
  const int64_t rank = (list[0].known() ? list[0] : matrix[1]).value();
  if (rank < 1 || rank > limit(Limit::Rank)) refuse("a sparse tensor of rank {} is not supported", rank);
  return rank;
}

/// For each axis, the product of the sizes from it on, and then a 1: a list that is one longer than the shape.
ValueId spans_of(Builder& b, ValueId shape, int64_t rank) {
  ValueIds spans(rank + 1, b.constant(Tensor::of(Shape{1})));
  for (int64_t axis = rank; axis-- > 0;) spans[axis] = b.binary(Mul, spans[axis + 1], entry(b, shape, axis));
  return concat(b, spans, 0);
}

/// The size that `shape` asks for along an axis, or else the natural one.
ValueId asked_size(Builder& b, ValueId shape, int axis, ValueId natural) {
  if (b.type(shape).rank() == 0) return natural;
  const ValueId asked = cast(b, entry(b, shape, axis), kInt32);
  if (b.is_constant(asked)) return constant_int(b, asked) < 0 ? natural : asked;
  return b.add(Select{}, {with_number(b, Less, asked, 0), natural, asked});
}

}  // namespace

ValueId segment_count(Builder& b, ValueId ids) { return with_number(b, Add, greatest(b, ids, -1), 1); }

ValueId segment_sizes(Builder& b, ValueId ids, ValueId count) {
  return reduce_segments(b, ScatterNd::Sum, filled(b, b.add(ShapeOf{}, {ids}), b.ints({1})), ids, count);
}

ValueId average_segments(Builder& b, ValueId data, ValueId ids, ValueId count, bool by_root) {
  const ValueId sums = reduce_segments(b, ScatterNd::Sum, data, ids, count);
  const ValueId sizes = cast(b, with_number(b, Max, segment_sizes(b, ids, count), 1), b.type(data));
  return b.binary(Div, sums, along_axis(b, by_root ? b.unary(Unary::Sqrt, sizes) : sizes, sums, 0));
}

ValueId extremes_of_segments(Builder& b, ScatterNd::Kind kind, ValueId data, ValueId ids, ValueId count) {
  // Each starts from one of its own rows, so that an infinity is kept. An empty one gets the zeros in front.
  const ValueId numbers = with_number(b, Add, count_to(b, size_of(b, ids, 0)), 1), places = unsqueeze(b, ids, 1);
  const ValueId lasts = b.add(ScatterNd{ScatterNd::Max}, {filled(b, count, b.ints({0})), places, numbers});
  Shape amounts(2 * b.type(data).dims.size());
  amounts.at(0) = 1;
  return b.add(ScatterNd{kind}, {pick(b, pad(b, data, amounts), lasts), places, data});
}

ValueId count_into_bins(Builder& b, ValueId values, ValueId weights, ValueId bins, ValueId rows, ValueId height) {
  bins = one_int32(b, bins);
  const ValueId beyond = cast(b, bins, b.type(values));
  const ValueId bin = cast(b, b.binary(Min, with_number(b, Max, values, -1), beyond), kInt32);
  const ValueId is_inside = b.binary(And, b.binary(Less, bin, bins), with_number(b, GreaterEqual, bin, 0));
  const ValueId place = rows == kNone ? bin : b.binary(Add, b.binary(Mul, rows, bins), bin);
  const ValueId ids = reshape(b, b.add(Select{}, {is_inside, place, b.scalar_like(place, -1)}), {-1});
  weights = b.type(weights).rank() == 0 ? filled(b, size_of(b, ids, 0), weights) : reshape(b, weights, {-1});
  if (rows == kNone) return reduce_segments(b, ScatterNd::Sum, weights, ids, bins);
  return reshape_to(b, reduce_segments(b, ScatterNd::Sum, weights, ids, b.binary(Mul, height, bins)), {height, bins});
}

ValueIds reshape_sparse(Builder& b, ValueId positions, ValueId shape, ValueId new_shape) {
  const int64_t rank = checked_rank(b, positions, shape), new_rank = std::ssize(b[new_shape].entries());
  const auto divisor = [&](ValueId size) { return with_number(b, Max, size, 1); };
  const ValueId spans = spans_of(b, shape, rank);
  const ValueId is_rest = with_number(b, Less, new_shape, 0);
  const ValueId stated = b.add(Select{}, {is_rest, b.scalar_like(new_shape, 1), new_shape});
  const ValueId rest = b.binary(Div, entry(b, spans, 0), divisor(entry(b, spans_of(b, stated, new_rank), 0)));
  const ValueId sizes = b.add(Select{}, {is_rest, rest, new_shape});

  const ValueId strides = slice_axis(b, spans, 0, 1, Slice::kFar);
  const ValueId flat = b.add(Reduce{Reduce::Sum, {1}, true}, {b.binary(Mul, positions, strides)});
  const ValueId new_strides = slice_axis(b, spans_of(b, sizes, new_rank), 0, 1, Slice::kFar);
  return {b.binary(FloorMod, b.binary(Div, flat, divisor(new_strides)), divisor(sizes)), sizes};
}

ValueIds fill_empty_rows(Builder& b, ValueId positions, ValueId values, ValueId shape, ValueId filler) {
  const int64_t rank = checked_rank(b, positions, shape);
  const auto rows_of = [&](ValueId all) { return cast(b, squeeze(b, slice_axis(b, all, 1, 0, 1), {1}), kInt32); };
  const ValueId is_empty = with_number(b, Equal, segment_sizes(b, rows_of(positions), entry(b, shape, 0)), 0);
  const ValueId missing = b.add(NonZero{}, {is_empty});
  const ValueId all = concat(b, {positions, pad(b, missing, Shape{0, 0, 0, rank - 1})}, 0);
  const ValueId all_values = concat(b, {values, filled(b, size_of(b, missing, 0), filler)}, 0);
  // A stable sort.
  const ValueId order = b.add_all(TopK{}, {b.unary(Unary::Neg, rows_of(all)), length_of(b, all, 0)})[1];
  const ValueId places = pick(b, inverse_order(b, order), count_to(b, size_of(b, values, 0)));
  return {pick(b, all, order), pick(b, all_values, order), is_empty, cast(b, places, kInt64)};
}

ValueId rows_from_splits(Builder& b, ValueId splits) {
  // The row of a value is the number of rows that end at it or before.
  const ValueId ends = slice_axis(b, splits, 0, 1, Slice::kFar);
  return slice_axis(b, b.add(Cumulate{}, {segment_sizes(b, ends, segment_count(b, splits))}), 0, 0, -1);
}

ValueId splits_from_rows(Builder& b, ValueId rows, ValueId count) {
  return b.add(Cumulate{}, {concat(b, {b.ints({0}), segment_sizes(b, rows, count)}, 0)});
}

ValueId ragged_to_dense(Builder& b, const ValueIds& splits, ValueId values, ValueId shape, ValueId filler) {
  const int ragged = static_cast<int>(splits.size()), rank = b.type(values).rank();
  require(ragged > 0 && rank > 0 && (b.type(shape).rank() == 0 || b.type(shape).dims == Dims{ragged + rank}),
          "its shape does not fit values of {} in {} ragged axes", b.type(values).dims, ragged);
  for (int axis = 1; axis < rank && b.type(shape).rank() > 0; ++axis) {
    const Dim asked = b[shape].entries()[ragged + axis];
    if (asked != -1 && asked != b.type(values).dims[axis]) refuse("it changes the size of an axis that is not ragged");
  }
  // Each place of the result so far names a row of the next level. One past the last stands for an empty row.
  const ValueId height = row_count(b, splits[0]);
  ValueId places = b.binary(Min, count_to(b, asked_size(b, shape, 0, height)), height);
  for (int level = 0; level < ragged; ++level) {
    const ValueId lengths = concat(b, {row_lengths(b, splits[level]), b.ints({0})}, 0);
    const ValueId columns = count_to(b, asked_size(b, shape, level + 1, greatest(b, lengths, 0)));
    const ValueId rows = unsqueeze(b, places, -1);
    const ValueId beyond = level + 1 < ragged ? row_count(b, splits[level + 1]) : size_of(b, values, 0);
    places = b.add(Select{}, {b.binary(Less, columns, pick(b, lengths, rows)),
                              b.binary(Add, pick(b, splits[level], rows), columns), beyond});
  }
  const ValueId last = b.add(Broadcast{}, {filler, concat(b, {b.ints({1}), sizes_of(b, values, 1, rank)}, 0)});
  return pick(b, concat(b, {values, last}, 0), places);
}

ValueIds ragged_to_sparse(Builder& b, const ValueIds& splits, ValueId values) {
  require(!splits.empty(), "it has no ragged axis");
  if (b.type(values).rank() != 1) refuse("values with axes that are not ragged are not supported");
  ValueIds sizes{row_count(b, splits[0])};
  ValueId positions = unsqueeze(b, count_to(b, sizes[0]), 1);
  for (const ValueId level : splits) {
    const ValueId rows = rows_from_splits(b, level);
    const ValueId columns = b.binary(Sub, count_to(b, size_of(b, rows, 0)), pick(b, level, rows));
    positions = concat(b, {pick(b, positions, rows), unsqueeze(b, columns, 1)}, 1);
    sizes.push_back(greatest(b, row_lengths(b, level), 0));
  }
  return {cast(b, positions, kInt64), values, cast(b, concat(b, sizes, 0), kInt64)};
}

}  // namespace nnferry
