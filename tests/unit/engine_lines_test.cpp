// The steps that work along lines, on every instruction set, against plain evaluation of the arithmetic as spelt.
#include "engine_support.h"
#include "ops/audio.h"
#include "ops/fourier.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry::testing {
namespace {

using enum Binary::Kind;

constexpr float kInfinity = Clamp::kNoBound, kNan = std::numeric_limits<float>::quiet_NaN();

Shape random_shape(RandomGraph& g, int64_t rank) {
  Shape shape(rank);
  for (int64_t& size : shape) size = g.between(1, 5);
  shape[g.between(0, rank - 1)] = g.channels() * g.one_of({1, 1, 1, 5});
  return shape;
}

TEST(Lines, ReductionsOverAnyAxes) {
  for_float_graphs(150, [](RandomGraph& g) {
    const Shape shape = random_shape(g, g.between(1, 4));
    Reduce op{g.one_of({Reduce::Sum, Reduce::Max, Reduce::Min}), {}, g.sometimes()};
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (g.between(0, 1) == 0) op.axes.push_back(axis);
    }
    const Tensor x = g.tensor(shape, {DataType::Float32});
    if (g.sometimes()) x.values<float>()[g.between(0, x.size() - 1)] = g.one_of({kNan, kInfinity, -kInfinity});
    g.check({g.add(op, {with_number(g, Add, g.feed_tensor(x), g.one_of({-2, 2}))})}, op.name() + " f32");
  });
}

TEST(Lines, LongSumsKeepTheirPrecision) {
  for (const Shape& shape : {Shape{1 << 20, 1}, Shape{1 << 16, 3}, Shape{5000, 70}}) {
    RandomGraph g(0, DataType::Float32);
    g.check({g.add(Reduce{Reduce::Sum, {0}}, {with_number(g, Add, g.feed(shape), 100.1)})}, "ReduceSum f32");
  }
}

TEST(Lines, TheFirstExtremeWins) {
  for_random_graphs(60, [](RandomGraph& g) {
    const Shape shape = random_shape(g, 3);
    const ArgReduce op{g.sometimes(), static_cast<int>(g.between(0, 2)), g.one_of({DataType::Int32, DataType::Int64})};
    const Tensor x = g.tensor(shape, g.encoding(4));
    if (!g.quantized()) {
      for (float& value : x.values<float>()) value = g.between(0, 20) == 0 ? kNan : std::round(4 * value);
    }
    g.ties = 0;
    g.check({g.add(op, {g.feed_tensor(x)})}, op.name() + (g.quantized() ? " u8" : " f32"));
  });
}

TEST(Lines, SoftmaxAndItsLogarithm) {
  for_float_graphs(60, [](RandomGraph& g) {
    const Tensor x = g.tensor({g.between(1, 40), g.channels()}, {DataType::Float32}, g.one_of({1.f, 30.f}));
    if (g.sometimes()) x.values<float>()[0] = g.one_of({kNan, kInfinity, -kInfinity});
    g.check({g.add(Softmax{g.sometimes(), g.one_of({1.f, 0.5f})}, {g.feed_tensor(x)})}, "softmax");
  });
}

/// Each element is a graph's whole result, so that each is judged against its own size.
void check_each(const std::vector<float>& numbers, const std::function<ValueId(Builder&, ValueId)>& function) {
  RandomGraph g(0, DataType::Float32);
  const ValueId all = function(g, g.feed_tensor(Tensor::of(numbers)));
  const std::string kernel = g.producer(all)->op.name() + " f32";
  SCOPED_TRACE(kernel);
  g.check(split_evenly(g, all, 0, std::ssize(numbers)), kernel);
}

TEST(Lines, FunctionsHoldOverTheWholeRange) {
  std::vector<float> numbers{0, kNan};
  for (const float size :
       {1e-30f, 1e-7f, 1e-3f, 0.3f, 0.5f, 0.99f, 1.f, 1.5f, 2.5f, 7.f, 50.f, 1e4f, 3e9f, 1e30f, kInfinity})
    numbers.insert(numbers.end(), {size, -size});
  for (const Unary::Kind kind : {Unary::Log, Unary::Log1p, Unary::Floor, Unary::Ceil, Unary::Round, Unary::Elu,
                                 Unary::Softplus, Unary::GeluTanh}) {
    check_each(numbers, [&](Builder& b, ValueId x) { return b.unary(kind, x); });
  }
  for (const double exponent : {0.3, 0.5, -0.75, 1.2, 3.0, 15.5})
    check_each(numbers, [&](Builder& b, ValueId x) { return with_number(b, Pow, x, exponent); });
}

