// Float products that leave out the zeros of their patches, of which a ReLU makes about half. One pixel at a time, so
// every multiplication loads its weights: a block of them stays in the first-level cache while the pixels pass.
#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Of the depth. A mask has a bit for each.
constexpr int64_t kBlock = 64;
constexpr int64_t kMostPixels = kNonzeroScratchBytes / (12 * 64);

HWY_INLINE uint64_t nonzeros(const float* values, int64_t count) {
  uint64_t mask = 0;
  const auto add = [&](int64_t first, Floats x) NNFERRY_INLINE_LAMBDA {
    uint8_t zeros[8] = {};
    hn::StoreMaskBits(kFloat, hn::Eq(x, hn::Zero(kFloat)), zeros);
    mask |= (~(zeros[0] | uint64_t{zeros[1]} << 8) & ((1U << kLanes) - 1)) << first;
  };
  if (count == kBlock) {
    NNFERRY_UNROLL for (int i = 0; i < kBlock; i += kLanes) add(i, hn::LoadU(kFloat, values + i));
  } else {
    for (int64_t i = 0; i < count; i += kLanes) add(i, Part(count - i).load(values + i));
  }
  return mask;
}

/// Judged by some blocks from all over the patches.
bool has_enough_zeros(const Patches& patches, int vectors) {
  constexpr int64_t kSamples = 12;
  const int64_t size = least(patches.depth, kBlock);
  int64_t count = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    const std::byte* pixel = Cursor(patches, (2 * i + 1) * patches.count / (2 * kSamples)).at;
    const float* values = as<float>(pixel + patches.taps[i * patches.tap_count / kSamples]);
    count += static_cast<int64_t>(hwy::PopCount(nonzeros(values + i % (patches.depth / size) * size, size)));
  }
  // In half cycles per block, against `vectors` for each element.
  return count * (vectors + 2) + kSamples * 8 * vectors < kSamples * size * vectors;
}

template <int kPanels, int kWidth>
HWY_NOINLINE void multiply(const MatrixProduct& m, Cursor& cursor, int64_t count, float* partial) {
  constexpr int kVectors = kPanels * kWidth, kRowBytes = kWidth * kVectorBytes;
  const Patches& patches = m.patches;
  const int64_t first_pixel = cursor.index, panel = patches.tap_count * patches.depth * kRowBytes;
  const std::byte* pixels[kMostPixels];
  uint64_t masks[kMostPixels];
  for (int64_t p = 0; p < count; ++p) pixels[p] = cursor.take(patches);
  const float* bias = static_cast<const float*>(m.channels.bias) + m.first_channel;
  const int64_t lines_per_pixel = (kBlock * kRowBytes / 64 + count - 1) / count;

  const std::byte* weights = m.weights;
  for (int64_t tap = 0; tap < patches.tap_count; ++tap) {
    for (int64_t first = 0; first < patches.depth; first += kBlock) {
      const int64_t size = least(kBlock, patches.depth - first), offset = patches.taps[tap] + 4 * first;
      const bool is_first = weights == m.weights, is_last = weights + size * kRowBytes == m.weights + panel;
      const std::byte* coming = is_last ? m.weights + kPanels * panel : weights + size * kRowBytes;
      for (int64_t p = 0; p < count; ++p) masks[p] = nonzeros(as<float>(pixels[p] + offset), size);
      for (int64_t p = 0; p < count; ++p) {
        for (int64_t line = 0; line < lines_per_pixel; ++line, coming += 64) {
          NNFERRY_UNROLL for (int i = 0; i < kPanels; ++i) __builtin_prefetch(coming + i * panel, 0, 2);
        }
        float* kept = partial + p * kVectors * kLanes;
        const float *start = is_first ? bias : kept, *values = as<float>(pixels[p] + offset);
        Tile<Floats, 1, kVectors> sums;
        sums.each([&](Floats& sum, int /*p*/, int v)
                      NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kFloat, start + v * kLanes); });
        for (uint64_t mask = masks[p]; mask != 0; mask &= mask - 1) {
          const size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
          const Floats a = splat(values[k]);
          const std::byte* row = weights + k * kRowBytes;
          asm("" : "+r"(row));  // an index in each address would cost Intel a second operation
          sums.each([&](Floats& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
            sum = hn::MulAdd(a, hn::Load(kFloat, as<float>(row + v / kWidth * panel) + v % kWidth * kLanes), sum);
          });
        }
        if (is_last) {
          finish_floats(sums, m.target, {first_pixel + p, m.first_channel, Part(m.columns - (kVectors - 1) * kLanes)});
        } else {
          sums.each([&](Floats& sum, int /*p*/, int v)
                        NNFERRY_INLINE_LAMBDA { hn::Store(sum, kFloat, kept + v * kLanes); });
        }
      }
      weights += size * kRowBytes;
    }
  }
}

}  // namespace

bool multiply_nonzeros(const MatrixProduct& m, int width, std::byte* scratch) {
  const auto vectors = static_cast<int>((m.columns + kLanes - 1) / kLanes);
  if (!has_enough_zeros(m.patches, vectors)) return false;
  const auto some = width == 4     ? multiply<2, 4>
                    : width == 2   ? multiply<4, 2>
                    : vectors == 6 ? multiply<2, 3>
                    : vectors == 9 ? multiply<3, 3>
                                   : multiply<4, 3>;
  Cursor cursor(m.patches);
  for (int64_t blocks = (m.patches.count + kMostPixels - 1) / kMostPixels; blocks > 0; --blocks)
    some(m, cursor, (m.patches.count - cursor.index) / blocks, as<float>(scratch));
  return true;
}

}  // namespace nnferry::kernels::NNFERRY_ISA
