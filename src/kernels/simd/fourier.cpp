#include "kernels/fourier.h"

#include "kernels/simd/entries.h"
#include "kernels/simd/vectors.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

struct Complex {
  Floats re, im;
};

HWY_INLINE Complex load_point(const float* points, int64_t k) {
  return {hn::LoadU(kFloat, points + 2 * k * kLanes), hn::LoadU(kFloat, points + (2 * k + 1) * kLanes)};
}

HWY_INLINE void store_point(Complex z, float* points, int64_t k) {
  hn::StoreU(z.re, kFloat, points + 2 * k * kLanes);
  hn::StoreU(z.im, kFloat, points + (2 * k + 1) * kLanes);
}

HWY_INLINE Complex turned(Complex z, const float* root) {
  const Floats cosine = splat(root[0]), sine = splat(root[1]);
  return {hn::NegMulAdd(z.im, sine, z.re * cosine), hn::MulAdd(z.re, sine, z.im * cosine)};
}

/// In place, which leaves the bins in the order of their reversed bits.
void transform(float* points, int64_t size, const float* roots) {
  for (int64_t span = size / 2, step = 2; span > 0; span /= 2, step *= 2) {
    for (int64_t first = 0; first < size; first += 2 * span) {
      for (int64_t k = 0; k < span; ++k) {
        const Complex a = load_point(points, first + k), b = load_point(points, first + k + span);
        store_point({a.re + b.re, a.im + b.im}, points, first + k);
        store_point(turned({a.re - b.re, a.im - b.im}, roots + 2 * k * step), points, first + k + span);
      }
    }
  }
}

/// Scaled on the way, since the squares might leave the range of floats.
HWY_INLINE Floats magnitude(Complex z) {
  const Floats size = hn::Abs(z.re) + hn::Abs(z.im), re = z.re / size, im = z.im / size;
  return hn::IfThenZeroElse(hn::Eq(size, hn::Zero(kFloat)), size * hn::Sqrt(hn::MulAdd(re, re, im * im)));
}

HWY_INLINE void spread(Floats v, int64_t count, float* to, int64_t stride) {
  HWY_ALIGN float lanes[kLanes];
  hn::Store(v, kFloat, lanes);
  for (int64_t i = 0; i < count; ++i) to[i * stride] = lanes[i];
}

}  // namespace

/// Even and odd samples are the parts of a complex signal of half the length.
void real_spectra(const RealSpectra& s) {
  const int64_t half = s.length / 2, parts = s.magnitudes ? 1 : 2, stride = parts * (half + 1);
  const Floats one_half = splat(0.5f);
  for (int64_t first = 0; first < s.count; first += kLanes) {
    const int64_t count = least(kLanes, s.count - first);
    const Ints starts = hn::Min(hn::Iota(kInt, 0), hn::Set(kInt, static_cast<int32_t>(count - 1))) *
                        hn::Set(kInt, static_cast<int32_t>(s.length));
    for (int64_t t = 0; t < s.length; ++t) {
      hn::StoreU(hn::GatherIndex(kFloat, s.signals + first * s.length + t, starts), kFloat, s.scratch + t * kLanes);
    }
    transform(s.scratch, half, s.roots);
    for (int64_t k = 0; k <= half; ++k) {
      const Complex a = load_point(s.scratch, s.reversed[k]), b = load_point(s.scratch, s.reversed[half - k]);
      const Complex odd = turned({a.im + b.im, b.re - a.re}, s.roots + 2 * k);
      const Complex bin{(a.re + b.re + odd.re) * one_half, (a.im - b.im + odd.im) * one_half};
      float* to = s.spectra + first * stride + k * parts;
      spread(s.magnitudes ? magnitude(bin) : bin.re, count, to, stride);
      if (!s.magnitudes) spread(bin.im, count, to + 1, stride);
    }
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
