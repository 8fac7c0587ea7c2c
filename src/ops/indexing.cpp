#include "ops/indexing.h"

#include <algorithm>
#include <bit>

#include "ops/numeric.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

const Encoding kPositions{DataType::Int32};

int rank_of(const Builder& b, ValueId x) { return b.type(x).rank(); }

/// For indices of any rank: their positions along one axis, with a new last axis.
ValueId coordinates(Builder& b, ValueId indices, int axis) {
  const ValueId along = cast(b, positions_along(b, indices, axis), b.type(indices));
  return unsqueeze(b, b.add(Broadcast{}, {along, b.add(ShapeOf{}, {indices})}), -1);
}

/// The first elements along an axis, as many as `like` has there.
ValueId cropped_like(Builder& b, ValueId x, ValueId like, int axis) {
  if (b.type(x).dims[axis] == b.type(like).dims[axis]) return x;
  const int rank = rank_of(b, x);
  ValueIds ends(rank, b.ints({Slice::kFar}));
  ends[axis] = size_of(b, like, axis);
  return b.add(Slice{Shape(rank, 1)}, {x, b.ints(Shape(rank, 0)), concat(b, ends, 0)});
}

ValueId empty_segment(Builder& b, ScatterNd::Kind kind, ValueId like) {
  if (kind != ScatterNd::Max && kind != ScatterNd::Min) return b.scalar_like(like, kind == ScatterNd::Product ? 1 : 0);
  const DataType dtype = b.type(like).dtype;
  if (!is_float(dtype)) {
    const auto [least, greatest] = integer_range(dtype);
    return b.constant(Tensor::scalar(kind == ScatterNd::Max ? least : greatest).converted(dtype));
  }
  if (element_size(dtype) == 2) refuse("it is not supported on {}", dtype);
  const double most =
      dtype == DataType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  return b.scalar_like(like, kind == ScatterNd::Max ? -most : most);
}

void expect_matrices(const Builder& b, ValueId x) {
  require(rank_of(b, x) >= 2, "its input {} is no matrix", b.type(x).dims);
}

void expect_near(int64_t offset) { require(std::abs(offset) < Slice::kFar, "no matrix has the diagonal {}", offset); }

}  // namespace

ValueId length_of(Builder& b, ValueId x, int axis) { return reshape(b, size_of(b, x, axis), {}); }

ValueId count_to(Builder& b, ValueId count) {
  count = reshape(b, cast(b, count, kPositions), {});
  return b.add(Range{}, {b.scalar_like(count, 0), count, b.scalar_like(count, 1)});
}

ValueId positions_along(Builder& b, ValueId x, int axis) {
  axis = normalized_axis(axis, rank_of(b, x));
  const ValueId positions = count_to(b, size_of(b, x, axis));
  // Spelling out the size keeps its symbol.
  return reshape_to(b, positions, {size_of(b, x, axis), b.ints(Shape(rank_of(b, x) - axis - 1, 1))});
}

ValueId sizes_of(Builder& b, ValueId x, int first, int end) {
  return first == end ? b.ints({}) : slice_axis(b, b.add(ShapeOf{}, {x}), 0, first, end);
}

ValueId reshape_to(Builder& b, ValueId x, const ValueIds& lists) {
  ValueIds parts;
  for (const ValueId list : lists) {
    if (b.type(list).dims != Dims{0}) parts.push_back(cast(b, list, kPositions));
  }
  return parts.empty() ? reshape(b, x, {}) : b.add(Reshape{}, {x, concat(b, parts, 0)});
}

ValueId merge_leading_axes(Builder& b, ValueId x, int axis) {
  if (axis == 1) return x;
  ValueId count = axis == 0 ? b.ints({1}) : size_of(b, x, 0);
  for (int i = 1; i < axis; ++i) count = b.binary(Mul, count, size_of(b, x, i));
  return reshape_to(b, x, {count, sizes_of(b, x, axis, rank_of(b, x))});
}

