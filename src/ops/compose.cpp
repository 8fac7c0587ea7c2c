#include "ops/compose.h"

#include <algorithm>
#include <numeric>

#include "graph/limits.h"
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
  // A -1 would swallow an open axis that is dropped, whatever its size.
  const bool drops_open_axis = open != std::ranges::count(b.type(x).shape(), kOpen);
  if (open == 0 || (open == 1 && !drops_open_axis && std::ranges::count(shape, 0) == 0)) return reshape(b, x, shape);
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
  return b.type(list).rank() == 1 ? b.ints(values) : reshape(b, b.ints(values), b.type(list).shape());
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

/// `x`, which must have these sizes wherever they are not -1. A Reshape checks those that are open when the model runs.
ValueId expect_sizes(Builder& b, ValueId x, ValueId sizes) {
  const Dims asked = b[sizes].entries(), &got = b.type(x).dims;
  bool certain = true;
  for (size_t axis = 0; axis < got.size(); ++axis) {
    require(asked.size() == got.size() && (asked[axis] == -1 || asked[axis].may_equal(got[axis])),
            "a part of size {} reaches outside its input", asked);
    certain &= asked[axis] == -1 || asked[axis] == got[axis];
  }
  if (certain) return x;
  const ValueId own = b.add(ShapeOf{}, {x});
  if (!all_known(asked)) {
    return b.add(Reshape{}, {x, b.add(Select{}, {b.binary(Binary::Equal, sizes, b.ints({-1})), own, sizes})});
  }
  ValueIds parts;
  for (int64_t i = 0; i < std::ssize(asked); ++i)
    parts.push_back(slice_axis(b, asked[i] == -1 ? own : sizes, 0, i, i + 1));
  return b.add(Reshape{}, {x, concat(b, parts, 0)});
}

/// An entry per axis of x: the one in `entry` for `axis`, and `elsewhere` for the others.
ValueId only_along(Builder& b, ValueId x, int axis, ValueId entry, int64_t elsewhere) {
  ValueIds parts(b.type(x).rank(), b.ints({elsewhere}));
  parts[axis] = entry;
  return concat(b, parts, 0);
}

ValueId size_along(Builder& b, ValueId x, int axis) { return slice_axis(b, b.add(ShapeOf{}, {x}), 0, axis, axis + 1); }

/// `x`, which must have the size in `entry` along an open axis. A Reshape checks that when the model runs.
ValueId expect_size(Builder& b, ValueId x, int axis, ValueId entry) {
  ValueIds sizes;
  for (int k = 0; k < b.type(x).rank(); ++k) sizes.push_back(k == axis ? entry : size_along(b, x, k));
  return b.add(Reshape{}, {x, concat(b, sizes, 0)});
}

ValueIds split_open_axis(Builder& b, ValueId x, int axis, const ValueIds& sizes) {
  ValueIds borders{b.ints({0})}, parts;
  for (const ValueId size : sizes) borders.push_back(b.binary(Binary::Add, borders.back(), size));
  x = expect_size(b, x, axis, borders.back());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const ValueId begin = only_along(b, x, axis, borders[i], 0),
                  end = only_along(b, x, axis, borders[i + 1], Slice::kFar);
    const ValueId part = plain_slice(b, x, begin, end);
    parts.push_back(b.type(part).dims[axis].known() ? part : expect_size(b, part, axis, sizes[i]));
  }
  return parts;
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
  return expect_sizes(b, sliced, size);  // unlike Python's slices, this one may not reach outside
}

ValueId strided_slice(Builder& b, ValueId x, ValueId begin, ValueId end, const std::vector<int64_t>& steps,
                      SliceMasks masks) {
  const int rank = b.type(x).rank(), entries = static_cast<int>(steps.size());
  require(entries <= 2 * limit(Limit::Rank), "it has {} strides", entries);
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
    const auto entry = [&](ValueId list) {
      const Tensor& known = b[list].constant;  // as it mostly is, and then a folded Slice would be a slow way to it
      return known.rank() == 1 && i < known.size() ? b.ints({known.values<int32_t>()[i]})
                                                   : slice_axis(b, list, 0, i, i + 1);
    };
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
  if (!b.type(x).dims[along].known()) {
    for (const int64_t size : sizes) require(size >= -1 && size < Slice::kFar, "a part has the size {}", size);
    const int64_t given = std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
    require(std::ranges::count(sizes, -1) <= 1 && given < Slice::kFar, "the parts {} fit no axis", sizes);
    const ValueId rest = b.binary(Binary::Sub, size_along(b, x, along), b.ints({given}));
    ValueIds lengths;
    for (const int64_t size : sizes) lengths.push_back(size == -1 ? rest : b.ints({size}));
    return split_open_axis(b, x, along, lengths);
  }
  const int64_t whole = b.type(x).dims[along].value();
  for (const int64_t size : sizes) require(size >= -1 && size <= whole, "a part of {} has the size {}", whole, size);
  const int64_t rest = whole - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) *open = rest - 1;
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
  const int along = normalized_axis(axis, b.type(x).rank());
  if (!b.type(x).dims[along].known() && parts > 0) {
    return split_open_axis(b, x, along,
                           ValueIds(parts, b.binary(Binary::Div, size_along(b, x, along), b.ints({parts}))));
  }
  const int64_t whole = b.type(x).dims[along].value();
  require(parts > 0 && whole % parts == 0, "{} does not split into {} equal parts", whole, parts);
  return split(b, x, axis, std::vector<int64_t>(parts, whole / parts));
}

ValueIds unstack(Builder& b, ValueId x, int64_t axis, int64_t count) {
  const int along = normalized_axis(axis, b.type(x).rank());
  require(b.type(x).dims[along].may_equal(count), "axis {} of {} does not have {} parts", axis, b.type(x).dims, count);
  if (!b.type(x).dims[along].known()) x = expect_size(b, x, along, b.ints({count}));
  ValueIds parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(squeeze(b, slice_axis(b, x, along, i, i + 1), {along}));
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
