// Conversions from, to and between quantised elements.
#include "kernels/simd/entries.h"
#include "kernels/simd/functions.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

#if NNFERRY_AVX512
/// The table as 128 pairs of entries: word permutes fetch the pair, and the index's lowest bit picks from it.
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes indices) {
  const auto pairs = [&](__m512i position, __mmask32 in_upper_half) {
    const auto half = [&](int offset) {
      return _mm512_permutex2var_epi16(_mm512_loadu_si512(table + offset), position,
                                       _mm512_loadu_si512(table + offset + 64));
    };
    return _mm512_mask_blend_epi16(in_upper_half, half(0), half(128));
  };
  const __m512i x = indices.raw;
  const __m512i even = pairs(_mm512_srli_epi16(x, 1), _mm512_test_epi16_mask(x, _mm512_set1_epi16(0x80)));
  const __m512i odd = pairs(_mm512_srli_epi16(x, 9), _mm512_movepi16_mask(x));
  constexpr __mmask64 kOddBytes = 0xaaaaaaaaaaaaaaaa;
  const __m512i firsts = _mm512_mask_blend_epi8(kOddBytes, even, _mm512_slli_epi16(odd, 8));
  const __m512i seconds = _mm512_mask_blend_epi8(kOddBytes, _mm512_srli_epi16(even, 8), odd);
  return {_mm512_mask_blend_epi8(_mm512_test_epi8_mask(x, _mm512_set1_epi8(1)), firsts, seconds)};
}
#else
/// Sixteen entries at a time. The saturating sum sets the top bit, which selects zero, for indices outside them.
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes indices) {
  Bytes found = hn::Zero(kByte);
  NNFERRY_UNROLL for (int first = 0; first < 256; first += 16) {
    const Bytes raised = hn::SaturatedAdd(indices, hn::Set(kByte, 0x70));
    const Bytes within = HWY_ARCH_X86 ? raised : hn::And(raised, hn::Set(kByte, 0x8f));
    found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(kByte, table + first), within));
    indices = hn::Sub(indices, hn::Set(kByte, 16));
  }
  return found;
}
#endif

/// The last vector overlaps the one before it.
template <class Vector, class Scalar>
HWY_INLINE void map_bytes(const uint8_t* in, int64_t size, uint8_t* HWY_RESTRICT out, Vector vector, Scalar scalar) {
  if (size < kVectorBytes) {
    for (int64_t i = 0; i < size; ++i) out[i] = scalar(in[i]);
    return;
  }
  for (int64_t next = 0; next < size; next += kVectorBytes) {
    const int64_t i = least(next, size - kVectorBytes);
    hn::StoreU(vector(hn::LoadU(kByte, in + i)), kByte, out + i);
  }
}

constexpr hn::Rebind<int16_t, hn::ScalableTag<float>> kShortPerLane;

HWY_INLINE Floats real_of(Ints stored, float scale, float zero_point) {
  return hn::Mul(hn::Sub(hn::ConvertTo(kFloat, stored), splat(zero_point)), splat(scale));
}

/// A NaN becomes the zero point.
HWY_INLINE Ints stored_of(Floats real, float scale, float zero_point, float low, float high) {
  const Floats steps = hn::Div(real, splat(scale));
  const Floats fitting =
      clamp(hn::IfThenElseZero(hn::Eq(steps, steps), steps), splat(low - zero_point), splat(high - zero_point));
  return hn::Add(hn::NearestInt(fitting), hn::Set(kInt, static_cast<int32_t>(zero_point)));
}

}  // namespace

void lookup(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out) {
  map_bytes(
      in, size, out, [&](Bytes x) { return look_up(table, x); }, [&](uint8_t x) { return table[x]; });
}

#if NNFERRY_AVX512
void lookup_vbmi(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out) {
  Bytes quarters[4];
  NNFERRY_UNROLL for (int i = 0; i < 4; ++i) quarters[i] = hn::LoadU(kByte, table + i * kVectorBytes);
  const auto vector = [&](Bytes x) {
    __m512i low = x.raw, high = x.raw;
    asm("vpermi2b %2, %1, %0" : "+v"(low) : "v"(quarters[0].raw), "v"(quarters[1].raw));
    asm("vpermi2b %2, %1, %0" : "+v"(high) : "v"(quarters[2].raw), "v"(quarters[3].raw));
    return Bytes{_mm512_mask_blend_epi8(_mm512_movepi8_mask(x.raw), low, high)};
  };
  map_bytes(in, size, out, vector, [&](uint8_t x) { return table[x]; });
}
#endif

void flip_sign(const uint8_t* in, int64_t size, uint8_t* out) {
  map_bytes(
      in, size, out, [](Bytes x) { return hn::Xor(x, hn::Set(kByte, 0x80)); }, [](uint8_t x) { return x ^ 0x80; });
}

void dequantize(const uint8_t* in, int64_t size, uint8_t flip, float scale, float zero_point, float* out) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Part part(size - i);
    part.store(real_of(hn::Xor(part.load(in + i), hn::Set(kInt, flip)), scale, zero_point), out + i);
  }
}

void quantize(const float* in, int64_t size, uint8_t flip, float scale, float zero_point, uint8_t* out) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Part part(size - i);
    part.store(hn::Xor(stored_of(part.load(in + i), scale, zero_point, 0, 255), hn::Set(kInt, flip)), out + i);
  }
}

void dequantize_shorts(const int16_t* in, int64_t size, float scale, float zero_point, float* out) {
  int16_t last[kLanes] = {};
  const int64_t whole = size / kLanes * kLanes;
  __builtin_memcpy(last, in + whole, (size - whole) * sizeof(int16_t));
  for (int64_t i = 0; i < size; i += kLanes) {
    const Ints stored = hn::PromoteTo(kInt, hn::LoadU(kShortPerLane, i < whole ? in + i : last));
    Part(size - i).store(real_of(stored, scale, zero_point), out + i);
  }
}

void quantize_shorts(const float* in, int64_t size, float scale, float zero_point, int16_t* out) {
  int16_t last[kLanes] = {};
  const int64_t whole = size / kLanes * kLanes;
  for (int64_t i = 0; i < size; i += kLanes) {
    const Ints stored = stored_of(Part(size - i).load(in + i), scale, zero_point, -32768, 32767);
    hn::StoreU(hn::DemoteTo(kShortPerLane, stored), kShortPerLane, i < whole ? out + i : last);
  }
  __builtin_memcpy(out + whole, last, (size - whole) * sizeof(int16_t));
}

}  // namespace nnferry::kernels::NNFERRY_ISA
