// What the kernels need of an instruction set beyond Highway. Everything here lives in that set's own namespace, and
// the kernels call nothing of the standard library: the linker might pick an AVX-512 copy of it for everyone.
#pragma once

#include <hwy/highway.h>

#include "kernels/kernels.h"

#define NNFERRY_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
#define NNFERRY_AVX2 (HWY_TARGET == HWY_AVX2)
#define NNFERRY_UNROLL _Pragma("GCC unroll 32")
#define NNFERRY_INLINE_LAMBDA __attribute__((always_inline))

namespace nnferry::kernels::NNFERRY_ISA {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloat;
inline constexpr hn::ScalableTag<int32_t> kInt;
inline constexpr hn::ScalableTag<uint32_t> kWord;
inline constexpr hn::ScalableTag<uint8_t> kByte;
inline constexpr hn::Rebind<uint8_t, hn::ScalableTag<float>> kBytePerLane;
using Floats = decltype(hn::Zero(kFloat));
using Ints = decltype(hn::Zero(kInt));
using Bytes = decltype(hn::Zero(kByte));

inline constexpr int kLanes = hn::MaxLanes(kFloat);
inline constexpr int kVectorBytes = 4 * kLanes;
inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

HWY_INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
HWY_INLINE int64_t most(int64_t a, int64_t b) { return a < b ? b : a; }
HWY_INLINE Floats splat(float value) { return hn::Set(kFloat, value); }

template <class T>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}
template <class T>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

// A NaN in `x` stays one. x86 gives its second operand if either is NaN; Highway's NEON would drop it.
#if HWY_ARCH_X86
HWY_INLINE Floats at_least(Floats x, Floats low) { return hn::Max(low, x); }
HWY_INLINE Floats at_most(Floats x, Floats high) { return hn::Min(high, x); }
#else
HWY_INLINE Floats at_least(Floats x, Floats low) { return Floats(vmaxq_f32(x.raw, low.raw)); }
HWY_INLINE Floats at_most(Floats x, Floats high) { return Floats(vminq_f32(x.raw, high.raw)); }
#endif
HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) { return at_most(at_least(x, low), high); }
HWY_INLINE Floats maximum(Floats a, Floats b) { return hn::IfThenElse(hn::Eq(a, a), at_least(b, a), a); }
HWY_INLINE Floats minimum(Floats a, Floats b) { return hn::IfThenElse(hn::Eq(a, a), at_most(b, a), a); }

/// The first lanes of a vector, for the end of an array. A uint8 is loaded and stored as an integer per lane.
class Part {
 public:
#if NNFERRY_AVX512
  explicit Part(int64_t count) : mask_(_bzhi_u32(0xffff, static_cast<uint32_t>(least(count, kLanes)))) {}

  Floats load(const float* from) const { return {_mm512_maskz_loadu_ps(mask_, from)}; }
  Ints load(const uint8_t* from) const {
    return hn::PromoteTo(kInt, hn::Vec128<uint8_t>{_mm_maskz_loadu_epi8(mask_, from)});
  }
  void store(Floats v, float* to) const { _mm512_mask_storeu_ps(to, mask_, v.raw); }
  void store(Ints v, uint8_t* to) const { _mm_mask_storeu_epi8(to, mask_, _mm512_maskz_cvtepi32_epi8(0xffff, v.raw)); }

  /// Quarters kFirst to kLast of a vector of bytes, the last of them only in this part.
  template <int kFirst, int kLast>
  void store_quarters(Bytes v, uint8_t* to) const {
    const uint64_t whole = ((uint64_t{1} << kLanes * (kLast - kFirst)) - 1) << kLanes * kFirst;
    _mm512_mask_storeu_epi8(to - kLanes * kFirst, whole | uint64_t{mask_} << kLanes * kLast, v.raw);
  }

