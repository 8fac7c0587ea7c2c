// Activation functions on vectors, right to a few units in the last place.
#pragma once

#include "kernels/simd/vectors.h"

namespace nnferry::kernels::NNFERRY_ISA {

/// Added to a float of a size below 2^22, this rounds it to nearest even and leaves the integer in the lowest bits.
inline constexpr float kRounder = 0x1.8p23f;

HWY_INLINE Floats exp(Floats x) {
  x = clamp(x, splat(-104), splat(89));
  const Floats rounded = hn::MulAdd(x, splat(1.44269504f), splat(kRounder));
  const Floats n = hn::Sub(rounded, splat(kRounder));
  // x - n ln 2, with ln 2 in two parts of which the first multiplies exactly.
  const Floats r = hn::NegMulAdd(n, splat(1.42860682e-6f), hn::NegMulAdd(n, splat(0.693145752f), x));
  Floats series = hn::MulAdd(r, splat(1.0f / 720), splat(1.0f / 120));
  series = hn::MulAdd(series, r, splat(1.0f / 24));
  series = hn::MulAdd(series, r, splat(1.0f / 6));
  series = hn::MulAdd(series, r, splat(0.5f));
  series = hn::MulAdd(hn::MulAdd(series, r, splat(1)), r, splat(1));
#if NNFERRY_AVX512
  return {_mm512_maskz_scalef_ps(0xffff, series.raw, n.raw)};
#else
  // 2^n in two factors, each of which a float can hold.
  const Ints whole = hn::Sub(hn::BitCast(kInt, rounded), hn::BitCast(kInt, splat(kRounder)));
  const Ints half = hn::ShiftRight<1>(whole);
  const auto power = [](Ints e) { return hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::Add(e, hn::Set(kInt, 127)))); };
  return hn::Mul(hn::Mul(series, power(half)), power(hn::Sub(whole, half)));
#endif
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats size = hn::Abs(x), square = hn::Mul(x, x);
  const Floats e = exp(hn::Mul(size, splat(-2)));
  const Floats far = hn::CopySignToAbs(hn::Div(hn::Sub(splat(1), e), hn::Add(splat(1), e)), x);
  // Near zero, 1 - e cancels.
  const Floats near = hn::MulAdd(hn::Mul(x, square), hn::MulAdd(square, splat(2.0f / 15), splat(-1.0f / 3)), x);
  return hn::IfThenElse(hn::Lt(size, splat(0.1f)), near, far);
}

/// The normal distribution's tail is that of Abramowitz and Stegun, 26.2.17, which is right to 1e-7.
HWY_INLINE Floats gelu(Floats x) {
  const Floats t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419f), splat(1)));
  Floats series = hn::MulAdd(t, splat(1.330274429f), splat(-1.821255978f));
  series = hn::MulAdd(hn::MulAdd(series, t, splat(1.781477937f)), t, splat(-0.356563782f));
  series = hn::Mul(hn::MulAdd(series, t, splat(0.319381530f)), hn::Mul(t, splat(0.398942280f)));
  const Floats tail = hn::Mul(series, exp(hn::Mul(hn::Mul(x, x), splat(-0.5f))));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, hn::Zero(kFloat)), tail, hn::Sub(splat(1), tail)));
}

HWY_INLINE Floats prelu(Floats x, Floats slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kFloat)), hn::Mul(x, slope), x);
}

HWY_INLINE Floats hard_swish(Floats x) {
  return hn::Mul(x, clamp(hn::MulAdd(x, splat(1.0f / 6), splat(0.5f)), hn::Zero(kFloat), splat(1)));
}

/// The activations that are too long to be unrolled into every tile, on whole vectors in place.
void apply_long_activation(Activation activation, float* values, int vectors);

}  // namespace nnferry::kernels::NNFERRY_ISA
