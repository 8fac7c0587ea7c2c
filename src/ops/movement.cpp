#include "ops/movement.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// Fills a whole dense output, reading along each of its axes with the given stride.
Region gathering(const Shape& out, const Shape& from_strides, int64_t from = 0) {
  Region region{0, from, 0, {}};
  const Shape to_strides = strides_of(out);
  for (size_t axis = 0; axis < out.size(); ++axis)
    region.axes.push_back({out[axis], from_strides[axis], to_strides[axis]});
  return region;
}

Dims per_axis(const Operands& in, int operand, int count) {
  Dims entries = in.value(operand).entries();
  require(std::ssize(entries) == int64_t{count} * in[0].rank(), "its input has rank {}, but {} positions are given",
          in[0].rank(), entries.size());
  return entries;
}

Dim exactly_divided(Dim size, int64_t divisor) {
  if (!size.known()) return divisor == 1 ? size : Dim::open();
  require(size.value() % divisor == 0, "the size {} is not a multiple of {}", size, divisor);
  return size.value() / divisor;
}

}  // namespace

Type Transpose::infer(const Operands& in) const {
  Permutation axes(in[0].rank());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(order, axes), "its order is no permutation of {} axes", axes.size());
  Type type = in[0];
  for (const int axis : axes) {
    type.dims[axis] = in[0].dims[order[axis]];
    if (type.quantization.per_channel() && order[axis] == in[0].quantization.axis) type.quantization.axis = axis;
  }
  return type;
}

std::vector<Region> Transpose::regions(const Operands& in, const Shape& out) const {
  const Shape strides = strides_of(in[0].shape());
  Shape permuted;
  for (const int axis : order) permuted.push_back(strides[axis]);
  return {gathering(out, permuted)};
}

Slice::Extent Slice::clip(int64_t size, int64_t begin, int64_t end, int64_t step) {
  const auto position = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  };
  const int64_t distance = step > 0 ? position(end) - position(begin) : position(begin) - position(end);
  return {position(begin), std::max<int64_t>(0, ceil_div(distance, std::abs(step)))};
}

Type Slice::infer(const Operands& in) const {
  const Dims begin = per_axis(in, 1, 1), end = per_axis(in, 2, 1);
  require(steps.size() == begin.size(), "it has {} steps for {} axes", steps.size(), begin.size());
  Dims dims = in[0].dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    require(steps[axis] != 0 && steps[axis] >= -kFar && steps[axis] <= kFar, "it has a step of {}", steps[axis]);
    if (all_known({dims[axis], begin[axis], end[axis]})) {
      dims[axis] = clip(dims[axis].value(), begin[axis].value(), end[axis].value(), steps[axis]).count;
    } else if (begin[axis] != 0 || end[axis] != kFar || steps[axis] != 1) {
      dims[axis] = Dim::open();
    }
  }
  return {inherited(in[0]), dims};
}

std::vector<Region> Slice::regions(const Operands& in, const Shape& out) const {
  const Dims begin = in.value(1).entries(), end = in.value(2).entries();
  Shape strides = strides_of(in[0].shape());
  int64_t from = 0;
  for (size_t axis = 0; axis < out.size(); ++axis) {
    from += clip(in[0].dims[axis].value(), begin[axis].value(), end[axis].value(), steps[axis]).first * strides[axis];
    if (out[axis] > 1) strides[axis] *= steps[axis];
  }
  return {gathering(out, strides, from)};
}

Type Concat::infer(const Operands& in) const {
  Dims dims = in[0].dims;
  dims[normalized_axis(axis, in[0].rank())] = 0;
  for (int k = 0; k < in.size(); ++k) {
    bool fits = in[k].rank() == in[0].rank() && in[k].encoding() == in[0].encoding();
    for (int i = 0; fits && i < in[0].rank(); ++i) {
      fits = i == axis || dims[i].may_equal(in[k].dims[i]);
      dims[i] = i == axis ? dims[i] + in[k].dims[i] : dims[i].known() ? dims[i] : in[k].dims[i];
    }
    require(fits, "{} and {} cannot be joined along axis {}", in[0], in[k], axis);
  }
  return {inherited(in[0]), dims};
}

std::vector<Region> Concat::regions(const Operands& in, const Shape& out) const {
  const AxisSplit whole(out, axis);
  std::vector<Region> result;
  int64_t to = 0;
  for (int k = 0; k < in.size(); ++k) {
    const int64_t run = in[k].dims[axis].value() * whole.inner;
    result.push_back({k, 0, to, {{whole.outer, run, whole.size * whole.inner}, {run, 1, 1}}});
    to += run;
  }
  return result;
}

Type Pad::infer(const Operands& in) const {
  const Dims amounts = per_axis(in, 1, 2);
  require(mode != Constant || (in[2].dtype == in[0].dtype && element_count(in[2].dims) == 1),
          "the value that it fills with must be one {}", in[0].dtype);
  Dims dims = in[0].dims;
  for (size_t i = 0; i < amounts.size(); ++i) {
    const Dim size = in[0].dims[i / 2];
    if (amounts[i].known() && amounts[i] != 0) {
      const int64_t most = mode == Constant || !size.known() ? kMaxCount : size.value() - (mode == Reflect ? 1 : 0);
      require(amounts[i].value() > 0 && amounts[i].value() <= most, "an axis of size {} cannot be padded by {}", size,
              amounts[i]);
    }
    dims[i / 2] = dims[i / 2] + amounts[i];
  }
  return {inherited(in[0]), dims};
}

