// Reading pictures at computed places.
#include "formats/onnx/term.h"
#include "ops/gather.h"

namespace nnferry::onnx {
namespace {

/// One of the pixels that go into each result, as its row in a table of all pixels.
struct Tap {
  Term row, weight;
};

class GridSampling {
 public:
  GridSampling(Builder& b, std::string mode, std::string padding, bool corners)
      : b_(b), mode_(std::move(mode)), padding_(std::move(padding)), corners_(corners) {
    if (mode_.starts_with("bi")) mode_.erase(0, 2);
    require(mode_ == "nearest" || mode_ == "linear" || mode_ == "cubic", "there is no mode {}", mode_);
    require(padding_ == "zeros" || padding_ == "border" || padding_ == "reflection", "there is no padding {}",
            padding_);
  }

  /// `positions` has a tensor [batch, ...] per axis, in pixels. The result is [batch, channel, ...].
  Term run(Term x, const std::vector<Term>& positions) {
    const int axes = x.type().rank() - 2;
    if (axes > 3 || (mode_ != "nearest" && !is_float(x.type().dtype))) refuse("sampling {} is not supported", x.type());
    Ints frame(2 * (axes + 2), margin());
    frame[0] = frame[1] = frame.rbegin()[0] = frame.rbegin()[1] = 0;
    const Term pixels = x.of(pad(b_, channels_to_last(b_, x.id()), frame));
    const ValueId sample = along_axis(b_, x.size(0).count().id(), positions[0].id(), 0);
    std::vector<Tap> taps{{x.of(sample), positions[0].number(1)}};
    for (int axis = 0; axis < axes; ++axis) {
      const std::vector<Tap> along = taps_along(positions[axis], x.size(axis + 2).as(positions[axis].type()));
      for (const Tap& outer : std::exchange(taps, {})) {
        const Term first = outer.row * pixels.size(axis + 1);
        for (const Tap& inner : along) taps.push_back({first + inner.row, outer.weight * inner.weight});
      }
    }
    const ValueId table = flatten(b_, pixels.id(), axes + 1);
    std::optional<Term> sum;
    for (const auto& [row, weight] : taps) {
      Term part = x.of(b_.add(Gather{}, {table, row.id()}));
      if (mode_ != "nearest") part = part * x.of(unsqueeze(b_, weight.id(), -1)).as(x.type());
      sum = sum ? *sum + part : part;
    }
    return x.of(channels_to_first(b_, sum.value().id()));
  }

 private:
  /// What lies outside is read from a frame of zeros.
  int margin() const { return padding_ == "zeros" ? 1 : 0; }

  std::vector<Tap> taps_along(Term at, Term size) const {
    if (mode_ == "nearest") return {{inside(at.apply(Unary::Round), size), at.number(1)}};
    const Term low = at.apply(Unary::Floor), fraction = at - low;
    if (mode_ == "linear") return {{inside(low, size), at.number(1) - fraction}, {inside(low + 1, size), fraction}};
    std::vector<Tap> taps;
    for (int i = -1; i <= 2; ++i)
      taps.push_back({inside(low + i, size), cubic_weight((fraction - i).apply(Unary::Abs), -0.75)});
    return taps;
  }

  /// The pixel that stands for a whole position.
  Term inside(Term at, Term size) const {
    if (padding_ == "reflection") {
      const Term period = corners_ ? (size * 2 - 2).apply(Binary::Max, 1) : size * 2;
      const Term phase = at - (at / period).apply(Unary::Floor) * period;
      at = phase.apply(Binary::Min, period - phase - (corners_ ? 0 : 1));
    }
    return (at.clamped(-margin(), size - 1 + margin()) + margin()).as(kInt32);
  }

