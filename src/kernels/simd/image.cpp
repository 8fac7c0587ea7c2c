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

/// The maxima of kPixels windows that lie within the row.
template <class T, int kPixels>
HWY_INLINE void maxima(const PoolRow& p, const Spot spot) {
  Tile<Floats, kPixels, 1> tile;
  tile.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = splat(-__builtin_inff()); });
  const int64_t step = p.stride * p.input_pixel;
  const std::byte* row = p.first_row + spot.pixel * step - p.before * p.input_pixel;
  for (int64_t r = 0; r < p.rows; ++r, row += p.input_row) {
    for (int64_t column = 0; column < p.size; ++column) {
      tile.each([&](Floats& x, int i, int /*v*/) NNFERRY_INLINE_LAMBDA {
        const Floats value = load_channels<T, 1>(row + column * p.input_pixel + i * step, spot, 0);
        x = sizeof(T) == 1 ? hn::Max(x, value) : maximum(value, x);
      });
    }
  }
  finish<T>(tile, p.input, p.target, spot);
}

template <class T, bool kAverage>
void pool_row(const PoolRow p) {
  constexpr int kPixels = 8;
  for (int64_t x = 0; x < p.output_width; ++x) {
    const int64_t first = x * p.stride - p.before;
    if (!kAverage && first >= 0 && x + kPixels <= p.output_width &&
        first + (kPixels - 1) * p.stride + p.size <= p.input_width) {
      for (int64_t channel = 0; channel < p.channels; channel += kLanes)
        maxima<T, kPixels>(p, {x, channel, Part(p.channels - channel)});
      x += kPixels - 1;
      continue;
    }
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
  float* to = r.output;
  for (const Sample* column = r.columns; column < r.columns + r.width; ++column, to += r.channels) {
    const T *low = as<T>(r.input + column->low), *high = as<T>(r.input + column->high);
    for (int64_t c = 0; c < r.channels; c += kLanes) {
      const Part part(r.channels - c);
      hn::StoreU(mix(load_floats(part, low + c), load_floats(part, high + c), column->weight), kFloat, to + c);
    }
  }
}

template <class T>
void mix_rows(const MixRows& rows) {
  const MixRows m = rows;
  for (int64_t run = 0; run < m.runs; ++run) {
    each_block(m.size, [&]<int kVectors>(int64_t first, Part last) NNFERRY_INLINE_LAMBDA {
      Tile<Floats, 1, kVectors> tile;
      tile.each([&](Floats& y, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
        const int64_t at = run * m.size + first + v * kLanes;
        y = mix(hn::LoadU(kFloat, m.top + at), hn::LoadU(kFloat, m.bottom + at), m.weight);
      });
      finish<T>(tile, m.input, m.target, {run, first, last});
    });
  }
}

template void mix_rows<float>(const MixRows&);
template void mix_rows<uint8_t>(const MixRows&);
template void pool<float>(const PoolRow&);
template void pool<uint8_t>(const PoolRow&);
template void resize<float>(const ResizeRow&);
template void resize<uint8_t>(const ResizeRow&);

}  // namespace nnferry::kernels::NNFERRY_ISA
