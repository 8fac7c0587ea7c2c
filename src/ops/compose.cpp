#include "ops/compose.h"

#include <algorithm>
#include <numeric>

#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

constexpr int kNewAxis = -1;
const Encoding kInt32{DataType::Int32};

/// A view whose axis i is axis sources[i] of x, or a new one of size 1.
ValueId with_axes(Builder& b, ValueId x, const std::vector<int>& sources) {
  Shape shape;
  for (const int source : sources) shape.push_back(source == kNewAxis ? 1 : b.type(x).shape()[source]);
  const auto open = std::ranges::count(shape, kOpen);
  if (open == 0 || (open == 1 && std::ranges::count(shape, 0) == 0)) return reshape(b, x, shape);
  const ValueId sizes = b.add(ShapeOf{}, {x});
  ValueIds parts;
  for (const int source : sources) {
    parts.push_back(source == kNewAxis ? b.ints({1}) : slice_axis(b, sizes, 0, source, source + 1));
  }
  return b.add(Reshape{}, {x, concat(b, parts, 0)});
}

std::vector<int> all_axes(const Builder& b, ValueId x) {
  std::vector<int> axes(b.type(x).rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Positions as int32, so that they can be joined. Constants beyond that are beyond any axis too.
ValueId positions(Builder& b, ValueId list) {
  if (!b.is_constant(list)) return cast(b, list, kInt32);
  std::vector<int64_t> values = constant_ints(b, list);
  for (int64_t& value : values) value = std::clamp(value, -Slice::kFar, Slice::kFar);
  return reshape(b, b.ints(values), b.type(list).shape());
}

/// [spatial axes, 2] grown to [rank, 2], with zeros for the batch and the axes behind.
ValueId over_all_axes(Builder& b, ValueId amounts, ValueId x, const Shape& block) {
  return pad(b, positions(b, amounts), {1, b.type(x).rank() - 1 - std::ssize(block), 0, 0});
}

ValueId plain_slice(Builder& b, ValueId x, ValueId begin, ValueId end) {
  return b.add(Slice{std::vector<int64_t>(b.type(x).rank(), 1)}, {x, begin, end});
}

/// `end`, but to the end of the axis wherever `marker` equals `mark`.
ValueId open_ended(Builder& b, ValueId end, ValueId marker, int64_t mark) {
  return b.add(Select{}, {b.binary(Binary::Equal, marker, b.ints({mark})), b.ints({Slice::kFar}), end});
}

}  // namespace

std::vector<int64_t> constant_ints(const Builder& b, ValueId id) {
  if (!b.is_constant(id)) refuse("its axes, strides or block sizes are computed at run time, and must be constant");
  require(is_integer(b.type(id).dtype), "axes and sizes must be integers, not {}", b.type(id).dtype);
  return to_vector<int64_t>(b[id].constant);
}

int64_t constant_int(const Builder& b, ValueId id) {
  const std::vector<int64_t> values = constant_ints(b, id);
  require(values.size() == 1, "it takes one axis, not {}", values.size());
  return values[0];
}

std::vector<int> normalized_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> result;
  for (const int64_t axis : axes) result.push_back(normalized_axis(axis, rank));
  std::ranges::sort(result);
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

ValueId cast(Builder& b, ValueId x, const Encoding& to) {
  return b.type(x).encoding() == to ? x : b.add(Cast{to}, {x});
}

ValueId reshape(Builder& b, ValueId x, const Shape& shape) {
  return b.type(x).is_static() && b.type(x).shape() == shape ? x : b.add(Reshape{}, {x, b.ints(shape)});
}

ValueId squeeze(Builder& b, ValueId x, const std::vector<int64_t>& axes) {
  const Dims& dims = b.type(x).dims;
  const std::vector<int> dropped = normalized_axes(axes, b.type(x).rank());
  for (const int axis : dropped) require(dims[axis].may_equal(1), "axis {} of {} cannot be squeezed", axis, dims);
  std::vector<int> kept = all_axes(b, x);
  std::erase_if(kept, [&](int axis) {
    return axes.empty() ? dims[axis].value() == 1 : std::ranges::binary_search(dropped, axis);
  });
  return with_axes(b, x, kept);
}

ValueId unsqueeze(Builder& b, ValueId x, int64_t axis) {
  std::vector<int> sources = all_axes(b, x);
  sources.insert(sources.begin() + normalized_axis(axis, b.type(x).rank() + 1), kNewAxis);
  return with_axes(b, x, sources);
}

ValueId transpose(Builder& b, ValueId x, const std::vector<int64_t>& order) {
  Permutation normalized;
  for (const int64_t axis : order) normalized.push_back(normalized_axis(axis, b.type(x).rank()));
  return b.add(Transpose{normalized}, {x});
}

Permutation inverse(const Permutation& order) {
  Permutation result(order.size());
  for (size_t i = 0; i < order.size(); ++i) result[order[i]] = static_cast<int>(i);
  return result;
}

ValueId channels_to_last(Builder& b, ValueId x) {
  Permutation order = all_axes(b, x);
  if (order.size() < 3) return x;
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return b.add(Transpose{order}, {x});
}

ValueId channels_to_first(Builder& b, ValueId x) {
  Permutation order = all_axes(b, x);
  if (order.size() < 3) return x;
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return b.add(Transpose{order}, {x});
}

ValueId slice_axis(Builder& b, ValueId x, int axis, int64_t begin, int64_t end, int64_t step) {
  const int rank = b.type(x).rank();
  std::vector<int64_t> begins(rank, 0), ends(rank, Slice::kFar), steps(rank, 1);
  axis = normalized_axis(axis, rank);
  begins[axis] = begin;
  ends[axis] = end;
  steps[axis] = step;
  return b.add(Slice{steps}, {x, b.ints(begins), b.ints(ends)});
}

ValueId slice_by_size(Builder& b, ValueId x, ValueId begin, ValueId size) {
  begin = positions(b, begin);
  size = positions(b, size);
  const ValueId sliced = plain_slice(b, x, begin, open_ended(b, b.binary(Binary::Add, begin, size), size, -1));
  // Unlike Python's slices, this one may not reach outside.
  const Dims asked = b[size].entries(), &got = b.type(sliced).dims;
  for (size_t axis = 0; axis < got.size(); ++axis) {
    require(asked.size() == got.size() && (asked[axis] == -1 || asked[axis].may_equal(got[axis])),
            "a slice of {} reaches outside {}", asked, b.type(x).dims);
  }
  return sliced;
}

ValueId strided_slice(Builder& b, ValueId x, ValueId begin, ValueId end, const std::vector<int64_t>& steps,
                      SliceMasks masks) {
  const int rank = b.type(x).rank(), entries = static_cast<int>(steps.size());
  require(entries <= 2 * kMaxRank, "it has {} strides", entries);
  const auto bit = [](int64_t mask, int i) { return (mask >> i & 1) != 0; };
  begin = positions(b, begin);
  end = positions(b, end);
  ValueIds begins, ends;
  Slice slice;
  std::vector<int> sources, shrunk;
  const auto take = [&](ValueId from, ValueId to, int64_t step, bool keep) {
    (keep ? sources : shrunk).push_back(static_cast<int>(begins.size()));
    begins.push_back(from);
    ends.push_back(to);
    slice.steps.push_back(step);
  };
  const auto take_whole_axes = [&](int leaving) {
    while (std::ssize(begins) < rank - leaving) take(b.ints({0}), b.ints({Slice::kFar}), 1, true);
  };
  for (int i = 0; i < entries; ++i) {
    const auto entry = [&](ValueId list) { return slice_axis(b, list, 0, i, i + 1); };
    if (bit(masks.ellipsis, i)) {
      int later = 0;
      for (int k = i + 1; k < entries; ++k) later += bit(masks.new_axis, k) ? 0 : 1;
      take_whole_axes(later);
    } else if (bit(masks.new_axis, i)) {
      sources.push_back(kNewAxis);
    } else if (bit(masks.shrink, i)) {
      const ValueId at = entry(begin);
      take(at, open_ended(b, b.binary(Binary::Add, at, b.ints({1})), at, -1), 1, false);
    } else {
      const int64_t far = steps[i] > 0 ? Slice::kFar : -Slice::kFar;
      take(bit(masks.begin, i) ? b.ints({steps[i] > 0 ? 0 : -1}) : entry(begin),
           bit(masks.end, i) ? b.ints({far}) : entry(end), steps[i], true);
    }
  }
  take_whole_axes(0);
  if (!begins.empty()) x = b.add(slice, {x, concat(b, begins, 0), concat(b, ends, 0)});
  for (const int axis : shrunk) require(b.type(x).dims[axis].may_equal(1), "its index is outside axis {}", axis);
  return sources == all_axes(b, x) ? x : with_axes(b, x, sources);
}

ValueIds split(Builder& b, ValueId x, int64_t axis, std::vector<int64_t> sizes) {
  const int along = normalized_axis(axis, b.type(x).rank());
  const int64_t whole = b.type(x).dims[along].value();
  for (const int64_t size : sizes) require(size >= -1 && size <= whole, "a part of {} has the size {}", whole, size);
  const int64_t rest = whole - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) *open = rest + 1;
  require(std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == whole && std::ranges::min(sizes) >= 0,
          "the parts {} do not add up to {}", sizes, whole);
  ValueIds parts;
  int64_t begin = 0;
  for (const int64_t size : sizes) {
    parts.push_back(slice_axis(b, x, along, begin, begin + size));
    begin += size;
  }
  return parts;
}

