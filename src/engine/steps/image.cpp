// Pooling, means over an image, and resizing.
#include "ops/image.h"

#include <cstring>

#include "engine/steps/fused_step.h"
#include "engine/steps/plane.h"
#include "ops/reduce.h"

namespace nnferry {
namespace {

class PoolStep : public FusedStep {
 public:
  /// `shares_rows` is whether the plane's rows are those of the tensors, and not of a reshaping of them.
  PoolStep(const Site& site, bool average, const Plane& plane, bool shares_rows)
      : FusedStep(site, {.channels = shares_rows, .residual = false}),
        pool_(site.typed_kernels()->pool),
        average_(average),
        shares_rows_(shares_rows),
        plane_(plane),
        to_output_(input_to_output(site)) {
    kernel = message("{} pool {}", average ? "average" : "max", is_float_ ? "f32" : "u8");
    operations *= plane.down.size * plane.across.size;
    plane_rows_ = site.output().count() / (plane.out.width * plane.out.channels);
    if (!shares_rows) {
      rows = 1;
      output_pixel_ = plane.out.channels * element_bytes_;
    }
  }

  std::optional<Interval> rows_needed(ValueId /*input*/, Interval rows) const override {
    return shares_rows_ ? std::optional(plane_.rows_under(rows)) : std::nullopt;
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const auto& [in, out, down, across] = plane_;
    const int64_t pixel_bytes = in.channels * element_bytes_, row_bytes = in.width * pixel_bytes;
    if (!shares_rows_) rows = {0, plane_rows_};
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Interval lines = plane_.rows_under({row, row + 1});
      pool_({average_, frame[inputs[0]] + lines.begin * row_bytes, row_bytes, lines.size(), in.width, out.width,
             pixel_bytes, in.channels, across.size, across.stride, across.before, to_output_,
             target(frame, row * out.width)});
    }
  }

 private:
  void (*pool_)(const kernels::PoolRow&);
  bool average_, shares_rows_;
  Plane plane_;
  int64_t plane_rows_;
  kernels::Affine to_output_;
};

/// A mean or maximum over neighbouring axes is a pooling over all of an image, in which the axes behind are channels.
StepPtr reduction_step(const Site& site, const Reduce& reduce) {
  const std::vector<int>& axes = reduce.axes;
  if ((reduce.kind != Reduce::Mean && reduce.kind != Reduce::Max) || axes.empty() ||
      axes.back() - axes[0] + 1 != std::ssize(axes))
    return nullptr;
  const Shape shape = site.input().shape();
  const AxisSplit first(shape, axes[0]), last(shape, axes.back());
  const int64_t height = last.outer / first.outer;
  const Plane plane({{{height}, {last.size}}}, {first.outer, height, last.size, last.inner},
                    {first.outer, 1, 1, last.inner});
  return std::make_unique<PoolStep>(site, reduce.kind == Reduce::Mean, plane, false);
}

/// What both methods of resizing share: each output row and column reads one or two of the input.
class Sampling {
 public:
  explicit Sampling(const Site& site)
      : height_(site.input().shape()[1]),
        pixel_bytes(site.input().bytes() / site.input().count() * site.input().shape()[3]),
        row_bytes(site.input().shape()[2] * pixel_bytes) {
    const Resize& resize = *site.node.op.as<Resize>();
    rows_ = resize.samples(height_, site.output().shape()[1]);
    for (const Resize::Sample& column : resize.samples(site.input().shape()[2], site.output().shape()[2])) {
      columns.push_back({column.low * pixel_bytes, column.high * pixel_bytes, column.weight});
    }
  }

  Resize::Sample row(int64_t index) const {
    const int64_t top = index / std::ssize(rows_) * height_;
    const Resize::Sample& sample = rows_[index % std::ssize(rows_)];
    return {top + sample.low, top + sample.high, sample.weight};
  }
  Interval rows_under(Interval rows) const { return {row(rows.begin).low, row(rows.end - 1).high + 1}; }

