// The steps for indices and for the types that have no kernels, and loops that use their memory again.
#include "engine_support.h"
#include "ops/control.h"
#include "ops/detection.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/search.h"

namespace nnferry::testing {
namespace {

using enum Binary::Kind;

Tensor integers(RandomGraph& g, const Shape& shape, int64_t least, int64_t most, DataType dtype) {
  std::vector<int64_t> values(element_count(shape));
  for (int64_t& value : values) value = g.between(least, most);
  return Tensor::of(values, shape).converted(dtype);
}

/// Into axes of size 4.
ValueId indices(RandomGraph& g, const Shape& shape, bool from_end) {
  const Tensor values = integers(g, shape, from_end ? -4 : 0, 3, g.one_of({DataType::Int32, DataType::Int64}));
  return g.sometimes() ? g.constant(values) : g.feed_tensor(values);
}

TEST(Indexing, Gathers) {
  for_random_graphs(40, [](RandomGraph& g) {
    const auto axis = static_cast<int>(g.between(0, 2));
    const Gather op{axis, static_cast<int>(g.between(0, axis)), g.sometimes()};
    Shape shape(op.batch_dims, 4);
    shape.push_back(g.between(1, 9));
    const ValueId table = g.feed({4, 4, 4, g.between(1, 3)});
    g.ties = 0;
    g.check({g.add(op, {table, indices(g, shape, op.from_end)}),
             g.add(GatherNd{op.from_end}, {table, indices(g, {7, g.between(1, 3)}, op.from_end)})},
            "indexed copy Gather; ");
  });
}

TEST(Indexing, ScattersInOrder) {
  for_float_graphs(60, [](RandomGraph& g) {
    const ScatterNd op{g.one_of({ScatterNd::Replace, ScatterNd::Sum}), g.sometimes()};
    const DataType dtype = g.one_of({DataType::Float32, DataType::Int32, DataType::Int64});
    const int64_t depth = g.between(1, 3);
    Shape updates(4 - depth, 4);
    updates[0] = 9;
    const auto feed = [&](const Shape& shape) { return g.feed_tensor(integers(g, shape, -99, 99, dtype)); };
    g.ties = 0;
    g.check({g.add(op, {feed({4, 4, 4}), indices(g, {9, depth}, op.from_end), feed(updates)})}, "indexed copy");
  });
}

/// Plain evaluation has the same loops as the step, so the judge is the same op on one element at a time.
TEST(Scalars, BroadcastOverAnyAxes) {
  for_float_graphs(60, [](RandomGraph& g) {
    const DataType dtype =
        g.one_of({DataType::Int8, DataType::Int32, DataType::Int64, DataType::Float16, DataType::Float64});
    const Shape whole{2, 3, g.one_of({1, 2, 300})};
    std::array<Tensor, 2> operands;
    for (Tensor& operand : operands) {
      Shape shape(whole.begin() + g.between(0, 1), whole.end());
      for (int64_t& size : shape) size = g.sometimes() ? 1 : size;
      operand = integers(g, shape, -50, 50, dtype);
    }
    const ValueId a = g.feed_tensor(operands[0]), b = g.feed_tensor(operands[1]);
    const ValueId y = g.add(Select{}, {g.binary(Less, a, b), g.binary(Sub, a, b), g.unary(Unary::Neg, b)});
    const Tensor shape = Tensor::of(g.type(y).shape());
    const auto spread = [&](int k) {
      return to_vector<double>(Op(Broadcast{}).evaluate(std::array{operands[k], shape}));
    };
    std::vector<double> wanted;
    std::ranges::transform(spread(0), spread(1), std::back_inserter(wanted),
                           [](double p, double q) { return p < q ? p - q : -q; });
    const Engine engine(g.finish({{"y", cast(g, y, {DataType::Float64})}}));
    EXPECT_EQ(to_vector<double>(engine.run(operands)[0]), wanted);
    for (const StepProfile& step : engine.profile(operands, 1)) EXPECT_FALSE(step.kernel.starts_with("plain"));
  });
}

TEST(Scalars, DenseLayersOfDoubles) {
  for_float_graphs(6, [](RandomGraph& g) {
    const Encoding doubles{DataType::Float64};
    const Conv op{{}, g.one_of({Conv::OutputsFirst, Conv::OutputsLast})};
    const ValueId weights = g.constant(g.tensor(op.order == Conv::OutputsFirst ? Shape{3, 5} : Shape{5, 3}, doubles));
    const ValueId bias = g.sometimes() ? kNone : g.constant(g.tensor({3}, doubles));
    g.check({g.add(op, {g.feed_tensor(g.tensor({2, 5}, doubles)), weights, bias})}, "Dense float64");
  });
}

TEST(TopK, IsAStableSortCutShort) {
  for_float_graphs(40, [](RandomGraph& g) {
    const int64_t size = g.between(1, 300), k = g.between(1, g.sometimes() ? size : std::min<int64_t>(size, 9));
    const Tensor x = integers(g, {size}, -20, 20, DataType::Float32);
    std::vector<int64_t> wanted = axis_range(0, size);
    std::ranges::stable_sort(wanted, std::greater(), [&](int64_t i) { return x.values<float>()[i]; });
    wanted.resize(k);
    std::ranges::replace(x.values<float>(), 20, std::numeric_limits<float>::quiet_NaN());
    EXPECT_EQ(to_vector<int64_t>(TopK::results(std::array{x, Tensor::scalar(k)})[1]), wanted);
  });
}

TEST(Loops, CarriedValuesMaySwapAndGrow) {
  for (const bool grows : {false, true}) {
    RandomGraph g(0, DataType::Float32);
    const ValueIds first{g.constant(Tensor::scalar(0)), g.feed({3}), g.feed({3}), g.feed({2})};
    const ValueIds last = loop(g, g.constant(Tensor::scalar(1)), first, [&](const ValueIds& now) {
      const ValueId count = with_number(g, Add, now[0], 1), sum = g.binary(Add, now[1], now[2]);
      return Iteration{
          with_number(g, Less, count, 7), {count, now[2], sum, grows ? concat(g, {now[3], sum}, 0) : now[3]}, {sum}};
    });
    g.check(last, "Loop");
  }
}

/// A cell that no layer matches, on a sequence and on a projection of a value from outside.
TEST(Loops, InvariantWorkGoesInFront) {
  for_float_graphs(12, [](RandomGraph& g) {
    const int32_t steps = g.one_of({0, 1, 5});
    const ValueId sequence = g.feed({5, 2, 3}), context = g.feed({2, 7}), limit = g.feed_tensor(Tensor::scalar(steps));
    const ValueIds first{g.constant(Tensor::scalar(0)), g.feed({2, 4})};
    const Conv dense{{}, g.one_of({Conv::OutputsFirst, Conv::OutputsLast})};
    const bool entry_is_first = g.sometimes();
    const ValueIds last = loop(g, g.binary(Less, first[0], limit), first, [&](const ValueIds& now) {
      const ValueId entry = g.add(Gather{}, {sequence, now[0]}), count = with_number(g, Add, now[0], 1);
      const ValueId both = concat(g, entry_is_first ? ValueIds{entry, now[1]} : ValueIds{now[1], entry}, 1);
      const ValueId gate = g.unary(Unary::Sigmoid, g.conv(context, dense, 4));
      const ValueId state = g.binary(Mul, g.conv(both, dense, 4), gate);
      return Iteration{g.binary(Less, count, limit), {count, state}, {state}};
    });
    g.check(last, "; matrix");  // two products outside the loop, whose own steps no profile shows
  });
}

TEST(Loops, WhatMayFailStaysInside) {
  RandomGraph g(0, DataType::Float32);
  const ValueId zero = g.feed_tensor(Tensor::scalar(0));
  g.check(loop(g, zero, {zero},
               [&](const ValueIds& now) {
                 return Iteration{now[0], {g.binary(Add, now[0], g.binary(Div, zero, zero))}};
               }),
          "Loop");
}

TEST(Strings, MoveOnceThroughSeveralOps) {
  Builder b;
  const ValueId words = b.input({"words"}, {{DataType::String}, {Dim::open()}});
  const ValueId padded = concat(b, {reverse(b, words, {0}), b.constant(Tensor::of_strings({"", "x", ""}, {3}))}, 0);
  const Engine engine(b.finish({{"y", slice_axis(b, padded, 0, 1, 4)}}));
  const std::array inputs{Tensor::of_strings({std::string(40, 'b'), "a"}, {2})};
  EXPECT_TRUE(
      std::ranges::equal(engine.run(inputs)[0].strings(), std::vector<std::string>{std::string(40, 'b'), "", "x"}));
  EXPECT_EQ(engine.profile(inputs, 1).at(0).kernel, "plain Slice and Concat and Slice");
}

TEST(Strings, AreComparedWithAConstant) {
  for (const Binary::Kind kind : {Equal, NotEqual}) {
    RandomGraph g(0, DataType::Float32);
    const ValueId words = g.feed_tensor(Tensor::of_strings({"", "ab", "a", "ac", "abc", "ab"}, {2, 3}));
    g.ties = 0;
    g.check({g.binary(kind, words, g.constant(Tensor::of_strings({"ab"}, {})))}, "MatchText");
  }
}

TEST(Detect, LooksPastAnyNumberOfOverlappingBoxes) {
  constexpr int64_t kAnchors = 2000;
  std::vector<float> anchors(4 * kAnchors, 1), scores(kAnchors, 0.9f);
  anchors[0] = 10;
  scores[0] = 0.5f;
  const std::vector<Tensor> found = Detect{{1, 1, 1, 1}, 1, 3, 0.5f, 0.1f, false, 1, 1}.results(
      std::array{Tensor::of(std::vector<float>(4 * kAnchors), {1, kAnchors, 4}), Tensor::of(scores, {1, kAnchors, 1}),
                 Tensor::of(anchors, {kAnchors, 4})});
  EXPECT_EQ(to_vector<float>(found[2]), (std::vector{0.9f, 0.5f, 0.f}));
}

TEST(Programs, SizesFromTheDataGiveTheSameWhetherPlannedOrNot) {
  Builder b;
  const ValueId x = b.input({"x"}, {{DataType::Int32}, {3}});
  const Engine engine(b.finish({{"y", with_number(b, Add, b.add(NonZero{}, {x}), 10)}}));
  for (int run = 0; run < 20; ++run) {
    const int32_t first = run % 7 == 6 ? 1 : 0;
    const Tensor y = engine.run(std::array{Tensor::of<int32_t>({first, 0, 1})})[0];
    EXPECT_EQ(to_vector<int64_t>(y), (first == 1 ? Shape{10, 12} : Shape{12}));
  }
}

}  // namespace
}  // namespace nnferry::testing
