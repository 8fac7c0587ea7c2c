#include "ops/sampling.h"

#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

const Encoding kInt32{DataType::Int32};

/// From regions x points to the place of an axis of the result.
ValueId along(Builder& b, ValueId points, int axis) { return unsqueeze(b, points, axis == 1 ? 2 : 1); }

ValueId within(Builder& b, ValueId images, ValueId points, int axis) {
  const ValueId last = cast(b, with_number(b, Sub, size_of(b, images, axis), 1), b.type(points));
  return b.binary(Min, with_number(b, Max, points, 0), last);
}

ValueId pixels_at(Builder& b, ValueId images, ValueId pictures, ValueId rows, ValueId columns) {
  require(b.type(images).rank() == 4, "{} is no batch of pictures", b.type(images).dims);
  const ValueId first_row = b.binary(Mul, unsqueeze(b, cast(b, pictures, kInt32), 1), size_of(b, images, 1));
  const ValueId starts = b.binary(Mul, b.binary(Add, first_row, cast(b, rows, kInt32)), size_of(b, images, 2));
  const ValueId indices = b.binary(Add, along(b, starts, 1), along(b, cast(b, columns, kInt32), 2));
  return b.add(Gather{}, {flatten(b, images, 3), indices});
}

}  // namespace

ValueId sample_bilinear(Builder& b, ValueId images, ValueId pictures, ValueId ys, ValueId xs) {
  ys = within(b, images, ys, 1);
  xs = within(b, images, xs, 2);
  const auto mixed = [&](ValueId points, int axis, auto read) {
    const ValueId low = b.unary(Unary::Floor, points), first = read(low), second = read(b.unary(Unary::Ceil, points));
    const ValueId weight = unsqueeze(b, along(b, b.binary(Sub, points, low), axis), 3);
    return b.binary(Add, first, b.binary(Mul, b.binary(Sub, second, first), weight));
  };
  return mixed(ys, 1, [&](ValueId rows) {
    return mixed(xs, 2,
                 [&](ValueId columns) { return cast(b, pixels_at(b, images, pictures, rows, columns), b.type(ys)); });
  });
}

ValueId sample_nearest(Builder& b, ValueId images, ValueId pictures, ValueId ys, ValueId xs) {
  const auto nearest = [&](ValueId points, int axis) {
    return b.unary(Unary::Floor, with_number(b, Add, within(b, images, points, axis), 0.5));
  };
  return cast(b, pixels_at(b, images, pictures, nearest(ys, 1), nearest(xs, 2)), b.type(ys));
}

ValueId masked_samples(Builder& b, ValueId samples, const ValueIds& is_inside, double fill) {
  const ValueId both = b.binary(And, along(b, is_inside[0], 1), along(b, is_inside[1], 2));
  return b.add(Select{}, {unsqueeze(b, both, 3), samples, b.scalar_like(samples, fill)});
}

ValueIds window_taps(Builder& b, ValueId x, const Window& window, double fill) {
  constexpr int64_t kMostTaps = 1 << 12;
  window.validate();
  const size_t rank = window.axes.size() + 2;
  require(b.type(x).dims.size() == rank, "{} does not fit a window of {}", b.type(x).dims, window.sizes());
  if (product(window.sizes()) > kMostTaps) refuse("windows of over {} elements are not supported", kMostTaps);
  std::vector<WindowAxis> axes = window.axes;
  Shape amounts(2 * rank), steps(rank, 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (window.same) axes[i] = axes[i].padded_same(b.type(x).dims[i + 1].value());
    amounts[2 * i + 2] = axes[i].before;
    amounts[2 * i + 3] = axes[i].after;
    steps[i + 1] = axes[i].stride;
  }
  const ValueId padded = pad(b, x, reshape(b, b.ints(amounts), {-1, 2}), b.scalar_like(x, fill));
  ValueIds taps;
  Shape tap(axes.size());
  do {
    Shape begin(rank), end(rank, Slice::kFar);
    for (size_t i = 0; i < axes.size(); ++i) {
      begin[i + 1] = tap[i] * axes[i].dilation;
      if (tap[i] + 1 < axes[i].size) end[i + 1] = begin[i + 1] + 1 - axes[i].span();
    }
    taps.push_back(b.add(Slice{steps}, {padded, b.ints(begin), b.ints(end)}));
  } while (advance(tap, window.sizes()));
  return taps;
}

ValueId label_of_greatest(Builder& b, const ValueIds& values, const ValueIds& labels) {
  ValueId greatest = values[0], label = b.add(Broadcast{}, {labels[0], b.add(ShapeOf{}, {greatest})});
  for (size_t i = 1; i < values.size(); ++i) {
    label = b.add(Select{}, {b.binary(Greater, values[i], greatest), labels[i], label});
    greatest = b.binary(Max, greatest, values[i]);
  }
  return label;
}

ValueId max_pool_positions(Builder& b, ValueId x, ValueId positions, const Window& window) {
  const ValueId numbers = is_float(b.type(x).dtype) ? x : cast(b, x, {DataType::Float32});
  return label_of_greatest(b, window_taps(b, numbers, window, -Clamp::kNoBound), window_taps(b, positions, window, 0));
}

ValueId flat_positions(Builder& b, ValueId x) {
  const ValueId count = reshape(b, size_of(b, reshape(b, x, {-1}), 0), {});
  const ValueId all = b.add(Range{}, {b.scalar_like(count, 0), count, b.scalar_like(count, 1)});
  return b.add(Reshape{}, {all, b.add(ShapeOf{}, {x})});
}

}  // namespace nnferry
