// Products and transpositions of matrices that nothing has packed.
#include "kernels/simd/entries.h"
#include "kernels/simd/lines.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Rows past the last repeat it, and are not stored. Only a tile of one vector may be partial.
template <int kRows, int kVectors, bool kPartial>
HWY_INLINE void tile(const StridedProduct& p, int64_t row, int64_t column) {
  const Part part(kPartial ? p.columns - column : kLanes);
  const float* left[kRows];
  Floats sums[kRows][kVectors];
  NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
    left[r] = p.left + least(row + r, p.rows - 1) * p.left_row;
    NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kFloat);
  }
  const float* right = p.right + column;
  const int64_t left_step = p.left_step, right_row = p.right_row;
  int64_t k = 0, steps = p.depth;
  do {
    Floats w[kVectors];
    NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) w[v] = part.load(right + v * kLanes);
    NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
      const Floats a = splat(left[r][k]);
      NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(a, w[v], sums[r][v]);
    }
    k += left_step;
    right += right_row;
  } while (--steps > 0);

  const Floats scale = splat(p.scale);
  Floats bias[kVectors];
  NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
    bias[v] = p.bias != nullptr ? part.load(p.bias + column + v * kLanes) : hn::Zero(kFloat);
  }
  float* const out = p.out + row * p.out_row + column;
  const int64_t out_row = p.out_row, rows = p.rows - row;
  NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
    if (r >= rows) break;
    NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
      part.store(hn::MulAdd(sums[r][v], scale, bias[v]), out + r * out_row + v * kLanes);
    }
  }
}

template <int kVectors, bool kPartial = false>
HWY_NOINLINE void panel(const StridedProduct& p, int64_t column) {
  constexpr int kRows = HWY_MIN(8, (kRegisters - kVectors - 2) / kVectors), kFew = kRows / 2;
  int64_t row = 0;
  for (; p.rows - row > kFew; row += kRows) tile<kRows, kVectors, kPartial>(p, row, column);
  if (p.rows - row > 1) return tile<kFew, kVectors, kPartial>(p, row, column);
  if (p.rows - row == 1) tile<1, kVectors, kPartial>(p, row, column);
}

}  // namespace

void multiply_strided(const StridedProduct& p) {
  int64_t column = 0;
  for (; column + kPanelVectors * kLanes <= p.columns; column += kPanelVectors * kLanes)
    panel<kPanelVectors>(p, column);
  if constexpr (kPanelVectors > 2) {
    if (p.columns - column >= 2 * kLanes) {
      panel<2>(p, column);
      column += 2 * kLanes;
    }
  }
  for (; column + kLanes <= p.columns; column += kLanes) panel<1>(p, column);
  if (column < p.columns) panel<1, true>(p, column);
}

void transpose_floats(const Transposition& t) {
  transpose({reinterpret_cast<const std::byte*>(t.from), 4 * t.from_row, reinterpret_cast<std::byte*>(t.to),
             4 * t.to_row, t.rows, 4 * t.columns});
}

}  // namespace nnferry::kernels::NNFERRY_ISA
