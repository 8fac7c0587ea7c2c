// Strided copies and transposition.
#include "kernels/simd/entries.h"
#include "kernels/simd/vectors.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Runs of between kBytes and twice that, as two moves that overlap.
template <int kBytes>
void copy_short(const Rectangle r) {
  if constexpr (kBytes > 1) {
    if (r.bytes < kBytes) return copy_short<kBytes / 2>(r);
  }
  const std::byte* from = r.from;
  std::byte* to = r.to;
  const int64_t second = r.bytes - kBytes;
  for (int64_t row = 0; row < r.rows; ++row, from += r.from_row, to += r.to_row) {
    __builtin_memcpy(to, from, kBytes);
    if (second > 0) __builtin_memcpy(to + second, from + second, kBytes);
  }
}

/// The rows are few, and the columns that they become adjoin: the channels of a picture.
template <int kRows>
void interleave(const Rectangle r) {
  const int64_t columns = r.bytes / 4;
  for (int64_t next = 0; next < columns; next += kLanes) {
    const int64_t i = least(next, columns - kLanes);
    const auto row = [&](int y) { return hn::LoadU(kFloat, as<float>(r.from + y * r.from_row) + i); };
    float* to = as<float>(r.to) + i * kRows;
    if constexpr (kRows == 2) hn::StoreInterleaved2(row(0), row(1), kFloat, to);
    if constexpr (kRows == 3) hn::StoreInterleaved3(row(0), row(1), row(2), kFloat, to);
    if constexpr (kRows == 4) hn::StoreInterleaved4(row(0), row(1), row(2), row(3), kFloat, to);
  }
}

template <int kColumns>
void deinterleave(const Rectangle r) {
  for (int64_t next = 0; next < r.rows; next += kLanes) {
    const int64_t i = least(next, r.rows - kLanes);
    const float* from = as<float>(r.from) + i * kColumns;
    Floats x[4];
    if constexpr (kColumns == 2) hn::LoadInterleaved2(kFloat, from, x[0], x[1]);
    if constexpr (kColumns == 3) hn::LoadInterleaved3(kFloat, from, x[0], x[1], x[2]);
    if constexpr (kColumns == 4) hn::LoadInterleaved4(kFloat, from, x[0], x[1], x[2], x[3]);
    NNFERRY_UNROLL for (int k = 0; k < kColumns; ++k) hn::StoreU(x[k], kFloat, as<float>(r.to + k * r.to_row) + i);
  }
}

/// Up to kLanes rows and columns. Dealing even and odd elements apart, once per bit of a column's index, transposes.
HWY_INLINE void transpose_square(const std::byte* from, int64_t from_row, std::byte* to, int64_t to_row, int64_t rows,
                                 int64_t columns) {
  Floats x[kLanes], dealt[kLanes];
  NNFERRY_UNROLL for (int i = 0; i < kLanes; ++i) x[i] =
      i < rows ? Part(columns).load(as<float>(from + i * from_row)) : hn::Zero(kFloat);
  NNFERRY_UNROLL for (int bit = 1; bit < kLanes; bit *= 2) {
    NNFERRY_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(kFloat, x[2 * i + 1], x[2 * i]);
      dealt[i + kLanes / 2] = hn::ConcatOdd(kFloat, x[2 * i + 1], x[2 * i]);
    }
    NNFERRY_UNROLL for (int i = 0; i < kLanes; ++i) x[i] = dealt[i];
  }
  NNFERRY_UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i < columns) Part(rows).store(x[i], as<float>(to + i * to_row));
  }
}

}  // namespace

void copy(const Rectangle& rectangle) {
  const Rectangle r = rectangle;
  if (r.bytes < kVectorBytes) return r.bytes > 0 ? copy_short<kVectorBytes / 2>(r) : void();
  for (int64_t row = 0; row < r.rows; ++row) {
    const uint8_t* from = as<uint8_t>(r.from + row * r.from_row);
    uint8_t* to = as<uint8_t>(r.to + row * r.to_row);
    const int64_t last = r.bytes - kVectorBytes;
    for (int64_t i = 0; i < last; i += kVectorBytes) hn::StoreU(hn::LoadU(kByte, from + i), kByte, to + i);
    hn::StoreU(hn::LoadU(kByte, from + last), kByte, to + last);
  }
}

void transpose(const Rectangle& rectangle) {
  const Rectangle r = rectangle;
  const int64_t columns = r.bytes / 4;
  if (r.to_row == 4 * r.rows && columns >= kLanes && r.rows >= 2 && r.rows <= 4)
    return r.rows == 2 ? interleave<2>(r) : r.rows == 3 ? interleave<3>(r) : interleave<4>(r);
  if (r.from_row == r.bytes && r.rows >= kLanes && columns >= 2 && columns <= 4)
    return columns == 2 ? deinterleave<2>(r) : columns == 3 ? deinterleave<3>(r) : deinterleave<4>(r);
  // In bands of rows, whose lines stay in the cache until all of their columns are done.
  constexpr int64_t kBand = 128;
  for (int64_t band = 0; band < r.rows; band += kBand) {
    for (int64_t x = 0; x < columns; x += kLanes) {
      for (int64_t y = band; y < least(band + kBand, r.rows); y += kLanes)
        transpose_square(r.from + y * r.from_row + 4 * x, r.from_row, r.to + x * r.to_row + 4 * y, r.to_row, r.rows - y,
                         columns - x);
    }
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