TEST(Lines, NormalisationsInEverySpelling) {
  for_float_graphs(160, [](RandomGraph& g) {
    Shape shape = random_shape(g, 4);
    const Reduce average{Reduce::Mean, g.one_of<std::vector<int>>({{3}, {3}, {2, 3}, {1, 2}, {1}, {1, 3}}), true};
    shape[average.axes[0]] += 3;
    const ValueId x = with_number(g, Add, g.feed(shape), 0.5), mean = g.add(average, {x});
    const auto term = [&] { return g.constant(g.tensor({g.sometimes() ? 1 : shape[3]}, {DataType::Float32})); };
    const int64_t spelling = g.between(0, 4);
    const ValueId centred = spelling == 0 ? x : g.binary(Sub, x, mean);
    const ValueId squares = spelling == 1 ? g.binary(SquaredDifference, x, mean) : g.binary(Mul, centred, centred);
    const ValueId spread = with_number(g, Add, g.add(average, {squares}), 1e-2);
    ValueId y = kNone;
    if (spelling == 1) {
      const ValueId factor = g.binary(Mul, g.unary(Unary::Rsqrt, spread), term());
      y = g.binary(Add, g.binary(Mul, x, factor), g.binary(Sub, term(), g.binary(Mul, mean, factor)));
    } else if (spelling == 2) {
      y = g.binary(Div, centred, g.unary(Unary::Sqrt, spread));
    } else if (spelling == 3) {
      y = g.binary(Mul, g.binary(Div, g.scalar_like(x, 1), g.unary(Unary::Sqrt, spread)), centred);
    } else {
      y = g.binary(Mul, centred, g.unary(Unary::Rsqrt, spread));
    }
    for (int64_t terms = g.between(0, 3); terms > 0; --terms) y = g.binary(g.one_of({Mul, Add}), y, term());
    g.check({y}, "normalize");
  });
}

TEST(Lines, ProductsOfComputedMatrices) {
  for_float_graphs(80, [](RandomGraph& g) {
    const MatMul op{g.sometimes(), g.sometimes()};
    const int64_t rows = g.between(1, 30), depth = g.channels(), columns = g.channels() * g.between(1, 2);
    const auto operand = [&](int64_t height, int64_t width, bool transposed) {
      return g.feed({g.one_of({1, 3}), transposed ? width : height, transposed ? height : width});
    };
    const bool is_turned = g.sometimes();
    ValueId left = operand(rows, depth, op.transpose_a != is_turned);
    if (is_turned) left = transpose(g, left, {0, 2, 1});
    g.check({g.add(op, {left, operand(depth, columns, op.transpose_b)})}, "product of computed");
  });
}

TEST(Lines, AttentionInEverySpelling) {
  for_float_graphs(100, [](RandomGraph& g) {
    const int64_t batch = g.between(1, 2), heads = g.between(1, 3), shared = g.sometimes() ? 1 : heads;
    const int64_t queries = g.one_of({1, 5, 16, 37, 70}), keys = g.one_of({1, 7, 33}), depth = g.one_of({1, 8, 20});
    const bool transposes_keys = g.sometimes();
    ValueId q = transpose(g, g.feed({batch, queries, heads, depth}), {0, 2, 1, 3});
    ValueId k = g.feed({batch, keys, shared, depth});
    k = transpose(g, k, transposes_keys ? Shape{0, 2, 1, 3} : Shape{0, 2, 3, 1});
    const ValueId v = transpose(g, g.feed({batch, keys, shared, g.channels()}), {0, 2, 1, 3});
    if (g.sometimes()) q = with_number(g, Mul, q, 1.5);
    ValueId x =
        with_number(g, g.one_of({Mul, Div}), g.add(MatMul{false, transposes_keys}, {q, k}), g.one_of({1.0, 1.7}));
    for (int64_t masks = g.between(0, 2); masks > 0; --masks) {
      const ValueId mask =
          g.feed({g.one_of<int64_t>({1, batch}), 1, g.sometimes() ? 1 : queries, g.sometimes() ? 1 : keys});
      const ValueId is_set = with_number(g, Greater, mask, 0), fill = g.scalar_like(x, g.one_of({-1.f, -kInfinity}));
      const int64_t kind = g.between(0, 3);
      x = kind < 2 ? g.binary(Add, kind == 0 ? x : mask, kind == 0 ? mask : x)
                   : g.add(Select{}, {is_set, kind == 2 ? x : fill, kind == 2 ? fill : x});
    }
    x = g.add(Softmax{}, {x});
    if (g.sometimes()) x = g.add(Select{}, {g.binary(NotEqual, x, x), g.scalar_like(x, 0), x});
    const ValueId y = g.add(MatMul{}, {x, v});
    g.check({g.sometimes() ? y : transpose(g, y, g.sometimes() ? Shape{2, 0, 3, 1} : Shape{0, 2, 1, 3})}, "attention");
  });
}

