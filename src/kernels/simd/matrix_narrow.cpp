// Float products with too few columns to fill their vectors: each column has several lanes, which share out the depth.
#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// With kAdjoining, the pixels of a tile are one stretch of the output, and so fill vectors together.
template <int kFold, int kRows, int kVectors, bool kAdjoining>
HWY_NOINLINE void tiles(const MatrixProduct& m, Cursor cursor, int64_t count) {
  const float* bias = static_cast<const float*>(m.channels.bias) + m.first_channel;
  const auto finish = [&](auto columns, int64_t pixel, int64_t size) NNFERRY_INLINE_LAMBDA {
    columns.each([&](Floats& sum, int /*r*/, int v)
                     NNFERRY_INLINE_LAMBDA { sum = hn::Add(sum, hn::LoadU(kFloat, bias + v * kLanes)); });
    finish_floats(columns, m.target, {pixel, m.first_channel, Part(((size - 1) & (kLanes - 1)) + 1)});
  };
  for (; count > 0; --count) {
    const int64_t pixel = cursor.index;
    Tile<Floats, kRows, kVectors> sums;
    sums.each([](Floats& sum, int /*r*/, int /*v*/) NNFERRY_INLINE_LAMBDA { sum = hn::Zero(kFloat); });
    Matrix<float, kFold>::accumulate(sums, m, cursor, 0);
    if constexpr (kAdjoining) {
      Tile<Floats, 1, kRows * kVectors> all;
      sums.each([&](Floats& sum, int r, int v) NNFERRY_INLINE_LAMBDA { all.at[0][r * kVectors + v] = sum; });
      finish(unfold<kFold>(all), pixel, kRows * kVectors * kLanes / kFold);
    } else {
      finish(unfold<kFold>(sums), pixel, m.columns);
    }
  }
}

template <int kFold, int kVectors>
void multiply(const MatrixProduct& m) {
  if constexpr (kVectors > 1) {
    if (m.columns * kFold <= (kVectors - 1) * kLanes) return multiply<kFold, kVectors - 1>(m);
  }
  constexpr int kRows = Matrix<float>::rows_for(kVectors);
  constexpr int64_t kPixelBytes = kVectors * kVectorBytes / kFold;
  const bool adjoining = 4 * m.columns == kPixelBytes && m.target.output_pixel == kPixelBytes &&
                         (m.target.residual == nullptr || m.target.residual_pixel == kPixelBytes);
  const auto full = adjoining ? tiles<kFold, kRows, kVectors, true> : tiles<kFold, kRows, kVectors, false>;
  const int64_t count = m.patches.count, rest = count % kRows;
  if (count >= kRows) full(m, Cursor(m.patches), count / kRows);
  // The last tile overlaps the one before it, unless single pixels are less work.
  if (count > kRows && rest > 2) return full(m, {m.patches, count - kRows}, 1);
  if (rest > 0) tiles<kFold, 1, kVectors, false>(m, {m.patches, count - rest}, rest);
}

}  // namespace

void multiply_narrow(const MatrixProduct& m) {
  if (m.fold == 2) return multiply<2, 3>(m);
  if (m.fold == 4) return multiply<4, 3>(m);
  if constexpr (kLanes >= 8) m.fold == 8 ? multiply<HWY_MIN(8, kLanes), 1>(m) : multiply<kLanes, 1>(m);
}

}  // namespace nnferry::kernels::NNFERRY_ISA
