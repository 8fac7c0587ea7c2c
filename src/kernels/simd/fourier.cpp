#include "kernels/fourier.h"

#include "kernels/simd/entries.h"
#include "kernels/simd/lines.h"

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

HWY_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }

/// Turns each of the transforms of `size` points that make up `count` into four of a quarter the size.
HWY_INLINE void quarter(float* points, int64_t count, int64_t size, const float* roots, int64_t step) {
  const int64_t q = size / 4;
  for (int64_t k = 0; k < q; ++k) {
    for (int64_t i = k; i < count; i += size) {
      const Complex a = load_point(points, i), b = load_point(points, i + q), c = load_point(points, i + 2 * q),
                    d = load_point(points, i + 3 * q);
      const Complex even = a + c, odd = b + d, rest = a - c, across{b.im - d.im, d.re - b.re};
      const auto put = [&](Complex z, int place, int turns) NNFERRY_INLINE_LAMBDA {
        store_point(k == 0 || turns == 0 ? z : turned(z, roots + 2 * turns * k * step), points, i + place * q);
      };
      put(even + odd, 0, 0);
      put(even - odd, 1, 2);
      put(rest + across, 2, 1);
      put(rest - across, 3, 3);
    }
  }
}

/// In place, which leaves the bins in the order of their reversed bits. Its own roots are `step` apart.
void transform(float* points, int64_t count, const float* roots, int64_t step) {
  constexpr int64_t kInCache = (16 << 10) / sizeof(Complex);
  int64_t size = count;
  for (; size >= 4; size /= 4, step *= 4) {
    quarter(points, count, size, roots, step);
    if (count <= kInCache) continue;
    for (int i = 0; i < 4; ++i) transform(points + i * count / 2 * kLanes, count / 4, roots, 4 * step);
    return;
  }
  for (int64_t i = 0; size == 2 && i < count; i += 2) {
    const Complex a = load_point(points, i), b = load_point(points, i + 1);
    store_point(a + b, points, i);
    store_point(a - b, points, i + 1);
  }
}

/// Scaled on the way, since the squares might leave the range of floats.
HWY_INLINE Floats magnitude(Complex z) {
  const Floats size = hn::Abs(z.re) + hn::Abs(z.im), re = z.re / size, im = z.im / size;
  return hn::IfThenZeroElse(hn::Eq(size, hn::Zero(kFloat)), size * hn::Sqrt(hn::MulAdd(re, re, im * im)));
}

}  // namespace

/// Even and odd samples are the parts of a complex signal of half the length.
void real_spectra(const RealSpectra& s) {
  const int64_t half = s.length / 2, parts = s.result == RealSpectra::Parts ? 2 : 1, stride = parts * (half + 1);
  HWY_ALIGN float bins[2 * kLanes * kLanes];
  for (int64_t first = 0; first < s.count; first += kLanes) {
    const int64_t count = least(kLanes, s.count - first);
    transpose_floats({count, s.length, s.signals + first * s.length, s.length, s.scratch, kLanes});
    transform(s.scratch, half, s.roots, 2);
    for (int64_t lowest = 0; lowest <= half; lowest += kLanes) {
      const int64_t taken = least(kLanes, half + 1 - lowest);
      for (int64_t i = 0, k = lowest; i < taken; ++i, ++k) {
        const Complex a = load_point(s.scratch, s.reversed[k]), b = load_point(s.scratch, s.reversed[half - k]);
        const Complex odd = turned({a.im + b.im, b.re - a.re}, s.roots + 2 * k);
        const Complex bin{(a.re + b.re + odd.re) * splat(0.5f), (a.im - b.im + odd.im) * splat(0.5f)};
        parts == 2 ? store_point(bin, bins, i) : hn::Store(magnitude(bin), kFloat, bins + i * kLanes);
      }
      transpose_floats({parts * taken, count, bins, kLanes, s.spectra + first * stride + parts * lowest, stride});
    }
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