TEST(Lines, AttentionOverAnOpenLength) {
  Builder b;
  const ValueId x = b.input({"x"}, {{DataType::Float32}, {1, Dim::open(), 3, 8}});
  const ValueId heads = transpose(b, x, {0, 2, 1, 3});
  const ValueId turned = transpose(b, reshape(b, heads, {3, -1, 8}), {0, 2, 1});
  const ValueId keys = b.add(Reshape{}, {turned, concat(b, {b.ints({1, 3, 8}), size_of(b, x, 1)}, 0)});
  const ValueId y = b.add(MatMul{}, {b.add(Softmax{}, {b.add(MatMul{}, {heads, keys})}), heads});
  const Graph graph = b.finish({{"y", transpose(b, y, {0, 2, 1, 3})}});
  const Engine engine(graph);
  for (const int length : {40, 1, 70, 40}) {
    const std::array inputs{RandomGraph(length, DataType::Float32).tensor({1, length, 3, 8}, {DataType::Float32})};
    const std::vector<float> got = to_vector<float>(engine.run(inputs)[0]),
                             wanted = to_vector<float>(evaluate(graph, inputs)[0]);
    EXPECT_TRUE(std::ranges::equal(got, wanted, [](float p, float q) { return std::abs(p - q) < 1e-5; })) << length;
    EXPECT_EQ(engine.profile(inputs, 1).size(), 1);
  }
}

TEST(Lines, TransposesJoinAcrossReshapes) {
  for_float_graphs(200, [](RandomGraph& g) {
    const auto shuffled = [&](Shape list) {
      for (int64_t i = 1; i < std::ssize(list); ++i) std::swap(list[i], list[g.between(0, i)]);
      return list;
    };
    const auto sizes = [&] { return shuffled(g.one_of<Shape>({{2, 3, 4}, {6, 4}, {1, 2, 2, 6}, {8, 3, 1}})); };
    const auto turned = [&](ValueId x) { return transpose(g, x, shuffled(axis_range(0, g.type(x).rank()))); };
    const ValueId x = turned(reshape(g, g.feed({24}), sizes()));
    g.check({g.unary(Unary::Neg, turned(reshape(g, x, sizes())))}, "Neg");
  });
}

TEST(Lines, OtherShortTransformsAreProducts) {
  for (const Fourier op : {Fourier{400, false, true}, Fourier{64, true, true}, Fourier{30}, Fourier{16, true}}) {
    RandomGraph g(0, DataType::Float32);
    const ValueId x = op.real && !op.inverse ? g.feed({3, op.length}) : from_pairs(g, g.feed({3, op.input_size(), 2}));
    const ValueId y = g.add(op, {x});
    g.check({op.real && op.inverse ? y : to_pairs(g, y)}, "matrix");
  }
}

TEST(Lines, Cepstra) {
  for_float_graphs(12, [](RandomGraph& g) {
    const ValueId sizes = g.feed({g.between(1, 2), g.between(1, 40), g.one_of({33, 257})});
    const ValueId rate = g.feed_tensor(Tensor::scalar(g.one_of({8000, 16000})));
    g.check({g.add(Mfcc{20, 4000, g.one_of({13, 40}), g.between(1, 13)}, {g.binary(Mul, sizes, sizes), rate})}, "mfcc");
  });
}

}  // namespace
}  // namespace nnferry::testing
