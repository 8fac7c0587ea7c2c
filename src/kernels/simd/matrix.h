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

template <class T>
struct Matrix {
  static constexpr bool kIsFloat = hwy::IsSame<T, float>();
  using Dot = std::conditional_t<kIsFloat, FloatDot, ByteDot>;
  using Lane = std::conditional_t<kIsFloat, float, int32_t>;
  static constexpr hn::ScalableTag<Lane> kTag{};

  static constexpr int kMaxVectors = kRegisters == 32 ? 4 : 4 - Dot::kOperandRegisters;
  /// As many as the vector registers hold. Past 8, the general registers run out of row pointers.
  static constexpr int rows_for(int vectors) {
    return HWY_MIN(8, (kRegisters - vectors * Dot::kOperandRegisters - Dot::kSpareRegisters) / vectors);
  }

  /// The next pixel of the patches.
  struct Cursor {
    const std::byte* at;
    int64_t index, left_in_row;
  };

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
    sums.each([&](auto& sum, int /*r*/, int v) NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kTag, bias + v * kLanes); });

    const std::byte* weights = m.weights;
    const int64_t bytes = (patches.depth * static_cast<int64_t>(sizeof(T)) + 3) / 4 * 4;
    const int64_t *tap = patches.taps, *last_tap = tap + patches.tap_count;
    do {
      int64_t k = *tap;
      const int64_t end = k + bytes;
      do {
        typename Dot::Operand w[kVectors];
        NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) w[v] =
            Dot::weights(hn::Load(kTag, as<Lane>(weights) + v * kLanes));
        if constexpr (kVectors > 1) __builtin_prefetch(weights + ahead, 0, 2);
        weights += kVectors * kVectorBytes;
        NNFERRY_UNROLL for (int r = 0; r < kRows; ++r) {
          Lane four_bytes;
          __builtin_memcpy(&four_bytes, rows[r] + k, 4);
          const auto a = Dot::activations(hn::Set(kTag, four_bytes));
          NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) Dot::add(sums.at[r][v], a, w[v]);
        }
      } while ((k += 4) != end);
    } while (++tap != last_tap);

    const Spot spot{cursor.index, m.first_channel, Part(m.columns - (kVectors - 1) * kLanes)};
    cursor.index += kRows;
    if constexpr (kIsFloat) {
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
    const int64_t panel =
        m.patches.tap_count * ((m.patches.depth * static_cast<int64_t>(sizeof(T)) + 3) / 4) * kVectors * kVectorBytes;
    Cursor cursor = position;
    for (int64_t i = done; i < done + count; ++i)
      tile<kRows, kVectors>(m, cursor, i < kVectors ? panel + i * kVectorBytes : 0);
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
    Cursor cursor{m.patches.origin, 0, m.patches.width};
    tiles_of<kRows, kVectors>(rows, m, cursor, count - shorter, 0);
    if (shorter > 0) tiles_of<kRows, kVectors>(rows - 1, m, cursor, shorter, count - shorter);
  }
};

}  // namespace nnferry::kernels::NNFERRY_ISA
