#include "ops/random.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "ops/idioms.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// The bits after the leading one. Multiples of their last never round up to 1.
int fraction_bits(DataType dtype) {
  switch (dtype) {
    case DataType::BFloat16: return 7;
    case DataType::Float16: return 10;
    case DataType::Float32: return 23;
    default: return 52;
  }
}

}  // namespace

Type Random::infer(const Operands& in) const {
  require(is_float(dtype), "it draws floats, not {}", dtype);
  const Dims dims = in.value(0).entries();
  require(std::ranges::none_of(dims, [](Dim size) { return size.known() && size.value() < 0; }),
          "its shape {} has a negative size", dims);
  return {{dtype}, dims};
}

void Random::evaluate(Inputs /*in*/, const Tensor& out) const {
  const int64_t run = seed == 0 && seed2 == 0 ? std::random_device()() : runs->fetch_add(1);
  std::seed_seq seeds{seed, seed >> 32, seed2, seed2 >> 32, run};
  std::mt19937_64 generator(seeds);
  std::normal_distribution<double> normal;
  const int bits = fraction_bits(dtype);
  const double step = std::ldexp(1.0, -bits);
  compute(out, out, [&]<class T>(T* y) {
    std::generate_n(y, out.size(), [&] {
      return static_cast<T>(kind == Normal ? normal(generator)
                                           : static_cast<double>(generator() >> (64 - bits)) * step);
    });
  });
}

/// The greatest logit after adding Gumbel noise is distributed as their softmax.
ValueId draw_classes(Builder& b, const Random& uniform, ValueId logits, ValueId count, DataType dtype) {
  require(b.type(logits).rank() == 2, "its logits {} are no matrix", b.type(logits).dims);
  const ValueId samples = reshape(b, cast(b, count, {DataType::Int32}), {1});
  const ValueId drawn = b.add(uniform, {concat(b, {size_of(b, logits, 0), samples, size_of(b, logits, 1)}, 0)});
  // A draw of 0 would rule out a class that may be the only one.
  const ValueId positive = with_number(b, Binary::Max, drawn, 0x1p-25);
  const ValueId noise = b.unary(Unary::Log, b.unary(Unary::Neg, b.unary(Unary::Log, positive)));
  return b.add(ArgReduce{true, 2, dtype},
               {b.binary(Binary::Sub, unsqueeze(b, cast(b, logits, b.type(noise)), 1), noise)});
}

}  // namespace nnferry
