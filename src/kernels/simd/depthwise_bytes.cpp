// Depthwise convolution in 8 bits. The bytes of four taps are zipped into each lane, for one dot product to take in.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <int kPeriods>
HWY_INLINE void finish(Tile<Ints, kPeriods, 4>& sums, const DepthwiseBytes& d, int64_t period, int64_t element,
                       int64_t count) {
  const Epilogue& e = *d.target.epilogue;
  const Floats shift = splat(kRounder + e.zero_point);
  const Bytes highest = byte_splat(e.high);
  sums.each([&, low = e.low](Ints& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
    const Floats scale = hn::LoadU(kFloat, d.channels.scales + element + v * kLanes);
    sum = rounded_from(hn::MulAdd(hn::ConvertTo(kFloat, sum), scale, shift), low);
  });
  NNFERRY_UNROLL for (int p = 0; p < kPeriods; ++p) {
    store_bytes(hn::Min(pack(sums.at[p][0], sums.at[p][1], sums.at[p][2], sums.at[p][3]), highest), count,
                as<uint8_t>(d.target.output + (period + p) * d.target.output_pixel) + element);
  }
}

/// `count` tiles of kPeriods periods each, over the first `size` elements of those periods.
template <int kPeriods, int kSets>
HWY_NOINLINE void tiles(const DepthwiseBytes& row, int64_t first, int64_t count, int64_t size) {
  const DepthwiseBytes d = row;
  for (int64_t period = first; period < first + count * kPeriods; period += kPeriods) {
    const int32_t* weights = as<int32_t>(d.weights);
    for (int64_t element = 0; element < size; element += kVectorBytes) {
      Tile<Ints, kPeriods, 4> sums;
      const int32_t* bias = static_cast<const int32_t*>(d.channels.bias) + element;
      sums.each([&](Ints& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA { sum = hn::LoadU(kInt, bias + v * kLanes); });
      const auto add = [&]<int kTaps>(const int64_t* taps) NNFERRY_INLINE_LAMBDA {
        const std::byte* input = d.input + period * d.input_period + element;
        NNFERRY_UNROLL for (int p = 0; p < kPeriods; ++p, input += d.input_period) {
          const auto at = [&](int i)
                              NNFERRY_INLINE_LAMBDA { return hn::LoadU(kByte, as<uint8_t>(input + taps[i % kTaps])); };
          Ints lanes[4];
          zipped(at(0), at(1), at(2), at(3), lanes);
          NNFERRY_UNROLL for (int i = 0; i < 4 * kSets; ++i) {
            ByteDot::add(sums.at[p][i % 4], ByteDot::activations(lanes[i % 4]),
                         ByteDot::weights(hn::Load(kInt, weights + i * kLanes)));
          }
        }
        weights += kSets * kVectorBytes;
      };
      int64_t tap = 0;
      for (; tap + 1 < d.tap_count; tap += 4) add.template operator()<4>(d.taps + tap);
      if (tap < d.tap_count) add.template operator()<1>(d.taps + tap);  // as 3x3, 5x5 and 7x7 all leave
      finish(sums, d, period, element, size - element);
    }
  }
}

template <int kSets>
void run(const DepthwiseBytes& d) {
  constexpr int kPeriods = kRegisters == 32 ? 4 : 2;
  const int64_t periods = d.count / d.period, done = periods / kPeriods * kPeriods;
  if (done > 0) tiles<kPeriods, kSets>(d, 0, done / kPeriods, d.period);
  if (periods - done >= 2) tiles<2, kSets>(d, done, 1, d.period);
  if (periods % 2 == 1) tiles<1, kSets>(d, periods - 1, 1, d.period);
  if (d.count > periods * d.period) tiles<1, kSets>(d, periods, 1, d.count - periods * d.period);
}

}  // namespace

void depthwise_bytes(const DepthwiseBytes& d) { d.sets == 1 ? run<1>(d) : run<2>(d); }

}  // namespace nnferry::kernels::NNFERRY_ISA
