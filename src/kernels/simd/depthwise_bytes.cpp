// Depthwise convolution in 8 bits. Four input rows share a lane, so one dot product takes in a column of the window.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// `count` tiles of kPeriods periods each, over the first `size` elements of those periods.
template <int kPeriods>
HWY_NOINLINE void tiles(const DepthwiseBytes& row, int64_t first, int64_t count, int64_t size) {
  const DepthwiseBytes d = row;
  for (int64_t period = first; period < first + count * kPeriods; period += kPeriods) {
    const std::byte* weights = d.weights;
    for (int64_t element = 0; element < size; element += kLanes) {
      Tile<Ints, kPeriods, 1> sums;
      const Ints bias = hn::LoadU(kInt, static_cast<const int32_t*>(d.channels.bias) + element);
      sums.each([&](Ints& sum, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { sum = bias; });
      const std::byte* input = d.input + period * d.input_period + 4 * element;
      for (int64_t tap = 0; tap < d.tap_count; ++tap, weights += kVectorBytes) {
        const auto w = ByteDot::weights(hn::Load(kInt, as<int32_t>(weights)));
        const std::byte* at = input + d.taps[tap];
        sums.each([&](Ints& sum, int p, int /*v*/) NNFERRY_INLINE_LAMBDA {
          ByteDot::add(sum, ByteDot::activations(hn::LoadU(kInt, as<int32_t>(at + p * d.input_period))), w);
        });
      }
      finish_sums(sums, d.channels.scales, d.target, {period, element, Part(size - element)});
    }
  }
}

template <int kPeriods>
void tile_of(int64_t periods, const DepthwiseBytes& d, int64_t first) {
  if (periods == kPeriods) return tiles<kPeriods>(d, first, 1, d.period);
  if constexpr (kPeriods > 1) tile_of<kPeriods - 1>(periods, d, first);
}

template <int kRows>
void interleave_rows(const uint8_t* const* row_pointers, int64_t size, uint8_t* out) {
  const uint8_t* rows[4];
  NNFERRY_UNROLL for (int k = 0; k < 4; ++k) rows[k] = row_pointers[k < kRows ? k : kRows - 1];
  if (size < kVectorBytes) {
    for (int64_t i = 0; i < 4 * size; ++i) out[i] = rows[i % 4][i / 4];
    return;
  }
  for (int64_t next = 0; next < size; next += kVectorBytes) {
    const int64_t i = least(next, size - kVectorBytes);
    Bytes v[4];
    NNFERRY_UNROLL for (int k = 0; k < 4; ++k) {
      v[k] = k < kRows ? hn::LoadU(kByte, rows[k] + i) : hn::Zero(kByte);
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
      // The unpacking below works within 16-byte blocks. Dealing the words out first saves sorting blocks after it.
      HWY_ALIGN static constexpr int32_t kDealt[2][16] = {{0, 2, 4, 6, 1, 3, 5, 7},
                                                          {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
      if (k < kRows)
        v[k] = hn::BitCast(
            kByte, hn::TableLookupLanes(hn::BitCast(kInt, v[k]), hn::SetTableIndices(kInt, kDealt[kLanes / 16])));
#endif
    }
    constexpr hn::ScalableTag<uint16_t> kPair;
    const auto low01 = hn::ZipLower(kPair, v[0], v[1]), high01 = hn::ZipUpper(kPair, v[0], v[1]);
    const auto low23 = hn::ZipLower(kPair, v[2], v[3]), high23 = hn::ZipUpper(kPair, v[2], v[3]);
    uint8_t* to = out + 4 * i;
    hn::StoreU(hn::BitCast(kByte, hn::ZipLower(kWord, low01, low23)), kByte, to);
    hn::StoreU(hn::BitCast(kByte, hn::ZipUpper(kWord, low01, low23)), kByte, to + kVectorBytes);
    hn::StoreU(hn::BitCast(kByte, hn::ZipLower(kWord, high01, high23)), kByte, to + 2 * kVectorBytes);
    hn::StoreU(hn::BitCast(kByte, hn::ZipUpper(kWord, high01, high23)), kByte, to + 3 * kVectorBytes);
  }
}

}  // namespace

void depthwise_bytes(const DepthwiseBytes& d) {
  constexpr int kPeriods = 8;
  const int64_t periods = d.count / d.period, full = periods / kPeriods;
  if (full > 0) tiles<kPeriods>(d, 0, full, d.period);
  tile_of<kPeriods - 1>(periods % kPeriods, d, full * kPeriods);
  if (d.count > periods * d.period) tiles<1>(d, periods, 1, d.count - periods * d.period);
}

void interleave(const uint8_t* const* rows, int row_count, int64_t size, uint8_t* out) {
  if (row_count == 1) return interleave_rows<1>(rows, size, out);
  if (row_count == 2) return interleave_rows<2>(rows, size, out);
  row_count == 3 ? interleave_rows<3>(rows, size, out) : interleave_rows<4>(rows, size, out);
}

}  // namespace nnferry::kernels::NNFERRY_ISA
