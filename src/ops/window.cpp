#include "ops/window.h"

#include <algorithm>

#include "nnferry/cancel.h"

namespace nnferry {

WindowAxis WindowAxis::padded_same(int64_t input) const {
  const int64_t total = std::max<int64_t>(0, (ceil_div(input, stride) - 1) * stride + span() - input);
  return {size, stride, dilation, total / 2, total - total / 2};
}

Shape Window::sizes() const {
  Shape result;
  for (const WindowAxis& axis : axes) result.push_back(axis.size);
  return result;
}

bool Window::has_explicit_padding() const {
  return std::ranges::any_of(axes, [](const WindowAxis& axis) { return axis.before != 0 || axis.after != 0; });
}

void Window::validate() const {
  constexpr int64_t kLimit = 1 << 24;
  for (const WindowAxis& axis : axes) {
    const auto [least, most] = std::minmax({axis.size, axis.stride, axis.dilation, axis.before + 1, axis.after + 1});
    require(least >= 1 && most <= kLimit && axis.span() <= kLimit,
            "a window of size {}, stride {}, dilation {} and padding {}+{} is out of range", axis.size, axis.stride,
            axis.dilation, axis.before, axis.after);
  }
}

Dims Window::slide(const Dims& input) const {
  validate();
  require(axes.empty() ? !input.empty() : input.size() == axes.size() + 2, "its input has rank {}, not {}",
          input.size(), axes.size() + 2);
  Dims output = input;
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = output[i + 1];
    if (!size.known()) {
      const bool kept = axes[i].stride == 1 && (same || axes[i].before + axes[i].after == axes[i].span() - 1);
      if (!kept) size = Dim::open();
      continue;
    }
    const WindowAxis axis = same ? axes[i].padded_same(size.value()) : axes[i];
    const int64_t count = floor_div(size.value() + axis.before + axis.after - axis.span(), axis.stride) + 1;
    require(count >= 0, "a window of {} does not fit in the input {}; feed a larger one", axis.span(), input);
    size = count;
  }
  return output;
}

Window Window::resolved(const Shape& input) const {
  Window result{axes, false};
  for (size_t i = 0; same && i < axes.size(); ++i) result.axes[i] = axes[i].padded_same(input[i + 1]);
  return result;
}

TapWalker::TapWalker(Window window, const Shape& input, const Shape& output, bool transposed)
    : window_(std::move(window)),
      input_(input.begin(), input.end() - 1),
      output_(output.begin(), output.end() - 1),
      at_(output_.size()),
      transposed_(transposed) {}

const std::vector<TapWalker::Tap>& TapWalker::next() {
  CancelWatch::poll();
  const size_t leading = at_.size() - window_.axes.size();
  int64_t batch = 0;
  for (size_t i = 0; i < leading; ++i) batch = batch * input_[i] + at_[i];
  taps_ = {{0, batch}};
  for (size_t i = leading; i < at_.size(); ++i) {
    const WindowAxis& axis = window_.axes[i - leading];
    for (const Tap& outer : std::exchange(taps_, {})) {
      for (int64_t tap = 0; tap < axis.size; ++tap) {
        const int64_t spread = at_[i] + axis.before - tap * axis.dilation;
        const int64_t source = transposed_ ? spread / axis.stride : axis.source(at_[i], tap);
        if (source < 0 || source >= input_[i] || (transposed_ && spread % axis.stride != 0)) continue;
        taps_.push_back({outer.index * axis.size + tap, outer.pixel * input_[i] + source});
      }
    }
  }
  advance(at_, output_);
  return taps_;
}

}  // namespace nnferry