std::vector<Region> Pad::regions(const Operands& in, const Shape& out) const {
  const Shape shape = in[0].shape(), from = strides_of(shape), to = strides_of(out);
  const Shape amounts = to_shape(in.value(1).entries());
  const int64_t skip = mode == Reflect ? 1 : 0;
  std::vector<Region> result(1);
  for (size_t axis = 0; axis < out.size(); ++axis) {
    const int64_t size = shape[axis], before = amounts[2 * axis], after = amounts[2 * axis + 1];
    struct Piece {
      int64_t count, source, step, target;
    };
    for (Region& outer : std::exchange(result, {})) {
      if (outer.input != 0) {  // all of it is filling already
        outer.axes.push_back({out[axis], 0, to[axis]});
        result.push_back(outer);
        continue;
      }
      for (const Piece piece : {Piece{before, before - 1 + skip, -1, 0}, Piece{size, 0, 1, before},
                                Piece{after, size - 1 - skip, -1, before + size}}) {
        if (piece.count == 0) continue;
        Region& region = result.emplace_back(outer);
        region.from += piece.source * from[axis];
        region.to += piece.target * to[axis];
        region.axes.push_back({piece.count, piece.step * from[axis], to[axis]});
        if (mode != Constant || piece.step == 1) continue;
        region.input = 2;
        region.from = 0;
        for (Region::Axis& filled : region.axes) filled.from = 0;
      }
    }
  }
  return result;
}

Type Tile::infer(const Operands& in) {
  Dims dims = per_axis(in, 1, 1);
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * in[0].dims[axis];
  return {inherited(in[0]), dims};
}

std::vector<Region> Tile::regions(const Operands& in, const Shape& out) {
  const Shape shape = in[0].shape(), strides = strides_of(shape);
  Shape split, from;
  for (size_t axis = 0; axis < out.size(); ++axis) {
    split.insert(split.end(), {out[axis] / shape[axis], shape[axis]});
    from.insert(from.end(), {0, strides[axis]});
  }
  return {gathering(split, from)};
}

Type Broadcast::infer(const Operands& in) {
  const Dims dims = in.value(1).entries();
  require(std::ranges::equal(broadcast(in[0].dims, dims), dims, &Dim::may_equal), "{} does not broadcast to {}",
          in[0].dims, dims);
  return {inherited(in[0]), dims};
}

std::vector<Region> Broadcast::regions(const Operands& in, const Shape& out) {
  return {gathering(out, broadcast_strides(in[0].shape(), out))};
}

std::string BlockMove::name() const {
  return std::array{"SpaceToDepth", "DepthToSpace", "SpaceToBatch", "BatchToSpace"}[kind];
}

Type BlockMove::infer(const Operands& in) const {
  const bool depth = kind == SpaceToDepth || kind == DepthToSpace,
             to_space = kind == DepthToSpace || kind == BatchToSpace;
  Dims dims = in[0].dims;
  require(depth ? dims.size() == block.size() + 2 : dims.size() > block.size(),
          "its input {} does not fit blocks of {}", dims, block);
  require(element_count(block) > 0, "its blocks are empty");
  for (size_t i = 0; i < block.size(); ++i)
    dims[i + 1] = to_space ? dims[i + 1] * block[i] : exactly_divided(dims[i + 1], block[i]);
  Dim& other = depth ? dims.back() : dims.front();
  other = to_space ? exactly_divided(other, product(block)) : other * product(block);
  return {inherited(in[0]), dims};
}

std::vector<Region> BlockMove::regions(const Operands& in, const Shape& out) const {
  const bool depth = kind == SpaceToDepth || kind == DepthToSpace,
             to_space = kind == DepthToSpace || kind == BatchToSpace;
  const Shape space = to_space ? out : in[0].shape(), packed = to_space ? in[0].shape() : out;
  const Shape space_strides = strides_of(space), packed_strides = strides_of(packed), block_strides = strides_of(block);
  const int64_t per_position = depth ? space.back() : space[0] * packed_strides[0];
  Region region;
  const auto add = [&](int64_t size, int64_t in_space, int64_t in_packed) {
    region.axes.push_back({size, to_space ? in_packed : in_space, to_space ? in_space : in_packed});
  };
  for (size_t axis = 0; axis < space.size(); ++axis) {
    const bool blocked = axis >= 1 && axis <= block.size();
    const int64_t size = blocked ? block[axis - 1] : 1;
    add(space[axis] / size, space_strides[axis] * size, packed_strides[axis]);
    if (blocked) add(size, space_strides[axis], block_strides[axis - 1] * per_position);
  }
  std::ranges::stable_sort(region.axes, std::greater(), &Region::Axis::to);
  return {region};
}

}  // namespace nnferry