 private:
  __mmask16 mask_;
#else
  explicit Part(int64_t count) : count_(least(count, kLanes)) {}

#if NNFERRY_AVX2
  Floats load(const float* from) const {
    return HWY_LIKELY(count_ == kLanes) ? hn::LoadU(kFloat, from) : Floats{_mm256_maskload_ps(from, mask())};
  }
  void store(Floats v, float* to) const {
    HWY_LIKELY(count_ == kLanes) ? hn::StoreU(v, kFloat, to) : _mm256_maskstore_ps(to, mask(), v.raw);
  }
#else
  Floats load(const float* from) const { return load(kFloat, from); }
  void store(Floats v, float* to) const { store(v, kFloat, to); }
#endif
  Ints load(const uint8_t* from) const { return hn::PromoteTo(kInt, load(kBytePerLane, from)); }
  void store(Ints v, uint8_t* to) const {
    store(hn::TruncateTo(kBytePerLane, hn::BitCast(kWord, v)), kBytePerLane, to);
  }
  template <int kFirst, int kLast>
  HWY_INLINE void store_quarters(Bytes v, uint8_t* to) const {
    HWY_ALIGN uint8_t bytes[kVectorBytes];
    hn::Store(v, kByte, bytes);
    const uint8_t* from = bytes + kFirst * kLanes;
    if (HWY_UNLIKELY(count_ != kLanes)) return copy_some(from, (kLast - kFirst) * kLanes + count_, to);
    __builtin_memcpy(to, from, (kLast - kFirst + 1) * kLanes);
  }

 private:
#if NNFERRY_AVX2
  __m256i mask() const { return hn::VecFromMask(kInt, hn::FirstN(kInt, count_)).raw; }
#endif
  HWY_NOINLINE static void copy_some(const uint8_t* from, int64_t count, uint8_t* to) {
    __builtin_memcpy(to, from, count);
  }
  template <class D, class T>
  HWY_INLINE hn::Vec<D> load(D d, const T* from) const {
    return HWY_LIKELY(count_ == kLanes) ? hn::LoadU(d, from) : load_some(d, from, count_);
  }
  template <class V, class D, class T>
  HWY_INLINE void store(V v, D d, T* to) const {
    HWY_LIKELY(count_ == kLanes) ? hn::StoreU(v, d, to) : store_some(v, d, to, count_);
  }
  template <class D, class T>
  HWY_NOINLINE static hn::Vec<D> load_some(D d, const T* from, int64_t count) {
    T lanes[kLanes] = {};
    NNFERRY_UNROLL for (int i = 0; i < kLanes - 1; ++i) {
      // Groups of four bytes are loaded as floats, wherever they start.
      if (i < count) __builtin_memcpy(&lanes[i], reinterpret_cast<const char*>(from) + i * sizeof(T), sizeof(T));
    }
    return hn::LoadU(d, lanes);
  }
  template <class V, class D, class T>
  HWY_NOINLINE static void store_some(V v, D d, T* to, int64_t count) {
    T lanes[kLanes];
    hn::StoreU(v, d, lanes);
    NNFERRY_UNROLL for (int i = 0; i < kLanes - 1; ++i) {
      if (i < count) to[i] = lanes[i];
    }
  }

  int64_t count_;
#endif
};

/// The first `count` bytes of a vector, or all.
HWY_INLINE void store_bytes(Bytes v, int64_t count, uint8_t* to) {
#if NNFERRY_AVX512
  _mm512_mask_storeu_epi8(to, _bzhi_u64(~uint64_t{0}, least(count, kVectorBytes)), v.raw);
#else
  if (HWY_LIKELY(count >= kVectorBytes)) return hn::StoreU(v, kByte, to);
  HWY_ALIGN uint8_t bytes[kVectorBytes];
  hn::Store(v, kByte, bytes);
  __builtin_memcpy(to, bytes, count);
#endif
}

/// Elements of either type as floats, without their scale.
HWY_INLINE Floats load_floats(Part part, const float* from) { return part.load(from); }
HWY_INLINE Floats load_floats(Part part, const uint8_t* from) { return hn::ConvertTo(kFloat, part.load(from)); }

/// Where `zipped` and `pack` have the bytes of a vector: x86 works on each 16 of them apart, so bytes 16 b + 4 v + i
/// are lanes 4 b + i of vector v. Lanes hold a byte of each operand.
HWY_INLINE void zipped(Bytes a, Bytes b, Bytes c, Bytes d, Ints (&out)[4]) {
  constexpr hn::ScalableTag<uint16_t> kPair;
  const auto low_ab = hn::ZipLower(kPair, a, b), high_ab = hn::ZipUpper(kPair, a, b);
  const auto low_cd = hn::ZipLower(kPair, c, d), high_cd = hn::ZipUpper(kPair, c, d);
  out[0] = hn::BitCast(kInt, hn::ZipLower(kWord, low_ab, low_cd));
  out[1] = hn::BitCast(kInt, hn::ZipUpper(kWord, low_ab, low_cd));
  out[2] = hn::BitCast(kInt, hn::ZipLower(kWord, high_ab, high_cd));
  out[3] = hn::BitCast(kInt, hn::ZipUpper(kWord, high_ab, high_cd));
}

