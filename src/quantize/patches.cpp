#include "quantize/patches.h"

#include <algorithm>
#include <array>
#include <random>

namespace nnferry::quant {
namespace {

/// The input pixel under a tap of an output pixel, or -1.
int64_t source_of(const Window& window, bool transposed, const Shape& input, const Shape& result, int64_t pixel,
                  const Shape& tap) {
  int64_t source = 0, stride = 1;
  for (int i = window.rank(); i > 0; --i) {
    const WindowAxis& axis = window.axes[i - 1];
    const int64_t position = pixel % result[i], shifted = position + axis.before - tap[i - 1] * axis.dilation;
    const int64_t at = transposed ? floor_div(shifted, axis.stride) : axis.source(position, tap[i - 1]);
    if (at < 0 || at >= input[i] || (transposed && shifted % axis.stride != 0)) return -1;
    source += at * stride;
    stride *= input[i];
    pixel /= result[i];
  }
  return source + pixel * stride;
}

}  // namespace

Patches::Patches(const Conv& conv, std::span<const Tensor> inputs, std::span<const Shape> results, int64_t most)
    : taps_(product(conv.window.sizes())), channels_(inputs.empty() ? 0 : inputs[0].shape().back()) {
  std::mt19937_64 random;
  const Shape sizes = conv.window.sizes();
  for (size_t sample = 0; sample < inputs.size(); ++sample) {
    const Shape &input = inputs[sample].shape(), &result = results[sample];
    const Window window = conv.resolved_window(input, result);
    const int64_t pixels = element_count(result) / result.back();
    const int64_t wanted = std::min(pixels, ceil_div(most, std::ssize(inputs)));
    for (int64_t k = 0; k < wanted; ++k) {
      // One from each stretch, so that they cover the picture and none comes twice.
      const int64_t first = pixels * k / wanted, end = pixels * (k + 1) / wanted;
      const auto pixel = static_cast<int64_t>(first + random() % (end - first));
      samples_.push_back(sample);
      Shape tap(sizes.size());
      do {
        pixels_.push_back(source_of(window, conv.transposed, input, result, pixel, tap));
      } while (advance(tap, sizes));
    }
  }
}

template <class T>
void Patches::gather(std::span<const Tensor> inputs, const Matrix& into) const {
  // A tile of patches fills a cache line of each row.
  constexpr int64_t kTile = 16;
  const Quantization& grid = inputs[0].quantization();
  const float step = grid.empty() ? 1 : grid.scales[0],
              zero = grid.empty() ? 0 : static_cast<float>(grid.zero_points[0]);
  const std::vector<T> padding(channels_, static_cast<T>(zero));
  std::array<const T*, kTile> sources;
  for (int64_t first = 0; first < count(); first += kTile) {
    const int64_t width = std::min(kTile, count() - first);
    for (int64_t tap = 0; tap < taps_; ++tap) {
      for (int64_t i = 0; i < width; ++i) {
        const int64_t pixel = pixels_[(first + i) * taps_ + tap];
        sources[i] = pixel < 0 ? padding.data() : inputs[samples_[first + i]].values<T>().data() + pixel * channels_;
      }
      for (int64_t c = 0; c < channels_; ++c) {
        float* __restrict row = into[c * taps_ + tap] + first;
        for (int64_t i = 0; i < width; ++i) row[i] = (static_cast<float>(sources[i][c]) - zero) * step;
      }
    }
  }
}

Matrix Patches::of(std::span<const Tensor> inputs) const {
  const Matrix matrix(Tensor(DataType::Float32, {channels_ * taps_, count()}));
  if (count() == 0) return matrix;
  switch (inputs[0].dtype()) {
    case DataType::Int8: gather<int8_t>(inputs, matrix); break;
    case DataType::Int16: gather<int16_t>(inputs, matrix); break;
    default: gather<float>(inputs, matrix);
  }
  return matrix;
}

}  // namespace nnferry::quant