ValueIds split_evenly(Builder& b, ValueId x, int64_t axis, int64_t parts) {
  const int64_t whole = b.type(x).dims[normalized_axis(axis, b.type(x).rank())].value();
  require(parts > 0 && whole % parts == 0, "{} does not split into {} equal parts", whole, parts);
  return split(b, x, axis, std::vector<int64_t>(parts, whole / parts));
}

ValueIds unstack(Builder& b, ValueId x, int64_t axis, int64_t count) {
  const int along = normalized_axis(axis, b.type(x).rank());
  require(b.type(x).dims[along].may_equal(count), "axis {} of {} does not have {} parts", axis, b.type(x).dims, count);
  ValueIds parts;
  // The last part reaches to the end, so that a longer input fails to squeeze instead of being cut short.
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back(squeeze(b, slice_axis(b, x, along, i, i + 1 < count ? i + 1 : Slice::kFar), {along}));
  }
  return parts;
}

ValueId concat(Builder& b, const ValueIds& parts, int64_t axis) {
  require(!parts.empty(), "it has no inputs");
  return parts.size() == 1 ? parts[0] : b.add(Concat{normalized_axis(axis, b.type(parts[0]).rank())}, parts);
}

ValueId stack(Builder& b, ValueIds parts, int64_t axis) {
  for (ValueId& part : parts) part = unsqueeze(b, part, axis);
  return concat(b, parts, axis);
}

