// Depthwise convolution in float32, as a sliding window: with a row of weights in registers, each input is loaded
// once and added to every output whose window covers it.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <int kPixels>
using Sums = Tile<Floats, kPixels, 1>;

/// A row of taps of a common size and stride, with less padding than that size.
template <int kSize, int kStride>
struct Sliding {
  template <int kPixels>
  HWY_INLINE static void add(Sums<kPixels>& sums, const DepthwiseRow& d, const std::byte* row, int64_t first,
                             const float* weights, Part part) {
    constexpr int kColumns = (kPixels - 1) * kStride + kSize;
    const int64_t pixel = d.channels * static_cast<int64_t>(sizeof(float)), inside = d.input_width - first;
    Floats w[kSize];
    NNFERRY_UNROLL for (int k = 0; k < kSize; ++k) w[k] = hn::Load(kFloat, weights + k * kLanes);
    row += first * pixel;
    NNFERRY_UNROLL for (int column = 0; column < kColumns; ++column, row += pixel) {
      if ((column < kSize - 1 && column < -first) || (column > kColumns - kSize && column >= inside)) continue;
      Floats x = part.load(as<float>(row));
      asm("" : "+r"(row));  // one pointer that steps, instead of an offset per column, which would spill
      NNFERRY_UNROLL for (int p = 0; p < kPixels; ++p) {
        const int k = column - p * kStride;
        if (k >= 0 && k < kSize) sums.at[p][0] = hn::MulAdd(x, w[k], sums.at[p][0]);
      }
    }
  }
};

struct AnyWindow {
  template <int kPixels>
  HWY_INLINE static void add(Sums<kPixels>& sums, const DepthwiseRow& d, const std::byte* row, int64_t first,
                             const float* weights, Part part) {
    for (int64_t k = 0; k < d.size; ++k) {
      const Floats w = hn::Load(kFloat, weights + k * kLanes);
      int64_t column = first + k * d.dilation;
      const float* at = as<float>(row) + column * d.channels;
      sums.each([&](Floats& sum, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA {
        if (static_cast<uint64_t>(column) < static_cast<uint64_t>(d.input_width))
          sum = hn::MulAdd(part.load(at), w, sum);
        column += d.stride;
        at += d.stride * d.channels;
      });
    }
  }
};

/// The last tile overlaps the one before it.
template <class Window, int kPixels>
HWY_NOINLINE void tiles(const DepthwiseRow& row) {
  const DepthwiseRow d = row;
  for (int64_t next = 0; next < d.output_width; next += kPixels) {
    const int64_t x = least(next, d.output_width - kPixels), first = x * d.stride - d.before;
    for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
      const Part part(d.channels - channel);
      Sums<kPixels> sums;
      sums.each([&](Floats& sum, int /*p*/, int /*v*/)
                    NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kFloat, d.bias + channel); });
      const float* weights = d.weights + channel * d.tap_count;
      const std::byte* input = d.input + channel * sizeof(float);
      for (int64_t r = 0; r < d.rows; ++r, input += d.input_row, weights += d.size * kLanes) {
        Window::add(sums, d, input, first, weights, part);
      }
      finish_floats(sums, d.target, {x, channel, part});
    }
  }
}

template <class Window>
void run(const DepthwiseRow& d) {
  const int64_t width = d.output_width;
  if (width < 4) return tiles<Window, 1>(d);
  if (width < 7) return tiles<Window, 4>(d);
  (width + 6) / 7 * 7 < (width + 7) / 8 * 8 ? tiles<Window, 7>(d) : tiles<Window, 8>(d);
}

}  // namespace

void depthwise(const DepthwiseRow& d) {
  const int64_t after = (d.output_width - 1) * d.stride + d.size - d.before - d.input_width;
  if (d.dilation == 1 && most(d.before, after) < d.size) {
    if (d.size == 3 && d.stride == 1) return run<Sliding<3, 1>>(d);
    if (d.size == 3 && d.stride == 2) return run<Sliding<3, 2>>(d);
    if (d.size == 5 && d.stride == 1) return run<Sliding<5, 1>>(d);
    if (d.size == 5 && d.stride == 2) return run<Sliding<5, 2>>(d);
    if (d.size == 7 && d.stride == 1) return run<Sliding<7, 1>>(d);
  }
  run<AnyWindow>(d);
}

}  // namespace nnferry::kernels::NNFERRY_ISA
