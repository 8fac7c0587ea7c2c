#include "ops/control.h"

#include <gmock/gmock.h>

#include "engine/engine.h"
#include "formats/variables.h"
#include "ops/compose.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Encoding kFloat{DataType::Float32}, kInt{DataType::Int32};

std::vector<Port> ports(const ValueIds& ids) {
  std::vector<Port> result;
  for (const ValueId id : ids) result.push_back({message("y{}", result.size()), id});
  return result;
}

/// By plain evaluation, which the engine and the rewritten graph must agree with.
std::vector<Tensor> results_of(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> wanted = evaluate(graph, inputs);
  const Graph lowered = rewrite(graph, simplification_rules() + Rules{carry_stacks, expand_expectation});
  EXPECT_FALSE(
      lowered.has_node([](const Node& node) { return node.op.is<Loop>() && node.op.as<Loop>()->stacked() > 0; }));
  for (const auto& got : {Engine(graph).run(inputs), Engine(lowered).run(inputs), evaluate(lowered, inputs)}) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      EXPECT_EQ(got[i].shape(), wanted[i].shape());
      EXPECT_EQ(to_vector<float>(got[i]), to_vector<float>(wanted[i]));
    }
  }
  return wanted;
}

/// Doubles x `n` times. Gives the last x, all of them end to end, and their stack.
Graph doubling() {
  Builder b;
  const ValueId n = b.input({"n"}, {kInt, {}}), x = b.input({"x"}, {kFloat, {Dim::open()}});
  const ValueId zero = b.scalar_like(n, 0);
  ValueIds results = loop(b, b.binary(Binary::Less, zero, n), {zero, x, x}, [&](const ValueIds& carried) {
    const ValueId i = b.binary(Binary::Add, carried[0], b.scalar_like(n, 1));
    const ValueId twice = b.binary(Binary::Add, carried[1], carried[1]);
    return Iteration{b.binary(Binary::Less, i, n), {i, twice, concat(b, {carried[2], twice}, 0)}, {twice}};
  });
  EXPECT_EQ(b.type(results[1]), b.type(x));
  EXPECT_NE(b.type(results[2]), b.type(x));
  results[2] = b.unary(Unary::Neg, results[2]);
  return b.finish(ports({results[1], results[2], results[3]}));
}

TEST(Loop, CarriesGrowsAndStacks) {
  const auto results = results_of(doubling(), {Tensor::scalar(2), Tensor::of<float>({1, 3})});
  EXPECT_THAT(to_vector<float>(results[0]), ElementsAre(4, 12));
  EXPECT_THAT(to_vector<float>(results[1]), ElementsAre(-1, -3, -2, -6, -4, -12));
  EXPECT_EQ(results[2].shape(), (Shape{2, 2}));
  EXPECT_THAT(to_vector<float>(results[2]), ElementsAre(2, 6, 4, 12));
}

TEST(Loop, WithoutIterationKeepsTheSizesOfItsStacks) {
  EXPECT_EQ(results_of(doubling(), {Tensor::scalar(0), Tensor::of<float>({1, 2, 3})})[2].shape(), (Shape{0, 3}));
}

TEST(Loop, EndlessOneIsStopped) {
  Builder b;
  const ValueId x = b.input({"x"}, {kFloat, {}}), yes = b.constant(Tensor::scalar(true));
  const ValueIds last = loop(b, yes, {x}, [&](const ValueIds& carried) { return Iteration{yes, carried}; });
  const Engine engine(b.finish(ports(last)), {.max_loop_seconds = 0.01});
  EXPECT_THAT([&] { engine.run(std::array{Tensor::scalar(1.f)}); },
              ThrowsMessage<Error>(HasSubstr("--max-loop-seconds")));
}

TEST(Branch, ThatDoesNotFitTheSizesFailsOnlyWhenTaken) {
  Builder b;
  const ValueId pick = b.input({"pick"}, {kInt, {1}}), x = b.input({"x"}, {kFloat, {Dim::open()}});
  const ValueIds picked = branch(
      b, pick,
      [&] {
        return ValueIds{b.binary(Binary::Mul, x, b.constant(Tensor::of<float>({1, 2, 3})))};
      },
      [&] { return ValueIds{b.unary(Unary::Neg, x)}; });
  const Graph graph = b.finish(ports(picked));
  const Tensor yes = Tensor::of<int>({1}), no = Tensor::of<int>({0}), two = Tensor::of<float>({5, 6});
  EXPECT_THAT(to_vector<float>(results_of(graph, {yes, Tensor::of<float>({2, 2, 2})})[0]), ElementsAre(2, 4, 6));
  EXPECT_THAT(to_vector<float>(results_of(graph, {no, two})[0]), ElementsAre(-5, -6));
  EXPECT_THAT([&] { Engine(graph).run(std::array{yes, two}); }, ThrowsMessage<Error>(HasSubstr("do not broadcast")));
  const Graph fixed = specialize(graph, {{1}, {2}}, {expand_expectation});
  EXPECT_THAT(to_vector<float>(evaluate(fixed, std::array{no, two})[0]), ElementsAre(-5, -6));
  EXPECT_THROW(evaluate(fixed, std::array{yes, two}), Error);
}

TEST(Variables, AssignedInBodiesLastFromRunToRun) {
  Builder b;
  Variables variables(b);
  const ValueId x = b.input({"x"}, {kFloat, {}});
  for (const char* name : {"total", "step", "unread"}) variables.declare(name, Tensor::scalar(1.f));
  variables.assign("unread", x);
  const auto below_x = [&] { return b.binary(Binary::Less, variables.read("total"), x); };
  const auto add_step = [&] {
    variables.assign("total", b.binary(Binary::Add, variables.read("total"), variables.read("step")));
    return ValueIds();
  };
  variables.loop(below_x(), {}, [&](const ValueIds& /*carried*/) {
    variables.branch(below_x(), add_step, [] { return ValueIds(); });
    return Iteration{below_x(), {}};
  });
  const Graph graph = variables.finish(ports({variables.read("total")}));
  EXPECT_EQ(graph.state.size(), 1);

  const Engine engine(graph);
  NamedTensors state;
  const auto total = [&](float bound, NamedTensors* kept) {
    return engine.run(std::array{Tensor::scalar(bound)}, kept)[0].values<float>()[0];
  };
  EXPECT_EQ(total(4.5, &state), 5);
  EXPECT_EQ(total(2.5, &state), 5);
  EXPECT_EQ(total(2.5, nullptr), 3);
}

TEST(Strings, AreMovedLikeNumbers) {
  Builder b;
  const ValueId words = b.input({"words"}, {{DataType::String}, {2}});
  const ValueId all = concat(b, {b.constant(Tensor::of_strings({std::string("a\0b", 3)}, {1})), words}, 0);
  const Engine engine(b.finish(ports({reshape(b, reverse(b, all, {0}), {3, 1})})));
  const Tensor result = engine.run(std::array{Tensor::of_strings({"x", ""}, {2})})[0];
  EXPECT_EQ(result.shape(), (Shape{3, 1}));
  EXPECT_THAT(std::vector(result.strings().begin(), result.strings().end()),
              ElementsAre("", "x", std::string("a\0b", 3)));
}

}  // namespace
}  // namespace nnferry
