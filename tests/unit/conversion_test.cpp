// Widening to float32 has a path of its own.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "nnferry/tensor.h"

namespace nnferry {
namespace {

using enum DataType;

TEST(Conversion, EveryHalfWidensToItsValue) {
  std::vector<uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  const Tensor floats = Tensor(Float16, {1 << 16}, Tensor::of(patterns).buffer()).converted(Float32);
  for (const int bits : patterns) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float value = floats.values<float>()[bits];
    ASSERT_EQ(std::signbit(value), bits >= 0x8000);
    if (exponent == 31) {
      ASSERT_TRUE(fraction == 0 ? std::isinf(value) : std::isnan(value)) << bits;
    } else {
      ASSERT_EQ(std::fabs(value),
                exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25));
    }
  }
}

TEST(Conversion, EachChannelHasItsScaleAcrossBlocks) {
  std::mt19937 random(1);
  const Shape shape{3, 37, 29};
  std::vector<int16_t> stored(element_count(shape));
  for (int16_t& element : stored) element = static_cast<int16_t>(random());
  for (const auto& [axis, run] : {std::pair(0, 37 * 29), {1, 29}, {2, 1}}) {
    Quantization q{.axis = axis};
    for (int64_t i = 0; i < shape[axis]; ++i) {
      q.scales.push_back(std::uniform_real_distribution<float>(0, 1)(random));
      q.zero_points.push_back(static_cast<int16_t>(random()));
    }
    const Tensor tensor(Int16, shape, Tensor::of(stored).buffer(), q);
    const Tensor floats = tensor.converted(Float32), doubles = tensor.converted(Float64);
    for (size_t i = 0; i < stored.size(); ++i) {
      const size_t channel = i / run % shape[axis];
      const double real = static_cast<double>(stored[i] - q.zero_points[channel]) * q.scales[channel];
      ASSERT_EQ(doubles.values<double>()[i], real);
      ASSERT_EQ(floats.values<float>()[i], static_cast<float>(real));
    }
  }
}

}  // namespace
}  // namespace nnferry