/// From the order of `zipped` to bytes, saturating.
HWY_INLINE Bytes pack(Ints a, Ints b, Ints c, Ints d) {
#if NNFERRY_AVX512
  return {_mm512_packus_epi16(_mm512_packs_epi32(a.raw, b.raw), _mm512_packs_epi32(c.raw, d.raw))};
#elif NNFERRY_AVX2
  return {_mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
#elif HWY_ARCH_X86
  return {_mm_packus_epi16(_mm_packs_epi32(a.raw, b.raw), _mm_packs_epi32(c.raw, d.raw))};
#else
  const int16x8_t low = vqmovn_high_s32(vqmovn_s32(a.raw), b.raw), high = vqmovn_high_s32(vqmovn_s32(c.raw), d.raw);
  return Bytes(vqmovun_high_s16(vqmovun_s16(low), high));
#endif
}

/// Sorts what `pack` made of four vectors that simply follow each other.
HWY_INLINE Bytes in_order(Bytes packed) {
  if constexpr (kLanes == 4) return packed;
  HWY_ALIGN static constexpr int32_t kWords[2][16] = {{0, 4, 1, 5, 2, 6, 3, 7},
                                                      {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
  return hn::BitCast(kByte,
                     hn::TableLookupLanes(hn::BitCast(kInt, packed), hn::SetTableIndices(kInt, kWords[kLanes / 16])));
}

/// Left to itself, g++ gathers all the products of a tile first, spills them, and copies the sums around.
HWY_INLINE void add_in_place(Ints& sum, Ints part) {
#if NNFERRY_AVX2 || NNFERRY_AVX512
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(part.raw));
#else
  sum = hn::Add(sum, part);
#endif
}

/// sum += activations . weights, over four bytes per lane. Activations are unsigned and weights signed.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
struct ByteDot {
  using Operand = Ints;
  static constexpr int kOperandRegisters = 1, kSpareRegisters = 1, kShift = 0;

  static Operand weights(Ints packed) { return packed; }
  static Operand activations(Ints packed) { return packed; }
  HWY_INLINE static void add(Ints& sum, Operand a, Operand w) {
// g++ 12 copies the accumulator around the intrinsic, which costs more than half the speed.
#if NNFERRY_AVX512
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(w.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(w.raw));
#endif
  }
};
#elif defined(__ARM_FEATURE_DOTPROD)
struct ByteDot {
  using Operand = int8x16_t;
  static constexpr int kOperandRegisters = 1, kSpareRegisters = 2, kShift = 128;

  static Operand weights(Ints packed) { return vreinterpretq_s8_s32(packed.raw); }
  static Operand activations(Ints packed) { return veorq_s8(weights(packed), vdupq_n_s8(-128)); }
  HWY_INLINE static void add(Ints& sum, Operand a, Operand w) { sum.raw = vdotq_s32(sum.raw, a, w); }
};
#else
/// In 16-bit halves: the instruction that multiplies bytes in pairs would saturate.
struct ByteDot {
  static constexpr hn::ScalableTag<int16_t> kShort{};
  static constexpr hn::ScalableTag<uint16_t> kUnsignedShort{};
  using Shorts = decltype(hn::Zero(kShort));
  struct Operand {
    Shorts even, odd;
  };
  static constexpr int kOperandRegisters = 2, kSpareRegisters = 4, kShift = 0;

  static Operand weights(Ints packed) {
    const Shorts pairs = hn::BitCast(kShort, packed);
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)), hn::ShiftRight<8>(pairs)};
  }
  static Operand activations(Ints packed) {
    return {hn::And(hn::BitCast(kShort, packed), hn::Set(kShort, 0xff)),
            hn::BitCast(kShort, hn::ShiftRight<8>(hn::BitCast(kUnsignedShort, packed)))};
  }
  HWY_INLINE static void add(Ints& sum, Operand a, Operand w) {
    Ints rest = hn::Zero(kInt);
    Ints part = hn::ReorderWidenMulAccumulate(kInt, a.even, w.even, hn::Zero(kInt), rest);
    part = hn::ReorderWidenMulAccumulate(kInt, a.odd, w.odd, part, rest);
    add_in_place(sum, hn::RearrangeToOddPlusEven(part, rest));
  }
};
#endif

}  // namespace nnferry::kernels::NNFERRY_ISA
