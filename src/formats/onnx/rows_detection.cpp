// Non-maximum suppression, and reading and writing pictures at places that the data decides.
#include <algorithm>

#include "formats/onnx/export.h"
#include "ops/control.h"
#include "ops/detection.h"
#include "ops/gather.h"
#include "ops/sampling.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueId read_suppression(Import& n) {
  Builder& b = n.b;
  ValueId boxes = n[0];
  if (flag(n, "center_point_box")) {
    // A box with a negative side overlaps nothing.
    const ValueId centres = slice_axis(b, boxes, -1, 0, 2),
                  reach = with_number(b, Mul, with_number(b, Max, slice_axis(b, boxes, -1, 2, 4), 0), 0.5);
    boxes = concat(b, {b.binary(Sub, centres, reach), b.binary(Add, centres, reach)}, -1);
  }
  const auto bound = [&](size_t input, auto absent) {
    return n.optional_input(input) == kNone ? b.constant(Tensor::scalar(absent)) : reshape(b, n[input], {});
  };
  const ValueId most = cast(b, with_number(b, Max, with_number(b, Min, bound(2, int64_t{0}), Slice::kFar), 0), kInt32);
  return cast(b, b.add(Suppress{}, {boxes, n[1], most, bound(3, 0.f), bound(4, -Clamp::kNoBound)}), kInt64);
}

ValueIds write_suppression(Export& e, const Suppress& /*op*/) {
  if (e[Suppress::kSigma] != kNone && e.value(e[Suppress::kSigma]).uniform_value() != 0.0)
    refuse("ONNX does not lower scores");
  const auto listed = [&](ValueId scalar) { return reshape(e, scalar, {1}); };
  const ValueIds inputs{e[0], e[1], listed(cast(e, e[2], kInt64)), listed(with_number(e, Max, e[3], 0)), listed(e[4])};
  const ValueId rows = e.emit_all("NonMaxSuppression", inputs, {{kInt64, e.result().dims}})[0];
  return {cast(e, rows, kInt32), e.add(GatherNd{}, {e[1], rows})};
}

/// Each cell of a region is the mean of a grid of points within it.
struct RegionAlignment {
  std::array<int64_t, 2> cells;
  float scale;
  bool half_pixel;

  /// In pixels, as regions x 1. Boxes have x before y.
  ValueId start(Builder& b, ValueId boxes, int axis) const {
    return with_number(b, Sub, with_number(b, Mul, slice_axis(b, boxes, 1, 1 - axis, 2 - axis), scale),
                       half_pixel ? 0.5 : 0);
  }
  ValueId cell_size(Builder& b, ValueId boxes, int axis) const {
    const ValueId size = b.binary(Sub, start(b, slice_axis(b, boxes, 1, 2, 4), axis), start(b, boxes, axis));
    return with_number(b, Div, half_pixel ? size : with_number(b, Max, size, 1), static_cast<double>(cells[axis]));
  }

  /// `grid` has the points per cell along each axis, each as a list of one int32.
  ValueId pooled(Builder& b, ValueId images, ValueId pictures, ValueId boxes, const ValueIds& grid) const {
    ValueIds points, inside;
    for (const int axis : {0, 1}) {
      const ValueId count = reshape(b, with_number(b, Mul, grid[axis], static_cast<double>(cells[axis])), {});
      const ValueId steps =
          cast(b, b.add(Range{}, {b.scalar_like(count, 0), count, b.scalar_like(count, 1)}), b.type(boxes));
      const ValueId within = b.binary(Div, with_number(b, Add, steps, 0.5), cast(b, grid[axis], b.type(boxes)));
      points.push_back(b.binary(Add, start(b, boxes, axis), b.binary(Mul, within, cell_size(b, boxes, axis))));
      const ValueId size = cast(b, size_of(b, images, axis + 1), b.type(boxes));
      inside.push_back(
          b.binary(And, with_number(b, GreaterEqual, points[axis], -1), b.binary(LessEqual, points[axis], size)));
    }
    const ValueId samples = masked_samples(b, sample_bilinear(b, images, pictures, points[0], points[1]), inside, 0);
    const ValueId shape = concat(
        b, {size_of(b, boxes, 0), b.ints({cells[0]}), grid[0], b.ints({cells[1]}), grid[1], size_of(b, images, 3)}, 0);
    return b.add(Reduce{Reduce::Mean, {2, 4}}, {b.add(Reshape{}, {samples, shape})});
  }
};

