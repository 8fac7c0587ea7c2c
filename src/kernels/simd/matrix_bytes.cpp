#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

void multiply_bytes(const MatrixProduct& m) { Matrix<uint8_t>::multiply(m); }

void sum_patches(const Patches& patches, int32_t factor, int32_t* out) {
  constexpr hn::ScalableTag<uint64_t> kLong;
  const int64_t whole = patches.depth / kVectorBytes * kVectorBytes;
  for (int64_t first = 0; first < patches.count; first += patches.width) {
    const std::byte* pixel = patches.origin + first / patches.width * patches.row;
    for (int64_t x = 0; x < least(patches.width, patches.count - first); ++x, pixel += patches.pixel) {
      auto sums = hn::Zero(kLong);
      Ints rest = hn::Zero(kInt);
      for (int64_t tap = 0; tap < patches.tap_count; ++tap) {
        const uint8_t* bytes = as<uint8_t>(pixel + patches.taps[tap]);
        for (int64_t k = 0; k < whole; k += kVectorBytes)
          sums = hn::Add(sums, hn::SumsOf8(hn::LoadU(kByte, bytes + k)));
        for (int64_t k = whole; k < patches.depth; k += kLanes)
          rest = hn::Add(rest, Part(patches.depth - k).load(bytes + k));
      }
      *out++ = factor * hn::GetLane(hn::SumOfLanes(kInt, hn::Add(rest, hn::BitCast(kInt, sums))));
    }
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
