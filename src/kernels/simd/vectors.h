// What the kernels need of an instruction set beyond Highway. Everything here lives in that set's own namespace, and
// the kernels call nothing of the standard library: the linker might pick an AVX-512 copy of it for everyone.
#pragma once

#include <hwy/highway.h>

#include "kernels/kernels.h"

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
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  explicit Part(int64_t count) : mask_(_bzhi_u32(0xffff, static_cast<uint32_t>(least(count, kLanes)))) {}

  Floats load(const float* from) const { return {_mm512_maskz_loadu_ps(mask_, from)}; }
  Ints load(const uint8_t* from) const {
    return hn::PromoteTo(kInt, hn::Vec128<uint8_t>{_mm_maskz_loadu_epi8(mask_, from)});
  }
  void store(Floats v, float* to) const { _mm512_mask_storeu_ps(to, mask_, v.raw); }
  void store(Ints v, uint8_t* to) const { _mm_mask_storeu_epi8(to, mask_, _mm512_maskz_cvtepi32_epi8(0xffff, v.raw)); }

 private:
  __mmask16 mask_;
#else
  explicit Part(int64_t count) : count_(least(count, kLanes)) {}

  Floats load(const float* from) const { return load(kFloat, from); }
  Ints load(const uint8_t* from) const { return hn::PromoteTo(kInt, load(kBytePerLane, from)); }
  void store(Floats v, float* to) const { store(v, kFloat, to); }
  void store(Ints v, uint8_t* to) const {
    store(hn::TruncateTo(kBytePerLane, hn::BitCast(kWord, v)), kBytePerLane, to);
  }

 private:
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
    NNFERRY_UNROLL for (int i = 0; i < kLanes - 1; ++i) lanes[i] = i < count ? from[i] : T{};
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

/// Elements of either type as floats, without their scale.
HWY_INLINE Floats load_floats(Part part, const float* from) { return part.load(from); }
HWY_INLINE Floats load_floats(Part part, const uint8_t* from) { return hn::ConvertTo(kFloat, part.load(from)); }

/// sum += activations . weights, over four bytes per lane. Activations are unsigned and weights signed.
#if defined(__AVX512VNNI__)
struct ByteDot {
  using Operand = Ints;
  static constexpr int kOperandRegisters = 1, kSpareRegisters = 1, kShift = 0;

  static Operand weights(Ints packed) { return packed; }
  static Operand activations(Ints packed) { return packed; }
  HWY_INLINE static void add(Ints& sum, Operand a, Operand w) {
    // g++ 12 copies the accumulator around the intrinsic, which costs more than half the speed.
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(w.raw));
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
    sum = hn::Add(sum, hn::RearrangeToOddPlusEven(part, rest));
  }
};
#endif

}  // namespace nnferry::kernels::NNFERRY_ISA
