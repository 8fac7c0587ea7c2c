// The one matrix kernel: 1x1 and KxK convolutions, transposed ones and dense layers, in every type.
#pragma once

#include <type_traits>

#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {

/// How a lane of sums takes in four bytes of a patch and of the weights.
struct FloatDot {
  using Operand = Floats;
  static constexpr int kOperandRegisters = 1, kSpareRegisters = 1;

  static Operand weights(Floats packed) { return packed; }
  static Operand activations(Floats packed) { return packed; }
  HWY_INLINE static void add(Floats& sum, Operand a, Operand w) { sum = hn::MulAdd(a, w, sum); }
};

/// The next pixel of some patches.
struct Cursor {
  explicit Cursor(const Patches& patches) : at(patches.origin), left_in_row(patches.width) {}
  Cursor(const Patches& patches, int64_t pixel)
      : at(patches.origin + pixel / patches.width * patches.row + pixel % patches.width * patches.pixel),
        index(pixel),
        left_in_row(patches.width - pixel % patches.width) {}

  HWY_INLINE const std::byte* take(const Patches& patches) {
    const std::byte* taken = at;
    ++index;
    at += patches.pixel;
    if (HWY_UNLIKELY(--left_in_row == 0)) {
      at += patches.row - patches.width * patches.pixel;
      left_in_row = patches.width;
    }
    return taken;
  }

  const std::byte* at;
  int64_t index = 0, left_in_row;
};

template <class T, int kFold = 1, class Dot = std::conditional_t<sizeof(T) == 1, ByteDot, FloatDot>>
struct Matrix {
  // Unsigned shorts are bfloat16, and signed ones widened bytes.
  static constexpr bool kIsWidened = hwy::IsSame<T, int16_t>(), kIsInteger = sizeof(T) == 1 || kIsWidened;
  using Lane = std::conditional_t<kIsInteger, int32_t, float>;
  static constexpr int kWeightBytes = kIsWidened ? kVectorBytes / 2 : kVectorBytes;
  static constexpr hn::ScalableTag<Lane> kTag{};
  template <int kRows, int kVectors>
  using Sums = Tile<hn::Vec<decltype(kTag)>, kRows, kVectors>;

  static constexpr int kMaxVectors = kRegisters == 32 ? 4 : kIsWidened ? 2 : 4 - Dot::kOperandRegisters;
  /// Of a patch, per turn of the inner loop.
  static constexpr int kStepBytes = 4 * kFold;
  /// As many as the vector registers hold. Past 8, the general registers run out of row pointers.
  static constexpr int rows_for(int vectors) {
    return HWY_MIN(kTilePixels, (kRegisters - vectors * Dot::kOperandRegisters - Dot::kSpareRegisters) / vectors);
  }

  static int64_t steps(const Patches& patches) {
    return (patches.depth * static_cast<int64_t>(sizeof(T)) + kStepBytes - 1) / kStepBytes;
  }

  HWY_INLINE static auto broadcast(const std::byte* at) {
    if constexpr (kFold == kLanes) {
      return hn::LoadU(kTag, as<Lane>(at));
#if NNFERRY_AVX512
    } else if constexpr (kFold == 8) {
      return Floats{_mm512_maskz_broadcast_f32x8(0xffff, _mm256_loadu_ps(as<float>(at)))};
#endif
    } else if constexpr (kFold == 4) {
      return hn::LoadDup128(kTag, as<Lane>(at));
    } else {
      std::conditional_t<kFold == 2, double, Lane> bits;
      __builtin_memcpy(&bits, at, sizeof bits);
      return hn::BitCast(kTag, hn::Set(hn::ScalableTag<decltype(bits)>(), bits));
    }
  }

