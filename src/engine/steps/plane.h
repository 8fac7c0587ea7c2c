// The geometry of a window over images. One with a single spatial axis slides along images of width 1, and a dense
// layer is a window of one pixel.
#pragma once

#include <algorithm>

#include "engine/step.h"
#include "ops/window.h"

namespace nnferry {

struct Plane {
  struct Extent {
    int64_t height = 1, width = 1, channels = 1;
  };
  Extent in, out;
  WindowAxis down, across;

  /// For a resolved window of at most two axes. An output row is one of row_count(output).
  Plane(const Window& window, const Shape& input, const Shape& output)
      : in(extent(window, input)), out(extent(window, output)) {
    if (window.rank() > 0) down = window.axes[0];
    if (window.rank() > 1) across = window.axes[1];
  }

  /// The rows of the input, counted over its whole batch, under the windows of some output rows.
  Interval rows_under(Interval rows) const {
    const auto at = [&](int64_t row, int64_t tap, int64_t past) {
      return row / out.height * in.height +
             std::clamp<int64_t>(down.source(row % out.height, tap) + past, 0, in.height);
    };
    return {at(rows.begin, 0, 0), at(rows.end - 1, down.size - 1, 1)};
  }

  /// The taps down the window of row y that are not in the padding.
  Interval taps_inside(int64_t y) const {
    const int64_t top = down.source(y, 0), first = std::clamp<int64_t>(ceil_div(-top, down.dilation), 0, down.size);
    return {first, std::clamp(ceil_div(in.height - top, down.dilation), first, down.size)};
  }

 private:
  static Extent extent(const Window& window, const Shape& shape) {
    if (window.rank() == 0) return {row_count(shape), shape.size() >= 4 ? shape.rbegin()[1] : 1, shape.back()};
    return {shape[1], window.rank() == 2 ? shape[2] : 1, shape.back()};
  }
};

}  // namespace nnferry
