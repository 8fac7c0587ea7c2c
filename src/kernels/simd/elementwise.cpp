// Arithmetic and activations.
#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <class T, int kVectors>
HWY_INLINE Tile<Floats, 1, kVectors> load_operand(const BinaryRows::Operand& operand, const Spot& spot) {
  const T* row = as<T>(operand.data + spot.pixel * operand.row);
  Tile<Floats, 1, kVectors> tile;
  if (operand.constant_in_row) {
    tile.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = splat(static_cast<float>(*row)); });
  } else {
    tile.each([&](Floats& x, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
      x = load_floats(part_of<kVectors>(spot, v), row + spot.channel + v * kLanes);
    });
  }
  if constexpr (sizeof(T) == 1) {
    tile.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA {
      x = hn::Mul(hn::Add(x, splat(operand.real.offset)), splat(operand.real.scale));
    });
  }
  return tile;
}

template <int kVectors>
HWY_INLINE void combine(Arithmetic arithmetic, Tile<Floats, 1, kVectors>& a, const Tile<Floats, 1, kVectors>& b) {
  const auto with = [&](auto function) NNFERRY_INLINE_LAMBDA {
    a.each([&](Floats& x, int /*p*/, int v) NNFERRY_INLINE_LAMBDA { x = function(x, b.at[0][v]); });
  };
  if (arithmetic == Arithmetic::Add) return with([](Floats x, Floats y) { return hn::Add(x, y); });
  if (arithmetic == Arithmetic::Mul) return with([](Floats x, Floats y) { return hn::Mul(x, y); });
  switch (arithmetic) {
    case Arithmetic::Sub: return with([](Floats x, Floats y) { return hn::Sub(x, y); });
    case Arithmetic::Div: return with([](Floats x, Floats y) { return hn::Div(x, y); });
    case Arithmetic::Max: return with([](Floats x, Floats y) { return maximum(x, y); });
    case Arithmetic::Min: return with([](Floats x, Floats y) { return minimum(x, y); });
    case Arithmetic::PRelu: return with([](Floats x, Floats y) { return prelu(x, y); });
    default: return with([](Floats x, Floats y) { return hn::Mul(hn::Sub(x, y), hn::Sub(x, y)); });
  }
}

template <class Function>
void map_vectors(float* values, int vectors, Function function) {
  for (float* end = values + vectors * kLanes; values < end; values += kLanes)
    hn::Store(function(hn::Load(kFloat, values)), kFloat, values);
}

/// numerator(x) / (1 + exp(-x)). Several vectors go through each operation together, as their chains are long.
template <int kVectors, class Numerator>
HWY_INLINE void logistic(float* values, int vectors, Numerator numerator) {
  for (; vectors >= kVectors; vectors -= kVectors, values += kVectors * kLanes) {
    Tile<Floats, 1, kVectors> powers;
    const auto x = [&](int v) NNFERRY_INLINE_LAMBDA { return hn::Load(kFloat, values + v * kLanes); };
    const auto each = [&](auto next) NNFERRY_INLINE_LAMBDA {
      powers.each([&](Floats& y, int /*p*/, int v) NNFERRY_INLINE_LAMBDA { y = next(y, v); });
    };
#if NNFERRY_AVX512
    // 2^f for f in [0, 1], right to 2e-7. Both instructions round down, and give what is due for infinities.
    static constexpr float kSeries[] = {1.8775767e-3f, 8.9893397e-3f, 5.5826318e-2f, 2.4015361e-1f, 6.9315308e-1f, 1};
    Floats exponents[kVectors], fractions[kVectors];
    each([&](Floats /*y*/, int v) NNFERRY_INLINE_LAMBDA {
      exponents[v] = hn::Mul(x(v), splat(-1.44269504f));
      fractions[v] = Floats{_mm512_reduce_ps(exponents[v].raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
      return splat(kSeries[0]);
    });
    NNFERRY_UNROLL for (int i = 1; i < 6; ++i)
        each([&](Floats y, int v) NNFERRY_INLINE_LAMBDA { return hn::MulAdd(y, fractions[v], splat(kSeries[i])); });
    each([&](Floats y, int v)
             NNFERRY_INLINE_LAMBDA { return Floats{_mm512_maskz_scalef_ps(0xffff, y.raw, exponents[v].raw)}; });
#else
    each([&](Floats /*y*/, int v) NNFERRY_INLINE_LAMBDA { return exp(hn::Neg(x(v))); });
#endif
    powers.each([&](Floats& y, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
      hn::Store(hn::Div(numerator(x(v)), hn::Add(y, splat(1))), kFloat, values + v * kLanes);
    });
  }
  if constexpr (kVectors > 1) logistic<kVectors / 2>(values, vectors, numerator);
}

}  // namespace

void apply_long_activation(Activation activation, float* values, int vectors) {
  const auto map = [&](auto function) { map_vectors(values, vectors, function); };
  switch (activation) {
    case Activation::Sigmoid: return logistic<kRegisters / 4>(values, vectors, [](Floats /*x*/) { return splat(1); });
    case Activation::Silu: return logistic<kRegisters / 4>(values, vectors, [](Floats x) { return x; });
    case Activation::Tanh: return map([](Floats x) { return tanh(x); });
    case Activation::Exp: return map([](Floats x) { return exp(x); });
    case Activation::Abs: return map([](Floats x) { return hn::Abs(x); });
    case Activation::Neg: return map([](Floats x) { return hn::Neg(x); });
    case Activation::Sqrt: return map([](Floats x) { return hn::Sqrt(x); });
    case Activation::Rsqrt: return map([](Floats x) { return hn::Div(splat(1), hn::Sqrt(x)); });
    case Activation::Gelu: return map([](Floats x) { return gelu(x); });
    case Activation::None:
    case Activation::PRelu:
    case Activation::HardSwish: return;
  }
}

template <class T>
void binary(const BinaryRows& rows) {
  const BinaryRows b = rows;
  for (int64_t row = 0; row < b.rows; ++row) {
    each_block(b.size, [&]<int kVectors>(int64_t first, Part last) NNFERRY_INLINE_LAMBDA {
      const Spot spot{row, first, last};
      auto tile = load_operand<T, kVectors>(b.a, spot);
      combine(b.arithmetic, tile, load_operand<T, kVectors>(b.b, spot));
      if constexpr (sizeof(T) == 1) {
        finish_bytes(
            tile, [&](int /*v*/) NNFERRY_INLINE_LAMBDA { return splat(b.output_scale); }, b.target, spot);
      } else {
        finish_floats(tile, b.target, spot);
      }
    });
  }
}

template void binary<float>(const BinaryRows&);
template void binary<uint8_t>(const BinaryRows&);

void activate_all(const float* in, int64_t size, const Target& target) {
  each_block(size, [&, to = target]<int kVectors>(int64_t first, Part last) NNFERRY_INLINE_LAMBDA {
    const Spot spot{0, first, last};
    Tile<Floats, 1, kVectors> tile;
    tile.each([&](Floats& x, int /*p*/, int v)
                  NNFERRY_INLINE_LAMBDA { x = part_of<kVectors>(spot, v).load(in + first + v * kLanes); });
    finish_floats(tile, to, spot);
  });
}

}  // namespace nnferry::kernels::NNFERRY_ISA