  /// Adds the products of the next kRows pixels, and prefetches the weights that lie `ahead`.
  template <int kRows, int kVectors>
  HWY_INLINE static void accumulate(Sums<kRows, kVectors>& sums, const MatrixProduct& m, Cursor& cursor,
                                    int64_t ahead) {
    const Patches& patches = m.patches;
    const std::byte* rows[kRows];
    if (HWY_LIKELY(cursor.left_in_row > kRows)) {
      NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = cursor.at + r * patches.pixel;
      cursor.at += kRows * patches.pixel;
      cursor.index += kRows;
      cursor.left_in_row -= kRows;
    } else {
      NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = cursor.take(patches);
    }
    const std::byte* weights = m.weights;
    const auto step = [&](int64_t k, auto prepare) NNFERRY_INLINE_LAMBDA {
      typename Dot::Operand w[kVectors];
      NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
        if constexpr (kIsWidened) {
          w[v] = Dot::weights(as<int8_t>(weights + v * kWeightBytes));
        } else {
          w[v] = Dot::weights(hn::Load(kTag, as<Lane>(weights + v * kWeightBytes)));
        }
      }
      if constexpr (kVectors > 1 && kFold == 1) __builtin_prefetch(weights + ahead, 0, 2);
      weights += kVectors * kWeightBytes;
      NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
        const auto a = Dot::activations(prepare(broadcast(rows[r] + k)));
        NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) Dot::add(sums.at[r][v], a, w[v]);
      }
    };
    const int64_t rest = kFold > 1 ? patches.depth & (kFold - 1) : 0;
    const int64_t bytes = (steps(patches) - (rest > 0 ? 1 : 0)) * kStepBytes;
    const int64_t *tap = patches.taps, *last_tap = tap + patches.tap_count;
    do {
      int64_t k = *tap;
      const int64_t end = k + bytes;
      if (kFold == 1 || bytes > 0) {
        do step(k, [](auto a) NNFERRY_INLINE_LAMBDA { return a; });
        while ((k += kStepBytes) != end);
      }
      if constexpr (kFold > 1) {
        // What lies past the depth has weights of zero, but may be infinite.
        const auto inside =
            hn::Lt(hn::And(hn::Iota(kInt, 0), hn::Set(kInt, kFold - 1)), hn::Set(kInt, static_cast<int>(rest)));
        if (rest > 0)
          step(k,
               [&](Floats a) NNFERRY_INLINE_LAMBDA { return hn::IfThenElseZero(hn::RebindMask(kFloat, inside), a); });
      }
    } while (++tap != last_tap);
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void tile(const MatrixProduct& m, Cursor& cursor, int64_t ahead) {
    const int64_t pixel = cursor.index;
    Sums<kRows, kVectors> sums;
    const Lane* bias = static_cast<const Lane*>(m.channels.bias) + m.first_channel;
    sums.each([&](auto& sum, int /*r*/, int v) NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kTag, bias + v * kLanes); });
    accumulate(sums, m, cursor, ahead);
    const Spot spot{pixel, m.first_channel, Part(m.columns - (kVectors - 1) * kLanes)};
    if constexpr (!kIsInteger) {
      finish_floats(sums, m.target, spot);
    } else {
      if (m.pixel_bias != nullptr) {
        sums.each([&](Ints& sum, int r, int /*v*/)
                      NNFERRY_INLINE_LAMBDA { sum = hn::Add(sum, hn::Set(kInt, m.pixel_bias[spot.pixel + r])); });
      }
      finish_sums(sums, m.channels.scales, m.target, spot);
    }
  }

  /// `count` tiles of kRows pixels. The first tiles of a panel each prefetch a share of the panel behind it.
  template <int kRows, int kVectors>
  HWY_NOINLINE static void tiles(const MatrixProduct& m, Cursor& position, int64_t count, int64_t done) {
    const int64_t panel = m.patches.tap_count * steps(m.patches) * kVectors * kWeightBytes;
    Cursor cursor = position;
    for (int64_t i = done; i < done + count; ++i) {
      tile<kRows, kVectors>(m, cursor, i < kVectors ? panel + i * kWeightBytes : 0);
    }
    position = cursor;
  }

  template <int kRows, int kVectors>
  static void tiles_of(int64_t rows, const MatrixProduct& m, Cursor& cursor, int64_t count, int64_t done) {
    if (rows == kRows) return tiles<kRows, kVectors>(m, cursor, count, done);
    if constexpr (kRows > 1) tiles_of<kRows - 1, kVectors>(rows, m, cursor, count, done);
  }

  /// Full tiles, and a remainder spread over the last few: a tile of one or two rows would wait for its own sums.
  template <int kVectors = kMaxVectors>
  static void multiply(const MatrixProduct& m) {
    if constexpr (kVectors > 1) {
      if (m.columns <= (kVectors - 1) * kLanes) return multiply<kVectors - 1>(m);
    }
    constexpr int kRows = rows_for(kVectors);
    const int64_t count = (m.patches.count + kRows - 1) / kRows;
    const int64_t rows = (m.patches.count + count - 1) / count, shorter = count * rows - m.patches.count;
    Cursor cursor(m.patches);
    tiles_of<kRows, kVectors>(rows, m, cursor, count - shorter, 0);
    if (shorter > 0) tiles_of<kRows, kVectors>(rows - 1, m, cursor, shorter, count - shorter);
  }
};

/// Adds up each kFold neighbouring lanes, through all the vectors of a pixel.
template <int kFold, class V, int kPixels, int kVectors>
HWY_INLINE auto unfold(Tile<V, kPixels, kVectors>& sums) {
  if constexpr (kFold == 1) {
    return sums;
  } else {
    const hn::DFromV<V> d;
    Tile<V, kPixels, (kVectors + 1) / 2> half;
    half.each([&](V& sum, int p, int v) NNFERRY_INLINE_LAMBDA {
      const V low = sums.at[p][2 * v], high = sums.at[p][HWY_MIN(2 * v + 1, kVectors - 1)];
      sum = hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    });
    return unfold<kFold / 2>(half);
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
