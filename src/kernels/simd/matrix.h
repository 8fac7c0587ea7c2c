// The one matrix kernel: 1x1 and KxK convolutions, transposed ones and dense layers, in float32 and in 8 bits.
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

template <class T, int kFold = 1>
struct Matrix {
  static constexpr bool kIsFloat = hwy::IsSame<T, float>();
  using Dot = std::conditional_t<kIsFloat, FloatDot, ByteDot>;
  using Lane = std::conditional_t<kIsFloat, float, int32_t>;
  static constexpr hn::ScalableTag<Lane> kTag{};

  static constexpr int kMaxVectors = kFold > 1 ? 3 : kRegisters == 32 ? 4 : 4 - Dot::kOperandRegisters;
  /// Of a patch, per turn of the inner loop.
  static constexpr int kStepBytes = 4 * kFold;
  /// As many as the vector registers hold. Past 8, the general registers run out of row pointers.
  static constexpr int rows_for(int vectors) {
    return HWY_MIN(8, (kRegisters - vectors * Dot::kOperandRegisters - Dot::kSpareRegisters) / vectors);
  }

  /// The next pixel of the patches.
  struct Cursor {
    const std::byte* at;
    int64_t index, left_in_row;
  };

  static int64_t steps(const Patches& patches) {
    return (patches.depth * static_cast<int64_t>(sizeof(T)) + kStepBytes - 1) / kStepBytes;
  }

  HWY_INLINE static auto broadcast(const std::byte* at) {
    if constexpr (kFold == 4) {
      return hn::LoadDup128(kTag, as<Lane>(at));
    } else {
      std::conditional_t<kFold == 2, double, Lane> bits;
      __builtin_memcpy(&bits, at, sizeof bits);
      return hn::BitCast(kTag, hn::Set(hn::ScalableTag<decltype(bits)>(), bits));
    }
  }

  /// Adds up the lanes of each column.
  template <int kLanesPerColumn, int kRows, int kVectors>
  HWY_INLINE static auto unfold(Tile<Floats, kRows, kVectors>& sums) {
    if constexpr (kLanesPerColumn == 1) {
      return sums;
    } else {
      Tile<Floats, kRows, (kVectors + 1) / 2> half;
      half.each([&](Floats& sum, int r, int v) NNFERRY_INLINE_LAMBDA {
        const Floats low = sums.at[r][2 * v], high = sums.at[r][HWY_MIN(2 * v + 1, kVectors - 1)];
        sum = hn::Add(hn::ConcatEven(kFloat, high, low), hn::ConcatOdd(kFloat, high, low));
      });
      return unfold<kLanesPerColumn / 2>(half);
    }
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void tile(const MatrixProduct& m, Cursor& cursor, int64_t ahead) {
    const Patches& patches = m.patches;
    const std::byte* rows[kRows];
    NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = cursor.at;
      cursor.at += patches.pixel;
      if (HWY_UNLIKELY(--cursor.left_in_row == 0)) {
        cursor.at += patches.row - patches.width * patches.pixel;
        cursor.left_in_row = patches.width;
      }
    }
    Tile<hn::Vec<decltype(kTag)>, kRows, kVectors> sums;
    const Lane* bias = static_cast<const Lane*>(m.channels.bias) + m.first_channel;
    sums.each([&](auto& sum, int /*r*/, int v)
                  NNFERRY_INLINE_LAMBDA { sum = kFold == 1 ? hn::LoadU(kTag, bias + v * kLanes) : hn::Zero(kTag); });

    const std::byte* weights = m.weights;
    const int64_t bytes = steps(patches) * kStepBytes;
    const int64_t *tap = patches.taps, *last_tap = tap + patches.tap_count;
    do {
      int64_t k = *tap;
      const int64_t end = k + bytes;
      do {
        typename Dot::Operand w[kVectors];
        NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
          w[v] = Dot::weights(hn::Load(kTag, as<Lane>(weights) + v * kLanes));
        }
        if constexpr (kVectors > 1) __builtin_prefetch(weights + ahead, 0, 2);
        weights += kVectors * kVectorBytes;
        NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
          const auto a = Dot::activations(broadcast(rows[r] + k));
          NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) Dot::add(sums.at[r][v], a, w[v]);
        }
      } while ((k += kStepBytes) != end);
    } while (++tap != last_tap);

    const Spot spot{cursor.index, m.first_channel, Part(m.columns - (kVectors - 1) / kFold * kLanes)};
    cursor.index += kRows;
    if constexpr (kFold > 1) {
      auto columns = unfold<kFold>(sums);
      columns.each([&](Floats& sum, int /*r*/, int v)
                       NNFERRY_INLINE_LAMBDA { sum = hn::Add(sum, hn::LoadU(kTag, bias + v * kLanes)); });
      finish_floats(columns, m.target, spot);
    } else if constexpr (kIsFloat) {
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
    const int64_t panel = m.patches.tap_count * steps(m.patches) * kVectors * kVectorBytes;
    Cursor cursor = position;
    for (int64_t i = done; i < done + count; ++i) {
      tile<kRows, kVectors>(m, cursor, i < kVectors ? panel + i * kVectorBytes : 0);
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
      constexpr int kNarrower = kFold > 1 ? 1 : kVectors - 1;
      if (m.columns * kFold <= kNarrower * kLanes) return multiply<kNarrower>(m);
    }
    constexpr int kRows = rows_for(kVectors);
    const int64_t count = (m.patches.count + kRows - 1) / kRows;
    const int64_t rows = (m.patches.count + count - 1) / count, shorter = count * rows - m.patches.count;
    Cursor cursor{m.patches.origin, 0, m.patches.width};
    tiles_of<kRows, kVectors>(rows, m, cursor, count - shorter, 0);
    if (shorter > 0) tiles_of<kRows, kVectors>(rows - 1, m, cursor, shorter, count - shorter);
  }
};

}  // namespace nnferry::kernels::NNFERRY_ISA
