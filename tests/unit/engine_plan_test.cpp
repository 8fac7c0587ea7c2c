// Bands, aliases, plans for changing shapes, and threads.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "engine_support.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/shape.h"

namespace nnferry::testing {
namespace {

Conv square(int64_t size, int64_t stride = 1, int64_t groups = 1) {
  return {{{{size, stride}, {size, stride}}, true}, Conv::OutputsFirst, groups};
}

/// Errors of one step add up along a quantised chain, so these are in float32.
TEST(Plan, ChainsRunInBands) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const ValueId x = g.feed({g.between(1, 2), g.between(50, 70), g.between(50, 70), 6});
    ValueId y = g.decorate(g.conv(x, square(g.one_of({1, 3})), 40));
    const Shape size = g.type(y).shape();
    switch (seed % 6) {
      case 0: y = g.add(Pool{Pool::Max, square(3, 2).window}, {y}); break;
      case 1: y = g.add(Resize{Resize::Linear, Resize::HalfPixel}, {y, g.ints({g.between(20, 120), 60})}); break;
      case 2:
        y = g.conv(y, {square(3, 2).window, Conv::OutputsFirst, 1, true}, 8, g.ints({2 * size[1], 2 * size[2] - 1}));
        break;
      default: y = g.conv(y, square(g.one_of({3, 5}), g.between(1, 3), 40), 40);
    }
    y = g.conv(y, square(1), 6);
    g.check({g.type(y) == g.type(x) ? g.binary(Binary::Add, y, x) : y}, "in bands");
  }
}

ValueId random_layer(RandomGraph& g, ValueId x) {
  const Shape shape = g.type(x).shape();
  Window window;
  for (int i = 0; i < 2; ++i) {
    const int64_t size = g.between(1, 5);
    window.axes.push_back({size, g.one_of({1, 1, 1, 2}), 1, g.between(0, size - 1), g.between(0, size - 1)});
  }
  const int64_t choice = g.between(0, 5);
  if (choice == 0) return g.add(Pool{g.one_of({Pool::Max, Pool::Average}), window}, {x});
  if (choice == 1)
    return g.add(Resize{g.one_of({Resize::Linear, Resize::Nearest})}, {x, g.ints({g.between(40, 150), 90})});
  if (choice == 2)
    return g.conv(x, {square(g.between(2, 5), 2).window, Conv::OutputsFirst, 1, true}, 16,
                  g.ints({2 * shape[1] - g.between(0, 1), 2 * shape[2]}));
  window.axes[0].dilation = g.between(1, 2);
  window.axes[0].before *= 3;  // whole rows of the result may see nothing but padding
  const int64_t groups = choice == 3 ? 1 : shape[3];
  return g.conv(x, {window, Conv::OutputsFirst, groups}, std::max<int64_t>(groups, choice == 3 ? 48 : 1));
}

/// A tensor that is an output exists whole, so the second graph has no bands.
TEST(Plan, BandsChangeNoBit) {
  int banded = 0;
  for_random_graphs(20, [&](RandomGraph& g) {
    const std::array inputs{g.tensor({g.between(1, 3), g.between(70, 90), 80, 48}, g.encoding(1))};
    ValueId x = g.input({"x"}, Type::of(inputs[0]));
    std::vector<Port> all;
    for (int layer = 0; layer < 3; ++layer) all.push_back({"y", x = random_layer(g, x)});
    const Graph whole = g.finish(all);
    Graph last = whole;
    last.outputs = {whole.outputs.back()};
    const Engine engine(last, {static_cast<int>(g.between(1, 3)), Runs::Few});
    EXPECT_TRUE(engine.run(inputs)[0].buffer().text() == Engine(whole, {1, Runs::Few}).run(inputs)[2].buffer().text());
    banded += std::ranges::any_of(engine.profile(inputs, 1),
                                  [](const StepProfile& step) { return step.kernel.ends_with("in bands"); });
  });
  EXPECT_GE(banded, 40);
}

