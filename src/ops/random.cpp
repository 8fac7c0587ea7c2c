#include "ops/random.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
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

/// SplitMix64, which is ready at once, where a Mersenne twister takes longer to seed than a small model to run.
class Generator {
 public:
  using result_type = uint64_t;

  Generator(std::initializer_list<int64_t> seeds) {
    for (const int64_t seed : seeds) state_ = (*this)() ^ static_cast<uint64_t>(seed);
  }

  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return ~uint64_t{0}; }
  uint64_t operator()() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

 private:
  uint64_t state_ = 0;
};

/// The system's entropy is slow to ask, and so is asked once. Forked processes differ by their ids and the time.
Generator unseeded_generator() {
  static std::atomic<int64_t> next = static_cast<int64_t>(uint64_t{std::random_device()()} << 32);
  return {next++, getpid(), std::chrono::steady_clock::now().time_since_epoch().count()};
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
  Generator generator = seed == 0 && seed2 == 0 ? unseeded_generator() : Generator{seed, seed2, runs->fetch_add(1)};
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
