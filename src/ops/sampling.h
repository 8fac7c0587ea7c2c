// Reading channels-last pictures at places that the data decides. All are composed of other ops.
#pragma once

#include "ops/builder.h"
#include "ops/window.h"

namespace nnferry {

/// For each region, a grid of points of one picture: `pictures` has its index, and `ys` and `xs` are regions x points,
/// in pixels. Points outside take the nearest edge. The result is regions x height x width x channels.
ValueId sample_bilinear(Builder& b, ValueId images, ValueId pictures, ValueId ys, ValueId xs);
ValueId sample_nearest(Builder& b, ValueId images, ValueId pictures, ValueId ys, ValueId xs);
/// Such samples, with `fill` at the points that `is_inside` rejects for their axis, 1 or 2.
ValueId masked_samples(Builder& b, ValueId samples, const ValueIds& is_inside, double fill);

/// For each tap of a window in row-major order, the element that it reads at each place. Padding is `fill`.
ValueIds window_taps(Builder& b, ValueId x, const Window& window, double fill);
/// At each place, the label that goes with the first of the greatest values.
ValueId label_of_greatest(Builder& b, const ValueIds& values, const ValueIds& labels);
/// Where each result of a max pool comes from, as the element of `positions` at that place.
ValueId max_pool_positions(Builder& b, ValueId x, ValueId positions, const Window& window);
/// 0, 1, 2... as int32 in the shape of `x`.
ValueId flat_positions(Builder& b, ValueId x);

}  // namespace nnferry
