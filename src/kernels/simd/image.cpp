// Pooling and bilinear resizing.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Long sums go in runs of this length, so that rounding errors grow with the number of runs and not of elements.
constexpr int64_t kRun = 256;

template <class T, int kVectors>
HWY_INLINE Floats load_channels(const std::byte* pixel, const Spot& spot, int v) {
  return load_floats(part_of<kVectors>(spot, v), as<T>(pixel) + spot.channel + v * kLanes);
}

template <class T, bool kAverage, int kVectors>
HWY_INLINE void pool_window(const PoolRow& p, int64_t begin, int64_t end, const Spot spot) {
  Tile<Floats, 1, kVectors> total, run;
  total.each([&](Floats& x, int /*p*/, int /*v*/)
                 NNFERRY_INLINE_LAMBDA { x = splat(kAverage ? 0 : -__builtin_inff()); });
  for (int64_t r = 0; r < p.rows; ++r) {
    for (int64_t first = begin; first < end; first += kRun) {
      run.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = hn::Zero(kFloat); });
      for (int64_t column = first; column < least(first + kRun, end); ++column) {
        const std::byte* pixel = p.first_row + r * p.input_row + column * p.input_pixel;
        (kAverage ? run : total).each([&](Floats& x, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
          const Floats value = load_channels<T, kVectors>(pixel, spot, v);
          x = kAverage ? hn::Add(x, value) : sizeof(T) == 1 ? hn::Max(x, value) : maximum(value, x);
        });
      }
      if constexpr (kAverage)
        total.each([&](Floats& x, int /*p*/, int v) NNFERRY_INLINE_LAMBDA { x = hn::Add(x, run.at[0][v]); });
    }
  }
  if constexpr (kAverage) {
    const Floats count = splat(static_cast<float>(p.rows * (end - begin)));
    total.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = hn::Div(x, count); });
  }
  finish<T>(total, p.input, p.target, spot);
}

template <class T, bool kAverage>
void pool_row(const PoolRow p) {
  for (int64_t x = 0; x < p.output_width; ++x) {
    const int64_t first = x * p.stride - p.before;
    each_block(p.channels, [&]<int kVectors>(int64_t channel, Part last) NNFERRY_INLINE_LAMBDA {
      pool_window<T, kAverage, kVectors>(p, most(first, 0), least(first + p.size, p.input_width), {x, channel, last});
    });
  }
}

HWY_INLINE Floats mix(Floats low, Floats high, float weight) {
  return hn::MulAdd(hn::Sub(high, low), splat(weight), low);
}

}  // namespace

template <class T>
void pool(const PoolRow& p) {
  p.average ? pool_row<T, true>(p) : pool_row<T, false>(p);
}

template <class T>
void resize(const ResizeRow& row) {
  const ResizeRow r = row;
  for (int64_t x = 0; x < r.width; ++x) {
    const Sample column = r.columns[x];
    each_block(r.channels, [&]<int kVectors>(int64_t channel, Part last) NNFERRY_INLINE_LAMBDA {
      const Spot spot{x, channel, last};
      Tile<Floats, 1, kVectors> tile;
      tile.each([&](Floats& y, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
        const auto across = [&](const std::byte* line) NNFERRY_INLINE_LAMBDA {
          return mix(load_channels<T, kVectors>(line + column.low, spot, v),
                     load_channels<T, kVectors>(line + column.high, spot, v), column.weight);
        };
        y = mix(across(r.top), across(r.bottom), r.weight);
      });
      finish<T>(tile, r.input, r.target, spot);
    });
  }
}

template void pool<float>(const PoolRow&);
template void pool<uint8_t>(const PoolRow&);
template void resize<float>(const ResizeRow&);
template void resize<uint8_t>(const ResizeRow&);

}  // namespace nnferry::kernels::NNFERRY_ISA
