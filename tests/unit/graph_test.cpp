#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ops/compose.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

TEST(Buffer, IsAlignedAndOutlivesItsSlices) {
  for (const size_t size : {size_t{1}, size_t{1000}, size_t{5} << 20}) {
    const Buffer slice = Buffer::zeros(size).slice(size - 1, 1);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(slice.data() - (size - 1)) % Buffer::kAlignment, 0);
    EXPECT_EQ(slice.data()[0], std::byte{0});
    EXPECT_THROW(slice.slice(1, 1), Error);
  }
}

TEST(Tensor, EveryHalfHasItsValueAndComesBack) {
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Tensor floats = Tensor(DataType::Float16, {1 << 16}, Tensor::of(bits).buffer()).converted(DataType::Float32);
  const Tensor back(DataType::UInt16, {1 << 16}, floats.converted(DataType::Float16).buffer());
  for (const uint16_t half : bits) {
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const float value = floats.values<float>()[half];
    ASSERT_EQ(std::isnan(value), exponent == 31 && fraction != 0);
    if (std::isnan(value)) continue;
    const double size =
        exponent == 31 ? INFINITY : std::ldexp(exponent == 0 ? fraction : 1024 + fraction, std::max(exponent, 1) - 25);
    ASSERT_EQ(value, half >> 15 ? -size : size);
    ASSERT_EQ(back.values<uint16_t>()[half], half);
  }
}

TEST(Tensor, RoundsToNearestEvenAndSaturates) {
  const Tensor halves = Tensor::of<float>({2049, 2051, 65519, 65520}).converted(DataType::Float16);
  EXPECT_EQ(to_vector<float>(halves), (std::vector<float>{2048, 2052, 65504, INFINITY}));
  const Tensor bytes = Tensor::of<float>({0.25f, 0.75f, -500, 500}).converted(DataType::Int8, {{0.5f}, {3}});
  EXPECT_EQ(std::vector(bytes.values<int8_t>().begin(), bytes.values<int8_t>().end()),
            (std::vector<int8_t>{3, 5, -128, 127}));
}

TEST(Passes, ShapeArithmeticFoldsAndTheBatchStaysOpen) {
  Builder b;
  const Dim batch = Dim::open();
  const ValueId x = b.input({"x"}, {{DataType::Float32}, {batch, 4, 6}});
  const ValueId first = slice_axis(b, b.add(ShapeOf{}, {x}), 0, 0, 1);
  const Graph graph =
      rewrite(b.finish({{"y", b.add(Reshape{}, {x, concat(b, {first, b.ints({24})}, 0)})}}), simplification_rules());
  EXPECT_EQ(graph.nodes.size(), 1);
  EXPECT_EQ(graph.type(graph.outputs[0].value).dims, (Dims{batch, 24}));
}

TEST(Passes, ALongChainNeedsNoDeepRecursion) {
  Builder b;
  ValueId x = b.input({"x"}, {{DataType::Float32}, {2, 3}});
  for (int i = 0; i < 20000; ++i) x = b.unary(Unary::Sin, transpose(b, x, {1, 0}));
  EXPECT_EQ(rewrite(b.finish({{"y", x}}), simplification_rules()).nodes.size(), 20000);
}

}  // namespace
}  // namespace nnferry
