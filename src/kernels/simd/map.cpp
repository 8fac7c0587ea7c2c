// The functions that no epilogue has.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd/functions.h"
#include "kernels/simd/lines.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Highway's takes finite positive numbers only.
HWY_INLINE Floats logarithm(Floats x) {
  const Floats zero = hn::Zero(kFloat), usual = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), hn::Log(kFloat, x), x);
  return hn::IfThenElse(hn::Gt(x, zero), usual,
                        hn::IfThenElse(hn::Eq(x, zero), splat(-kInfinity), splat(__builtin_nanf(""))));
}

/// The quotient makes up for what rounding the sum lost.
HWY_INLINE Floats log_of_one_plus(Floats x) {
  const Floats sum = x + splat(1), kept = sum - splat(1);
  const Floats corrected = logarithm(sum) * hn::IfThenElse(hn::Eq(kept, x), splat(1), x / kept);
  return hn::IfThenElse(hn::Eq(kept, hn::Zero(kFloat)), x, corrected);
}

/// |x| is m * 2^e, with m near 1. The product of e and the exponent is split into a whole number and a rest, or its
/// rounding error would grow with it.
HWY_INLINE Floats power_of_size(Floats x, Floats exponent_high, Floats exponent_low) {
  const Floats size = hn::Abs(x), exponent = exponent_high + exponent_low;
  const Ints bits = hn::BitCast(kInt, size), e = hn::ShiftRight<23>(bits - hn::BitCast(kInt, splat(0.70710678f)));
  const Floats m = hn::BitCast(kFloat, bits - hn::ShiftLeft<23>(e)), twos = hn::ConvertTo(kFloat, e);
  const Floats whole = hn::Round(twos * exponent_high);
  const Floats rest = hn::MulAdd(twos, exponent_low, twos * exponent_high - whole);
  const Floats near_one = exp(hn::MulAdd(rest, splat(0.69314718f), exponent * hn::Log(kFloat, m)));
  const Ints shift = hn::ConvertTo(kInt, clamp(whole, splat(-252), splat(254))), half = hn::ShiftRight<1>(shift);
  const auto two_to = [](Ints n) { return hn::BitCast(kFloat, hn::ShiftLeft<23>(n + hn::Set(kInt, 127))); };
  return near_one * two_to(half) * two_to(shift - half);
}

}  // namespace

void map_function(const float* in, int64_t size, Function function, float exponent, float* out) {
  const auto map = [=](auto f) {
    for (int64_t i = 0; i < size; i += kLanes) Part(size - i).store(f(Part(size - i).load(in + i)), out + i);
  };
  const Floats zero = hn::Zero(kFloat);
  switch (function) {
    case Function::Log: return map([](Floats x) { return logarithm(x); });
    case Function::Log1p: return map([](Floats x) { return log_of_one_plus(x); });
    case Function::Sqrt: return map([](Floats x) { return hn::Sqrt(x); });
    case Function::Floor: return map([](Floats x) { return hn::Floor(x); });
    case Function::Ceil: return map([](Floats x) { return hn::Ceil(x); });
    case Function::Round: return map([](Floats x) { return hn::Round(x); });
    case Function::Elu:
      return map(
          [&](Floats x) { return hn::IfThenElse(hn::Lt(x, zero), hn::Expm1(kFloat, hn::Max(x, splat(-30))), x); });
    case Function::Softplus:
      return map([&](Floats x) { return at_least(x, zero) + log_of_one_plus(exp(hn::Neg(hn::Abs(x)))); });
    case Function::GeluTanh:  // (1 + tanh(u)) / 2 is the sigmoid of 2u
      return map([](Floats x) {
        return x / (splat(1) + exp(x * hn::MulAdd(x * x, splat(-0.0713548163f), splat(-1.5957691216f))));
      });
    case Function::Power: break;
  }
  if (const auto times = static_cast<int>(exponent); static_cast<float>(times) == exponent) {
    return map([times](Floats x) {
      Floats y = x;
      for (int i = 1; i < times; ++i) y *= x;
      return y;
    });
  }
  const Floats high = hn::And(splat(exponent), hn::BitCast(kFloat, hn::Set(kInt, ~0xfff))),
               low = splat(exponent) - high;
  const Floats of_zero = splat(exponent > 0 ? 0 : kInfinity), of_infinity = splat(exponent > 0 ? kInfinity : 0);
  map([&](Floats x) {
    Floats y = exponent == 0.5f ? hn::Sqrt(x) : power_of_size(x, high, low);  // roots of squares are exact
    y = hn::IfThenElse(hn::Lt(x, zero), splat(__builtin_nanf("")), y);
    y = hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0x1p-126f)), of_zero, y);
    y = hn::IfThenElse(hn::Eq(hn::Abs(x), splat(kInfinity)), of_infinity, y);
    return hn::IfThenElse(hn::Eq(x, x), y, x);
  });
}

}  // namespace nnferry::kernels::NNFERRY_ISA
