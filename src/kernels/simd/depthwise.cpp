// Depthwise convolution in float32, as a sliding window: with a row of weights in registers, each input is loaded
// once and added to every output whose window covers it, in up to two rows.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// One input row of a tile, and the weights that take it to output row `top`. The rows below have those before them.
struct Line {
  const std::byte* row;
  int64_t first_column;
  const float* weights;
  Part part;
};

/// A row of taps of a common size and stride, with less padding than that size.
template <int kSize, int kStride>
struct Sliding {
  static constexpr bool kTakesTwoRows = kRegisters == 32 && kSize <= 5;

  template <int kTop, int kBottom, int kPixels>
  HWY_INLINE static void add(Tile<Floats, kPixels, 1>* sums, const DepthwiseRows& d, Line line) {
    constexpr int kColumns = (kPixels - 1) * kStride + kSize;
    const int64_t first = line.first_column, inside = d.input_width - first;
    Floats w[kBottom + 1][kSize];
    NNFERRY_UNROLL for (int y = kTop; y <= kBottom; ++y) {
      NNFERRY_UNROLL for (int k = 0; k < kSize; ++k) w[y][k] =
          hn::Load(kFloat, line.weights + (k - y * kSize) * kLanes);
    }
    const std::byte* at = line.row + first * d.input_pixel;
    NNFERRY_UNROLL for (int column = 0; column < kColumns; ++column, at += d.input_pixel) {
      if ((column < kSize - 1 && column < -first) || (column > kColumns - kSize && column >= inside)) continue;
      const Floats x = line.part.load(as<float>(at));
      asm("" : "+r"(at));  // one pointer that steps, instead of an offset per column, which would spill
      NNFERRY_UNROLL for (int y = kTop; y <= kBottom; ++y) {
        NNFERRY_UNROLL for (int p = 0; p < kPixels; ++p) {
          const int k = column - p * kStride;
          if (k >= 0 && k < kSize) sums[y].at[p][0] = hn::MulAdd(x, w[y][k], sums[y].at[p][0]);
        }
      }
    }
  }
};

struct AnyWindow {
  static constexpr bool kTakesTwoRows = false;

  template <int kTop, int kBottom, int kPixels>
  HWY_INLINE static void add(Tile<Floats, kPixels, 1>* sums, const DepthwiseRows& d, Line line) {
    const int64_t last_column = line.first_column + (kPixels - 1) * d.stride + (d.size - 1) * d.dilation;
    if (line.first_column >= 0 && last_column < d.input_width) {
      const std::byte* at = line.row + line.first_column * d.input_pixel;
      for (int64_t k = 0; k < d.size; ++k, at += d.dilation * d.input_pixel) {
        const Floats w = hn::Load(kFloat, line.weights + k * kLanes);
        sums->each([&](Floats& sum, int p, int /*v*/) NNFERRY_INLINE_LAMBDA {
          sum = hn::MulAdd(line.part.load(as<float>(at + p * d.stride * d.input_pixel)), w, sum);
        });
      }
      return;
    }
    for (int64_t k = 0; k < d.size; ++k) {
      const Floats w = hn::Load(kFloat, line.weights + k * kLanes);
      int64_t column = line.first_column + k * d.dilation;
      const std::byte* at = line.row + column * d.input_pixel;
      sums->each([&](Floats& sum, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA {
        if (static_cast<uint64_t>(column) < static_cast<uint64_t>(d.input_width))
          sum = hn::MulAdd(line.part.load(as<float>(at)), w, sum);
        column += d.stride;
        at += d.stride * d.input_pixel;
      });
    }
  }
};

HWY_INLINE Target second_row(const DepthwiseRows& d) {
  Target target = d.target;
  target.output += d.output_row;
  if (target.residual != nullptr) target.residual += d.residual_row;
  return target;
}

/// The last tile overlaps the one before it.
template <class Window, int kRows, int kPixels>
HWY_NOINLINE void tiles(const DepthwiseRows& rows) {
  const DepthwiseRows d = rows;
  for (int64_t next = 0; next < d.output_width; next += kPixels) {
    const int64_t x = least(next, d.output_width - kPixels);
    for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
      Tile<Floats, kPixels, 1> sums[kRows];
      NNFERRY_UNROLL for (auto& row : sums) {
        row.each([&](Floats& sum, int /*p*/, int /*v*/)
                     NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kFloat, d.bias + channel); });
      }
      int64_t y = d.first_line;
      Line line{d.input + y * d.input_row + channel * sizeof(float), x * d.stride - d.before,
                d.weights + (channel * d.height + y * kLanes) * d.size, Part(d.channels - channel)};
      const auto add = [&]<int kTop, int kBottom>() NNFERRY_INLINE_LAMBDA {
        Window::template add<kTop, kBottom>(sums, d, line);
        ++y;
        line.row += d.input_row;
        line.weights += d.size * kLanes;
      };
      if (kRows == 2 && y == 0 && y < d.end_line) add.template operator()<0, 0>();
      while (y < least(d.end_line, d.height)) add.template operator()<0, kRows - 1>();
      if (kRows == 2 && y < d.end_line) add.template operator()<kRows - 1, kRows - 1>();
      finish_floats(sums[0], d.target, {x, channel, line.part});
      if constexpr (kRows == 2) finish_floats(sums[1], second_row(d), {x, channel, line.part});
    }
  }
}

template <class Window, int kRows>
void in_tiles(const DepthwiseRows& d) {
  const int64_t width = d.output_width;
  if (width < 4) return tiles<Window, kRows, 1>(d);
  if (width < 7 || width == 12) return tiles<Window, kRows, 4>(d);
  (width + 6) / 7 * 7 < (width + 7) / 8 * 8 ? tiles<Window, kRows, 7>(d) : tiles<Window, kRows, 8>(d);
}

template <class Window>
void run(const DepthwiseRows& d) {
  if (d.rows == 1) return in_tiles<Window, 1>(d);
  if constexpr (Window::kTakesTwoRows) return in_tiles<Window, 2>(d);
  DepthwiseRows one = d;
  one.end_line = least(d.end_line, d.height);
  in_tiles<Window, 1>(one);
  one.input += d.input_row;
  one.first_line = most(d.first_line - 1, 0);
  one.end_line = d.end_line - 1;
  one.target = second_row(d);
  in_tiles<Window, 1>(one);
}

}  // namespace

void depthwise(const DepthwiseRows& d) {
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