TEST(Plan, WinogradRunsInBandsOfWholeTiles) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const std::array inputs{g.tensor({1 + seed % 2, g.between(260, 280) / (1 + seed % 2), 130, 3}, g.encoding(1))};
    const ValueId first = g.conv(g.input({"x"}, Type::of(inputs[0])), square(3), 48);
    const ValueId second = g.conv(first, square(3), 48), third = g.conv(second, square(3), 48);
    const ValueId last = seed < 2 ? g.add(Pool{Pool::Max, square(3, 2).window}, {third}) : g.conv(third, square(3), 48);
    const Graph whole = g.finish({{"y", last}, {"y", first}, {"y", second}, {"y", third}});
    Graph banded = whole;
    banded.outputs.resize(1);
    const Engine engine(banded, {1 + seed});
    EXPECT_EQ(engine.profile(inputs, 1)[1].kernel, "winograd f32 4x4, in bands");
    EXPECT_TRUE(engine.run(inputs)[0].buffer().text() == Engine(whole, {1}).run(inputs)[0].buffer().text());
  }
}

TEST(Plan, PixelsThatAStrideSkipsAreNotComputed) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const ValueId x = g.feed({g.between(1, 2), g.between(4, 13), g.between(4, 13), 8});
    const ValueId wide = g.conv(g.conv(x, square(g.between(1, 4), g.between(1, 2)), 4), square(1), 8);
    const ValueId sum = g.decorate(g.binary(Binary::Add, wide, g.feed(g.type(wide).shape())));
    const Conv strided = square(1, g.between(2, 3));
    const ValueIds results{g.conv(sum, strided, 5), g.conv(sum, strided, 7)};
    const Shape kept = g.type(results[0]).shape();
    const std::vector<StepProfile> steps = g.check(results, "matrix");
    for (const StepProfile& step : steps)
      EXPECT_TRUE(step.operations == 0 || step.output[1] * step.output[2] == kept[1] * kept[2]) << step.kernel;
  }
}

TEST(Plan, APointwiseConvolutionGoesBeforeAnEnlargement) {
  for (int seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    const Resize op{g.one_of({Resize::Nearest, Resize::Linear}),
                    g.one_of({Resize::Origin, Resize::Corners, Resize::HalfPixel})};
    const ValueId large = g.add(op, {g.feed({2, 5, 7, 12}), g.ints({g.between(8, 20), g.between(11, 20)})});
    EXPECT_EQ(g.check({g.decorate(g.conv(large, square(1), 9))}, "matrix")[0].output, (Shape{2, 5, 7, 9}));
  }
}

TEST(Plan, AShuffleOfChannelsGoesIntoTheWeights) {
  for (int seed = 0; seed < 10; ++seed) {
    RandomGraph g(seed, DataType::Float32);
    const ValueId y =
        g.conv(g.feed({1, 4, 5, 3}), {square(3).window, g.one_of({Conv::OutputsFirst, Conv::OutputsLast})}, 6);
    EXPECT_EQ(g.check({gather(g, y, g.ints({0, 3, 1, 4, 4, 5}), 3, 0)}, "matrix").size(), 1);
  }
}

TEST(Plan, ProducersWriteIntoConcats) {
  for_random_graphs(40, [](RandomGraph& g) {
    const ValueId x = g.feed({g.between(1, 2), g.between(1, 6), 9, 8});
    const Encoding shared = g.encoding(2);
    const int64_t axis = g.between(0, 3);
    ValueIds parts;
    for (int i = 0; i < 3; ++i) {
      const ValueId y = g.conv(x, square(3, 1, g.one_of({1, 8})), 8);
      parts.push_back(g.add(g.producer(y)->op, g.producer(y)->inputs, shared));
    }
    const ValueId inner = concat(g, {parts[0], parts[1]}, axis);
    const ValueId last = g.sometimes() ? parts[g.between(0, 2)] : g.feed_tensor(g.tensor(g.type(x).shape(), shared));
    const ValueId outer = concat(g, {inner, parts[2], last}, axis);
    g.check(
        g.one_of<ValueIds>({{outer}, {inner, outer}, {outer, parts[1], outer}, {transpose(g, outer, {0, 3, 1, 2})}}),
        "; ");
  });
}

TEST(Plan, AConcatOfProducersCopiesNothing) {
  RandomGraph g(0, DataType::Float32);
  const ValueId x = g.input({"x"}, {{DataType::Float32}, {1, 4, 4, 8}});
  const ValueId joined = concat(g, {g.conv(x, square(1), 5), g.conv(x, square(3), 7)}, 3);
  const Engine engine(g.finish({{"y", reshape(g, joined, {16, 12})}}));
  EXPECT_EQ(engine.profile(std::array{g.tensor({1, 4, 4, 8}, {DataType::Float32})}, 1).size(), 2);
}