  Builder& b_;
  std::string mode_, padding_;
  bool corners_;
};

ValueId read_grid_sample(Import& n, ValueId picture) {
  Builder& b = n.b;
  const Term x(b, picture), grid = at_least_float32({b, n[1]});
  const int axes = x.type().rank() - 2;
  require(axes > 0 && grid.type().rank() == axes + 2 && grid.type().dims.back().may_equal(axes),
          "its grid {} does not fit {}", grid.type().dims, x.type().dims);
  const bool corners = flag(n, "align_corners");
  std::vector<Term> positions;
  for (int axis = 0; axis < axes; ++axis) {
    const Term at = grid.of(squeeze(b, slice_axis(b, grid.id(), -1, axes - 1 - axis, axes - axis), {-1})) + 1;
    const Term size = x.size(axis + 2).as(grid.type());
    positions.push_back(corners ? at / 2 * (size - 1) : (at * size - 1) / 2);
  }
  return GridSampling(b, text(n, "mode", "linear"), text(n, "padding_mode", "zeros"), corners).run(x, positions).id();
}

/// Each tap is sampled where its offset moves it. With the taps as further channels, the rest is a 1x1 convolution.
ValueId read_deformable_conv(Import& n, ValueId picture) {
  Builder& b = n.b;
  const Shape kernel = kernel_of(b.type(n[1]));
  require(integers(n, "kernel_shape", kernel) == kernel, "its kernel_shape is not that of its weights");
  const Window window = explicit_window(n, kernel);
  const int axes = window.rank();
  const int64_t taps = element_count(kernel), groups = integer(n, "offset_group", 1);
  const Term x(b, picture), offsets = x.of(n[2]).as(x.type());
  require(x.type().rank() == axes + 2 && offsets.type().rank() == axes + 2 && groups > 0 &&
              x.type().dims[1].value() % groups == 0 &&
              offsets.type().dims[1].value() == checked_product(groups, taps * axes),
          "its offsets {} do not fit {}", offsets.type().dims, x.type().dims);
  const int64_t channels = x.type().dims[1].value();
  const auto with_front = [&](Term y, const Shape& front, Term pixels) {
    return y.of(
        b.add(Reshape{},
              {y.id(), concat(b, {b.ints(front), slice_axis(b, b.add(ShapeOf{}, {pixels.id()}), 0, 2, axes + 2)}, 0)}));
  };
  const ValueIds moves = unstack(b, with_front(offsets, {-1, taps, axes}, offsets).id(), 2, axes);
  std::vector<Term> positions;
  int64_t inner_taps = taps;
  for (int i = 0; i < axes; ++i) {
    const WindowAxis& axis = window.axes[i];
    const Term number = x.of(b.ints({taps})).shaped({}).count();
    const Term tap = (number / (inner_taps /= axis.size)).apply(Binary::FloorMod, axis.size) * axis.dilation;
    const Term start = offsets.size(i + 2).count() * axis.stride - axis.before;
    const Term whole = x.of(along_axis(b, tap.id(), moves[i], 1)) + x.of(along_axis(b, start.id(), moves[i], i + 2));
    positions.push_back(whole.as(x.type()) + x.of(moves[i]));
  }
  Term read = GridSampling(b, "linear", "zeros", false).run(with_front(x, {-1, channels / groups}, x), positions);
  if (n.optional_input(4) != kNone) read = read * with_front(x.of(n[4]).as(x.type()), {-1, 1, taps}, offsets);
  Shape shape(axes + 2, 1);
  shape.front() = b.type(n[1]).dims[0].value();
  shape.back() = -1;
  const Conv mix{{std::vector<WindowAxis>(axes)}, Conv::OutputsFirst, integer(n, "group", 1)};
  const ValueIds operands{channels_to_last(b, with_front(read, {-1, channels * taps}, offsets).id()),
                          x.of(n[1]).as(x.type()).shaped(shape).id(),
                          n.optional_input(3) == kNone ? kNone : cast(b, n[3], x.type())};
  return channels_to_first(b, b.add(mix, operands));
}

/// A sum over the axes, of the column of each matrix for an axis times the positions along it.
ValueId read_affine_grid(Import& n) {
  Builder& b = n.b;
  const Term theta = at_least_float32({b, n[0]});
  const int axes = static_cast<int>(b[n[1]].entries().size()) - 2;
  require((axes == 2 || axes == 3) && theta.type().rank() == 3 && theta.type().dims[1].may_equal(axes) &&
              theta.type().dims[2].may_equal(axes + 1),
          "its matrices {} do not fit its size", theta.type().dims);
  const bool corners = flag(n, "align_corners");
  const auto column = [&](int index) {
    Shape shape(axes + 2, 1);
    shape[0] = -1;
    shape.back() = axes;
    return theta.of(slice_axis(b, theta.id(), 2, index, index + 1)).shaped(shape);
  };
  Term grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Term count = theta.of(entry(b, n[1], axis + 2)).shaped({}).as(kInt32);
    const Term i = count.count().as(theta.type()), size = count.as(theta.type());
    const Term at = corners ? i * 2 / (size - 1).apply(Binary::Max, 1) - 1 : (i * 2 + 1) / size - 1;
    grid = grid + column(axes - 1 - axis) * at.of(along_axis(b, at.id(), grid.id(), axis + 1));
  }
  return grid.as(b.type(n[0])).id();
}

}  // namespace

Rows sampling_rows() {
  return {
      {"AffineGrid", read_affine_grid},
      {"DeformConv", in_float32(read_deformable_conv)},
      {"GridSample", in_float32(read_grid_sample)},
  };
}

}  // namespace nnferry::onnx
