// The transforms of Winograd's F(4x4, 3x3), at the points 0, +-a, +-b and infinity.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

constexpr float kA = kWinogradPoints[0], kB = kWinogradPoints[1];

/// In place, on six vectors that lie kStep apart.
template <int kStep>
HWY_INLINE void spread(Floats* x) {
  const Floats d0 = x[0], d1 = x[kStep], d2 = x[2 * kStep], d3 = x[3 * kStep], d4 = x[4 * kStep], d5 = x[5 * kStep];
  const Floats aa = splat(kA * kA), bb = splat(kB * kB), product = splat(kA * kA * kB * kB),
               sum = splat(kA * kA + kB * kB);
  const Floats even_a = hn::NegMulAdd(bb, d2, d4), odd_a = hn::NegMulAdd(bb, d1, d3);
  const Floats even_b = hn::NegMulAdd(aa, d2, d4), odd_b = hn::NegMulAdd(aa, d1, d3);
  x[0] = hn::MulAdd(product, d0, hn::NegMulAdd(sum, d2, d4));
  x[kStep] = hn::MulAdd(splat(kA), odd_a, even_a);
  x[2 * kStep] = hn::NegMulAdd(splat(kA), odd_a, even_a);
  x[3 * kStep] = hn::MulAdd(splat(kB), odd_b, even_b);
  x[4 * kStep] = hn::NegMulAdd(splat(kB), odd_b, even_b);
  x[5 * kStep] = hn::MulAdd(product, d1, hn::NegMulAdd(sum, d3, d5));
}

/// From six vectors to the first four of them.
template <int kStep>
HWY_INLINE void gather(Floats* x) {
  const Floats sum_a = hn::Add(x[kStep], x[2 * kStep]), difference_a = hn::Sub(x[kStep], x[2 * kStep]);
  const Floats sum_b = hn::Add(x[3 * kStep], x[4 * kStep]), difference_b = hn::Sub(x[3 * kStep], x[4 * kStep]);
  x[0] = hn::Add(x[0], hn::Add(sum_a, sum_b));
  x[kStep] = hn::MulAdd(splat(kA), difference_a, hn::Mul(splat(kB), difference_b));
  x[2 * kStep] = hn::MulAdd(splat(kA * kA), sum_a, hn::Mul(splat(kB * kB), sum_b));
  x[3 * kStep] =
      hn::MulAdd(splat(kA * kA * kA), difference_a, hn::MulAdd(splat(kB * kB * kB), difference_b, x[5 * kStep]));
}

}  // namespace

void winograd_input(const WinogradInput& tile) {
  const WinogradInput t = tile;
  for (int64_t channel = 0; channel < t.channels; channel += kLanes) {
    const Part part(t.channels - channel);
    Floats x[36];
    NNFERRY_UNROLL for (int column = 0; column < 6; ++column) {
      NNFERRY_UNROLL for (int row = 0; row < 6; ++row) {
        const bool inside = (t.inside >> (6 * row + column) & 1) != 0;
        x[6 * row + column] =
            inside ? part.load(as<float>(t.corner + row * t.row) + column * t.channels + channel) : hn::Zero(kFloat);
      }
      spread<6>(x + column);
    }
    std::byte* to = t.output + channel * sizeof(float);
    NNFERRY_UNROLL for (int first = 0; first < 36; first += 6) {
      spread<1>(x + first);
      NNFERRY_UNROLL for (int i = first; i < first + 6; ++i, to += t.output_position)
          hn::Store(x[i], kFloat, as<float>(to));
    }
  }
}

void winograd_output(const WinogradOutput& tile) {
  const WinogradOutput t = tile;
  for (int64_t column = 0; column < t.columns; column += kLanes) {
    const int64_t channel = t.first_channel + column;
    const Part part(t.columns - column);
    const std::byte* from = t.sums + column * sizeof(float);
    Floats x[36];
    NNFERRY_UNROLL for (int first = 0; first < 36; first += 6) {
      NNFERRY_UNROLL for (int i = first; i < first + 6; ++i, from += t.sums_position) x[i] =
          hn::Load(kFloat, as<float>(from));
      gather<1>(x + first);
    }
    NNFERRY_UNROLL for (int i = 0; i < 4; ++i) gather<6>(x + i);
    const Floats bias = hn::LoadU(kFloat, t.bias + channel);
    for (int64_t row = 0; row < t.height; ++row) {
      const auto store = [&]<int kPixels>(int64_t first) NNFERRY_INLINE_LAMBDA {
        Tile<Floats, kPixels, 1> results;
        results.each([&](Floats& y, int p, int /*v*/)
                         NNFERRY_INLINE_LAMBDA { y = hn::Add(x[6 * row + first + p], bias); });
        finish_floats(results, t.target, {row * t.image_width + first, channel, part});
      };
      if (t.width == 4) store.operator()<4>(0);
      for (int64_t p = 0; t.width < 4 && p < t.width; ++p) store.operator()<1>(p);
    }
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