TEST(Plan, CopiesAreSplitAmongThreads) {
  for_random_graphs(4, [](RandomGraph& g) {
    const ValueId x = g.feed({2, 2 * g.between(20, 30), 2 * g.between(20, 30), 4 * g.between(5, 9)});
    const ValueId amounts = reshape(g, g.ints({0, 0, 1, 2, 3, 0, 0, 5}), {4, 2});
    g.ties = 0;
    g.check({transpose(g, x, {3, 1, 0, 2}), pad(g, x, amounts), g.add(Pad{Pad::Reflect}, {x, amounts}),
             slice_axis(g, x, 1, -2, 3, -2), g.add(BlockMove{BlockMove::DepthToSpace, {2, 2}}, {x}),
             g.add(BlockMove{BlockMove::SpaceToBatch, {2, 2}}, {x}), x},
            "copy");
  });
}

Graph open_network(RandomGraph& g) {
  const ValueId x = g.input({"x"}, {{DataType::Float32}, {Dim::open(), Dim::open(), Dim::open(), 8}});
  return g.finish({{"y", g.conv(g.conv(x, square(3), 32), square(3, 2, 32), 32)}});
}

TEST(Plan, ManyThreadsFeedManyShapes) {
  RandomGraph g(0, DataType::Float32);
  const Graph graph = open_network(g);
  const Engine engine(graph, {2});
  std::vector<Tensor> inputs, wanted;
  for (int i = 0; i < 12; ++i) {  // more than the engine keeps plans for
    inputs.push_back(g.tensor({1 + i % 2, 10 + 3 * i, 30, 8}, {DataType::Float32}));
    wanted.push_back(Engine(graph).run(std::array{inputs[i]})[0]);
  }
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 4; ++t) {
    threads.emplace_back([&, t] {
      for (int turn = 0; turn < 60; ++turn) {
        const int i = turn * t % 12;
        EXPECT_TRUE(engine.run(std::array{inputs[i]})[0].buffer().text() == wanted[i].buffer().text());
      }
    });
  }
}

TEST(Plan, ThreadsSurviveFork) {
  RandomGraph g(0, DataType::Float32);
  auto engine = std::make_unique<Engine>(open_network(g), EngineOptions{2});
  const std::array inputs{g.tensor({1, 64, 64, 8}, {DataType::Float32})};
  const Tensor wanted = engine->run(inputs)[0];
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool same = engine->run(inputs)[0].buffer().text() == wanted.buffer().text();
    engine.reset();
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Plan, ShapesMayDependOnData) {
  RandomGraph g(0, DataType::Float32);
  const ValueId x = g.unary(Unary::Tanh, g.feed({4, 6}));
  const ValueId shaped = g.add(Reshape{}, {x, g.feed_tensor(Tensor::of<int32_t>({3, 8}))});
  g.check({g.add(Softmax{}, {shaped}), x}, "plain Reshape");
}

TEST(Plan, AFailedRunLeavesTheEngineUsable) {
  Builder b;
  const ValueId index = b.input({"index"}, {{DataType::Int32}, {}});
  const Engine engine(b.finish({{"y", b.add(Gather{}, {b.constant(Tensor::of<float>({5, 7})), index})}}));
  EXPECT_THROW(engine.run(std::array{Tensor::scalar<int32_t>(2)}), Error);
  EXPECT_EQ(engine.run(std::array{Tensor::scalar<int32_t>(1)})[0].values<float>()[0], 7);
}

TEST(Dispatch, TheEnvironmentCapsTheInstructionSet) {
  const char* given = std::getenv("NNFERRY_MAX_ISA");
  const std::string before = given != nullptr ? given : "";
  for (const kernels::Kernels* kernels : kernels::supported()) {
    setenv("NNFERRY_MAX_ISA", kernels->name, 1);
    EXPECT_EQ(instruction_set(), kernels->name);
  }
  setenv("NNFERRY_MAX_ISA", "mmx", 1);
  EXPECT_THROW(instruction_set(), Error);
  setenv("NNFERRY_MAX_ISA", before.c_str(), 1);
}

}  // namespace
}  // namespace nnferry::testing