ValueId reverse(Builder& b, ValueId x, const std::vector<int64_t>& axes) {
  for (const int axis : normalized_axes(axes, b.type(x).rank())) x = slice_axis(b, x, axis, -1, -Slice::kFar, -1);
  return x;
}

ValueId gather(Builder& b, ValueId table, ValueId indices, int64_t axis, int64_t batch_dims) {
  const int rank = b.type(indices).rank();
  const int shared = batch_dims < 0 ? normalized_axis(batch_dims, rank) : normalized_axis(batch_dims, rank + 1);
  return b.add(Gather{normalized_axis(axis, b.type(table).rank()), shared}, {table, indices});
}

ValueId pad(Builder& b, ValueId x, ValueId amounts, ValueId fill) {
  return b.add(Pad{}, {x, amounts, fill == kNone ? b.scalar_like(x, 0) : fill});
}

ValueId pad(Builder& b, ValueId x, const std::vector<int64_t>& amounts) {
  return pad(b, x, reshape(b, b.ints(amounts), {std::ssize(amounts) / 2, 2}));
}

ValueId fill_like(Builder& b, ValueId x, double value) {
  return b.add(Broadcast{}, {b.scalar_like(x, value), b.add(ShapeOf{}, {x})});
}

ValueId space_to_batch(Builder& b, ValueId x, const Shape& block, ValueId paddings) {
  return b.add(BlockMove{BlockMove::SpaceToBatch, block}, {pad(b, x, over_all_axes(b, paddings, x, block))});
}

ValueId batch_to_space(Builder& b, ValueId x, const Shape& block, ValueId crops) {
  const ValueIds cut = unstack(b, over_all_axes(b, crops, x, block), 1, 2);
  const ValueId end = open_ended(b, b.unary(Unary::Neg, cut[1]), cut[1], 0);
  return plain_slice(b, b.add(BlockMove{BlockMove::BatchToSpace, block}, {x}), cut[0], end);
}

Reduce reduction(const Builder& b, Reduce::Kind kind, ValueId x, ValueId axes, bool keep_dims) {
  const int rank = b.type(x).rank();
  return {kind, rank == 0 ? std::vector<int>() : normalized_axes(constant_ints(b, axes), rank), keep_dims};
}

ValueId row_condition(Builder& b, ValueId condition, ValueId values) {
  if (b.type(condition).rank() != 1) return condition;
  while (b.type(condition).rank() < b.type(values).rank()) condition = unsqueeze(b, condition, -1);
  return condition;
}

ValueId matmul(Builder& b, ValueId left, ValueId right, MatMul how, const std::optional<Encoding>& encoding) {
  if (how.transpose_a || b.type(right).rank() != 2 || !b.is_constant(right)) return b.add(how, {left, right}, encoding);
  return b.add(Conv{{}, how.transpose_b ? Conv::OutputsFirst : Conv::OutputsLast}, {left, right}, encoding);
}

}  // namespace nnferry