 private:
  int64_t height_;
  std::vector<Resize::Sample> rows_;

 public:
  int64_t pixel_bytes, row_bytes;
  std::vector<kernels::Sample> columns;
};

class LinearResizeStep : public FusedStep {
 public:
  explicit LinearResizeStep(const Site& site)
      : FusedStep(site, {.channels = true, .residual = true}),
        typed_(*site.typed_kernels()),
        sampling_(site),
        to_output_(input_to_output(site)) {
    kernel = message("bilinear {}", is_float_ ? "f32" : "u8");
    operations *= 6;
    line_bytes_ = round_up(4 * (std::ssize(sampling_.columns) * channels_ + kVectorSlack), 64);
    scratch_bytes = 2 * line_bytes_;
    repeat_slopes(std::ssize(sampling_.columns));
  }

  std::optional<Interval> rows_needed(ValueId input, Interval rows) const override {
    return with_residual(input, rows, sampling_.rows_under(rows));
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t width = std::ssize(sampling_.columns), runs = output_pixel_ == channels_ * element_bytes_ ? 1 : width;
    // The two rows of a sample are the same or neighbours, so each has a place by its parity.
    std::array<int64_t, 2> held{-1, -1};
    const auto widened = [&](int64_t y) {
      auto* line = reinterpret_cast<float*>(frame.scratch + y % 2 * line_bytes_);
      if (std::exchange(held[y % 2], y) != y)
        typed_.resize({frame[inputs[0]] + y * sampling_.row_bytes, sampling_.columns.data(), width, channels_, line});
      return line;
    };
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const auto [low, high, weight] = sampling_.row(row);
      typed_.mix_rows({widened(low), widened(high), weight, runs, width * channels_ / runs, to_output_,
                       target(frame, row * width)});
    }
  }

 private:
  const kernels::TypedKernels& typed_;
  int64_t line_bytes_;
  Sampling sampling_;
  kernels::Affine to_output_;
};

class NearestResizeStep : public Step {
 public:
  explicit NearestResizeStep(const Site& site) : sampling_(site) {
    inputs = {site.node.inputs[0]};
    output = site.node.output();
    rows = row_count(site.output().shape());
    kernel = "nearest";
  }

  std::optional<Interval> rows_needed(ValueId /*input*/, Interval rows) const override {
    return sampling_.rows_under(rows);
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t pixel = sampling_.pixel_bytes, line = pixel * std::ssize(sampling_.columns);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::byte* to = frame[output] + row * line;
      const int64_t source = sampling_.row(row).low;
      if (row > rows.begin && source == sampling_.row(row - 1).low) {
        std::memcpy(to, to - line, line);
        continue;
      }
      for (const kernels::Sample& column : sampling_.columns) {
        std::memcpy(std::exchange(to, to + pixel), frame[inputs[0]] + source * sampling_.row_bytes + column.low, pixel);
      }
    }
  }

 private:
  Sampling sampling_;
};

}  // namespace

StepPtr pool_step(const Site& site) {
  if (site.typed_kernels() == nullptr) return nullptr;
  if (const auto* reduce = site.node.op.as<Reduce>()) return reduction_step(site, *reduce);
  const auto* pool = site.node.op.as<Pool>();
  if (pool == nullptr || pool->window.rank() > 2) return nullptr;
  const Plane plane(pool->window.resolved(site.input().shape()), site.input().shape(), site.output().shape());
  if (plane.down.dilation != 1 || plane.across.dilation != 1) return nullptr;
  return std::make_unique<PoolStep>(site, pool->kind == Pool::Average, plane, true);
}

StepPtr resize_step(const Site& site) {
  const auto* resize = site.node.op.as<Resize>();
  if (resize == nullptr) return nullptr;
  if (resize->method == Resize::Linear)
    return site.typed_kernels() != nullptr ? std::make_unique<LinearResizeStep>(site) : nullptr;
  return site.input().encoding() == site.output().encoding() ? std::make_unique<NearestResizeStep>(site) : nullptr;
}

}  // namespace nnferry