ValueId move_axis(Builder& b, ValueId x, int from, int to) {
  const int rank = rank_of(b, x);
  from = normalized_axis(from, rank);
  to = normalized_axis(to, rank);
  if (from == to) return x;
  Shape order = axis_range(0, rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(b, x, order);
}

ValueId filled(Builder& b, ValueId shape, ValueId value) { return b.add(Broadcast{}, {reshape(b, value, {}), shape}); }

ValueId broadcast_shapes(Builder& b, ValueId first, ValueId second) {
  const int64_t rank = std::max(std::ssize(b[first].entries()), std::ssize(b[second].entries()));
  for (ValueId* shape : {&first, &second}) {
    const ValueId ones = cast(b, b.ints(Shape(rank - std::ssize(b[*shape].entries()), 1)), b.type(*shape));
    if (b.type(ones).count() > 0) *shape = concat(b, {ones, *shape}, 0);
  }
  return b.add(Select{}, {with_number(b, Equal, first, 1), second, first});
}

ValueId from_start(Builder& b, ValueId indices, ValueId sizes) {
  if (b.type(indices).encoding() != kPositions) indices = cast(b, indices, {DataType::Int64});
  if (b.is_constant(indices) && std::ranges::none_of(constant_ints(b, indices), [](int64_t i) { return i < 0; })) {
    return indices;
  }
  const ValueId wrapped = b.binary(Add, indices, cast(b, sizes, b.type(indices)));
  return b.add(Select{}, {with_number(b, Less, indices, 0), wrapped, indices});
}

ValueId gather_elements(Builder& b, ValueId table, ValueId indices, int axis, bool from_end) {
  const int last = rank_of(b, table) - 1;
  require(rank_of(b, indices) == last + 1, "indices {} do not fit {}", b.type(indices).dims, b.type(table).dims);
  for (int other = 0; other <= last; ++other) {
    if (other != axis) table = cropped_like(b, table, indices, other);
  }
  const ValueId picked =
      b.add(Gather{last, last, from_end}, {move_axis(b, table, axis, last), move_axis(b, indices, axis, last)});
  return move_axis(b, picked, last, axis);
}

ValueId scatter_elements(Builder& b, ScatterNd how, ValueId table, ValueId indices, ValueId updates, int axis) {
  const int rank = rank_of(b, table);
  require(rank_of(b, indices) == rank, "indices {} do not fit {}", b.type(indices).dims, b.type(table).dims);
  ValueIds parts;
  for (int i = 0; i < rank; ++i) parts.push_back(i == axis ? unsqueeze(b, indices, -1) : coordinates(b, indices, i));
  return b.add(how, {table, concat(b, parts, -1), updates});
}

ValueId gather_nd_in_batches(Builder& b, GatherNd how, ValueId table, ValueId indices, int batch_dims) {
  if (batch_dims == 0) return b.add(how, {table, indices});
  const int last = rank_of(b, indices) - 1;
  require(batch_dims > 0 && batch_dims <= last, "indices {} have no {} batch axes", b.type(indices).dims, batch_dims);
  const ValueId column = concat(b, {sizes_of(b, indices, 0, last), b.ints({1})}, 0);
  ValueIds parts;
  for (int axis = 0; axis < batch_dims; ++axis) {
    require(axis < rank_of(b, table) && b.type(table).dims[axis].may_equal(b.type(indices).dims[axis]),
            "{} and the indices {} do not share {} batch axes", b.type(table).dims, b.type(indices).dims, batch_dims);
    parts.push_back(b.add(Broadcast{}, {cast(b, positions_along(b, indices, axis), b.type(indices)), column}));
  }
  parts.push_back(indices);
  return b.add(how, {table, concat(b, parts, -1)});
}

ValueId scatter_into_zeros(Builder& b, ValueId indices, ValueId updates, ValueId shape) {
  const bool is_truth = b.type(updates).dtype == DataType::Bool;
  const ValueId zeros = filled(b, shape, b.scalar_like(updates, 0));
  return b.add(ScatterNd{is_truth ? ScatterNd::Max : ScatterNd::Sum}, {zeros, indices, updates});
}

ValueId replace_rows(Builder& b, ValueId table, ValueId rows, ValueId updates) {
  const ValueId old = size_of(b, table, 0), fresh = b.binary(Add, count_to(b, size_of(b, rows, 0)), old);
  const ValueId sources = b.add(ScatterNd{ScatterNd::Max}, {count_to(b, old), unsqueeze(b, rows, 1), fresh});
  const ValueId picked = b.add(Gather{}, {concat(b, {table, cast(b, updates, b.type(table))}, 0), sources});
  return b.type(picked) == b.type(table) ? picked : reshape_to(b, picked, {b.add(ShapeOf{}, {table})});
}

ValueId reduce_segments(Builder& b, ScatterNd::Kind kind, ValueId data, ValueId ids, ValueId count) {
  require(rank_of(b, ids) <= rank_of(b, data), "ids {} do not fit {}", b.type(ids).dims, b.type(data).dims);
  const ValueId rows = merge_leading_axes(b, data, rank_of(b, ids));
  // Negative ids go to a row in front, which is dropped.
  const ValueId places = with_number(b, Add, with_number(b, Max, reshape(b, ids, {-1, 1}), -1), 1);
  const ValueId height = with_number(b, Add, reshape(b, cast(b, count, kPositions), {1}), 1);
  const ValueId shape = concat(b, {height, sizes_of(b, rows, 1, rank_of(b, rows))}, 0);
  const ValueId all = b.add(ScatterNd{kind}, {filled(b, shape, empty_segment(b, kind, data)), places, rows});
  return slice_axis(b, all, 0, 1, Slice::kFar);
}

ValueId combine_segments(Builder& b, ScatterNd::Kind kind, ValueId table, ValueId segments) {
  if (kind == ScatterNd::Product) return b.binary(Mul, table, segments);
  const ValueId combined = b.binary(kind == ScatterNd::Max ? Max : Min, table, segments);
  if (!is_float(b.type(table).dtype)) return combined;
  // An infinity in the table must outlast an empty segment.
  return b.add(Select{}, {b.binary(Equal, segments, empty_segment(b, kind, table)), table, combined});
}

ValueId inverse_order(Builder& b, ValueId order) {
  const ValueId positions = cast(b, positions_along(b, order, 0), b.type(order));
  return scatter_into_zeros(b, unsqueeze(b, order, 1), positions, size_of(b, order, 0));
}

ValueId sparse_to_dense(Builder& b, ValueId indices, ValueId shape, ValueId values, ValueId elsewhere) {
  while (rank_of(b, indices) < 2) indices = unsqueeze(b, indices, -1);
  if (rank_of(b, values) == 0) values = filled(b, size_of(b, indices, 0), values);
  return b.add(ScatterNd{}, {filled(b, shape, elsewhere), indices, values});
}

ValueId update_slice(Builder& b, ValueId x, ValueId update, ValueId start) {
  const Dims whole = b.type(x).dims, part = b.type(update).dims;
  const auto fits = [](Dim inner, Dim outer) { return !all_known({inner, outer}) || inner.value() <= outer.value(); };
  require(std::ranges::equal(part, whole, fits), "an update of {} does not fit into {}", part, whole);
  if (element_count(part) == 0) return x;
  ValueId inside = kNone;
  for (int axis = 0; axis < std::ssize(whole); ++axis) {
    if (whole[axis] == part[axis]) continue;
    const ValueId size = size_of(b, update, axis), room = b.binary(Sub, size_of(b, x, axis), size);
    const ValueId asked = with_number(b, Max, entry(b, start, axis), 0);
    const ValueId first = cast(b, b.binary(Min, asked, cast(b, room, b.type(asked))), kPositions);
    const ValueId at = b.binary(Sub, count_to(b, size_of(b, x, axis)), first);
    const ValueId nearest = b.binary(Min, with_number(b, Max, at, 0), with_number(b, Sub, size, 1));
    if (part[axis] != 1) update = b.add(Gather{axis}, {update, nearest});
    const ValueId hits = along_axis(b, b.binary(Equal, at, nearest), x, axis);
    inside = inside == kNone ? hits : b.binary(And, inside, hits);
  }
  return inside == kNone ? update : b.add(Select{}, {inside, update, x});
}

ValueId positions_where(Builder& b, ValueId mask) {
  require(rank_of(b, mask) == 1, "its mask {} is no vector", b.type(mask).dims);
  return reshape(b, b.add(NonZero{}, {mask}), {-1});
}

ValueId one_hot(Builder& b, ValueId indices, ValueId depth, ValueId on, ValueId off, int64_t axis) {
  const int rank = rank_of(b, indices) + 1, along = normalized_axis(axis, rank);
  // Narrow indices are widened, since the depth need not fit in their type.
  const Encoding wide{b.type(indices).dtype == DataType::Int64 ? DataType::Int64 : DataType::Int32};
  ValueId classes = cast(b, count_to(b, depth), wide);
  while (rank_of(b, classes) < rank - along) classes = unsqueeze(b, classes, -1);
  const ValueId hits = b.binary(Equal, unsqueeze(b, cast(b, indices, wide), along), classes);
  return b.add(Select{}, {hits, reshape(b, on, {}), reshape(b, off, {})});
}

ValueId reverse_sequences(Builder& b, ValueId x, ValueId lengths, int64_t batch_axis, int64_t time_axis) {
  const int batch = normalized_axis(batch_axis, rank_of(b, x)), time = normalized_axis(time_axis, rank_of(b, x));
  require(batch != time && rank_of(b, lengths) == 1, "it needs two different axes, and a vector of lengths");
  const int along = time < batch ? time + 1 : time;
  x = move_axis(b, x, batch, 0);
  const ValueId steps = reshape_to(b, count_to(b, size_of(b, x, along)), {size_of(b, x, along)});
  const ValueId last = unsqueeze(b, with_number(b, Sub, cast(b, lengths, kPositions), 1), 1);
  const ValueId sources = b.add(Select{}, {b.binary(Greater, steps, last), steps, b.binary(Sub, last, steps)});
  return move_axis(b, b.add(Gather{along, 1}, {x, sources}), 0, batch);
}

ValueId search_sorted(Builder& b, ValueId sorted, ValueId values, bool at_most) {
  const int last = normalized_axis(-1, rank_of(b, sorted));
  const Dim size = b.type(sorted).dims[last];
  const ValueId length = length_of(b, sorted, last);
  ValueId count = filled(b, b.add(ShapeOf{}, {values}), b.scalar_like(length, 0));
  // A binary search, one bit of the count at a time.
  for (auto step = std::bit_floor<uint64_t>(size.known() ? size.value() : Slice::kFar); step > 0; step /= 2) {
    const ValueId more = b.binary(Min, with_number(b, Add, count, static_cast<double>(step)), length);
    const ValueId probe = b.add(Gather{last, last}, {sorted, with_number(b, Sub, more, 1)});
    count = at_most ? b.add(Select{}, {b.binary(Less, values, probe), count, more})
                    : b.add(Select{}, {b.binary(Less, probe, values), more, count});
  }
  return count;
}

ValueId occurrences(Builder& b, ValueId distinct, ValueId positions) {
  return scatter_into_zeros(b, unsqueeze(b, positions, 1), fill_like(b, positions, 1), size_of(b, distinct, 0));
}

ValueId in_opposite_order(Builder& b, ValueId x) {
  const Type& type = b.type(x);
  if (is_float(type.dtype)) return b.unary(Unary::Neg, x);
  expect_numeric(type);
  if (type.quantized()) refuse("quantised tensors are sorted only in descending order");
  const auto [least, greatest] = integer_range(type.dtype);
  return b.binary(Sub, b.scalar_like(x, static_cast<double>(least + greatest)), x);
}

ValueId diagonal_offsets(Builder& b, ValueId matrices) {
  expect_matrices(b, matrices);
  return b.binary(Sub, positions_along(b, matrices, -1), positions_along(b, matrices, -2));
}

ValueId with_diagonal(Builder& b, ValueId matrices, ValueId diagonal, int64_t offset) {
  expect_near(offset);
  const ValueId hits = with_number(b, Equal, diagonal_offsets(b, matrices), static_cast<double>(offset));
  const int last = rank_of(b, matrices) - 2;
  require(rank_of(b, diagonal) == last + 1, "{} is no diagonal of {}", b.type(diagonal).dims, b.type(matrices).dims);
  // On and above the main diagonal, an element's place is its row. Below, it is its column.
  const int along = offset >= 0 ? last : last + 1;
  if (b.type(diagonal).dims[last] != b.type(matrices).dims[along]) {
    const ValueId end = with_number(b, Sub, size_of(b, diagonal, last), 1);
    diagonal = b.add(Gather{last}, {diagonal, b.binary(Min, count_to(b, size_of(b, matrices, along)), end)});
  }
  return b.add(Select{}, {hits, unsqueeze(b, diagonal, offset >= 0 ? -1 : -2), matrices});
}

ValueId diagonal_matrices(Builder& b, ValueId diagonal, ValueId elsewhere, int64_t offset) {
  expect_near(offset);
  const int last = normalized_axis(-1, rank_of(b, diagonal));
  const ValueId side = with_number(b, Add, size_of(b, diagonal, last), static_cast<double>(std::abs(offset)));
  const ValueId shape = concat(b, {sizes_of(b, diagonal, 0, last), side, side}, 0);
  return with_diagonal(b, filled(b, shape, elsewhere), diagonal, offset);
}

ValueId diagonal_of(Builder& b, ValueId matrices, int64_t offset) {
  expect_matrices(b, matrices);
  expect_near(offset);
  const int last = rank_of(b, matrices) - 2;
  const auto above = static_cast<double>(std::max<int64_t>(offset, 0)), below = above - static_cast<double>(offset);
  const ValueId rows = size_of(b, matrices, last), columns = size_of(b, matrices, last + 1);
  const ValueId length = b.binary(Min, with_number(b, Sub, rows, below), with_number(b, Sub, columns, above));
  const ValueId steps = count_to(b, length);
  const ValueId at =
      b.binary(Add, b.binary(Mul, with_number(b, Add, steps, below), columns), with_number(b, Add, steps, above));
  const ValueId flat = reshape_to(b, matrices, {sizes_of(b, matrices, 0, last), b.binary(Mul, rows, columns)});
  return b.add(Gather{last}, {flat, at});
}

}  // namespace nnferry