ValueId read_region_alignment(Import& n) {
  Builder& b = n.b;
  if (text(n, "mode", "avg") != "avg") refuse("runtimes disagree on its mode max");
  const bool half_pixel = text(n, "coordinate_transformation_mode", opset(n) < 16 ? "" : "half_pixel") == "half_pixel";
  const RegionAlignment how{
      {integer(n, "output_height", 1), integer(n, "output_width", 1)}, real(n, "spatial_scale", 1), half_pixel};
  const int64_t ratio = integer(n, "sampling_ratio", 0);
  require(std::ranges::min(how.cells) > 0 && std::max(std::ranges::max(how.cells), ratio) <= (1 << 12),
          "its sizes are out of range");
  const ValueId images = channels_to_last(b, n[0]);
  if (ratio > 0) return channels_to_first(b, how.pooled(b, images, n[2], n[1], {b.ints({ratio}), b.ints({ratio})}));
  // Each region then has a grid of its own size.
  const ValueId zero = b.ints({0}), count = size_of(b, n[1], 0);
  const ValueIds last = loop(b, b.binary(Less, zero, count), {zero}, [&](const ValueIds& at) {
    const ValueId box = b.add(Gather{}, {n[1], at[0]}), next = with_number(b, Add, at[0], 1);
    const auto points = [&](int axis) {
      return reshape(b, cast(b, b.unary(Unary::Ceil, how.cell_size(b, box, axis)), kInt32), {1});
    };
    const ValueId pooled = how.pooled(b, images, b.add(Gather{}, {n[2], at[0]}), box,
                                      {with_number(b, Max, points(0), 1), with_number(b, Max, points(1), 1)});
    const ValueId has_points = with_number(b, Greater, b.binary(Min, points(0), points(1)), 0);
    return Iteration{
        b.binary(Less, next, count), {next}, {b.add(Select{}, {has_points, pooled, b.scalar_like(pooled, 0)})}};
  });
  return channels_to_first(
      b,
      b.add(Reshape{}, {last[1], concat(b, {count, b.ints({how.cells[0], how.cells[1]}), size_of(b, images, 3)}, 0)}));
}

/// Positions count through the whole result.
ValueId read_unpool(Import& n) {
  Builder& b = n.b;
  const Ints& sizes = n.get<Ints>("kernel_shape");
  const size_t rank = sizes.size();
  const Ints strides = integers(n, "strides", Ints(rank, 1)), pads = integers(n, "pads", Ints(2 * rank, 0));
  require(b.type(n[0]).dims.size() == rank + 2 && strides.size() == rank && pads.size() == 2 * rank,
          "its window does not fit its input");
  ValueIds dims{size_of(b, n[0], 0), size_of(b, n[0], 1)};
  for (size_t i = 0; i < rank; ++i) {
    const ValueId spread =
        with_number(b, Mul, size_of(b, n[0], static_cast<int>(i) + 2), static_cast<double>(strides[i]));
    dims.push_back(with_number(b, Add, spread, static_cast<double>(sizes[i] - strides[i] - pads[i] - pads[rank + i])));
  }
  ValueId shape = concat(b, dims, 0);
  if (n.optional_input(2) != kNone) {
    const ValueId stated = cast(b, n[2], kInt32);
    if (b.is_constant(stated) && b.is_constant(shape) && b[stated].entries() != b[shape].entries()) {
      refuse("runtimes disagree on an output_shape that is larger than the windows");
    }
    const ValueId agrees = b.add(Reduce{Reduce::All, {0}}, {b.binary(Equal, stated, shape)});
    if (!b.is_constant(agrees))
      shape = b.add(Expect{"runtimes disagree on an output_shape that is larger than the windows"}, {shape, agrees});
  }
  const ValueId zeros = reshape(b, b.add(Broadcast{}, {b.scalar_like(n[0], 0), shape}), {-1});
  return b.add(Reshape{}, {b.add(ScatterNd{}, {zeros, reshape(b, n[1], {-1, 1}), reshape(b, n[0], {-1})}), shape});
}

}  // namespace

Rows detection_rows() {
  return {{"NonMaxSuppression", read_suppression}, {"RoiAlign", read_region_alignment}, {"MaxUnpool", read_unpool}};
}

Writers detection_writers() { return {writer<Suppress>("NonMaxSuppression", write_suppression)}; }

}  // namespace nnferry::onnx
