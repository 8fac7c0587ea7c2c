// The recurrent step on every instruction set, against the plain evaluation of the layer.
#include "engine_support.h"
#include "ops/recurrent.h"

namespace nnferry::testing {
namespace {

using enum Recurrent::Operand;

const Encoding kFloat32{DataType::Float32};

GateFunction any_function(RandomGraph& g, GateFunction::Kind usual) {
  if (!g.sometimes()) return {usual};
  return g.one_of<GateFunction>(
      {{GateFunction::Sigmoid}, {GateFunction::Tanh}, {GateFunction::Ramp, 0.2f, 0.5f, {0, 1}}});
}

/// With the operands that every kind of layer has.
ValueIds operands_for(RandomGraph& g, const Recurrent& op, int64_t batch, int64_t units) {
  const int64_t steps = g.between(1, 5), inputs = g.between(1, 9), rows = op.gates() * units;
  ValueIds in(size_t{Recurrent::kOperandCount}, kNone);
  in[kInput] = g.feed(op.batch_first ? Shape{batch, steps, inputs} : Shape{steps, batch, inputs});
  in[kWeights] = g.constant(g.tensor({rows, inputs}, kFloat32));
  in[kRecurrentWeights] = g.constant(g.tensor({rows, units}, kFloat32, 1 / std::sqrt(static_cast<float>(units))));
  if (!g.sometimes()) in[kBias] = g.constant(g.tensor({rows}, kFloat32));
  return in;
}

TEST(EngineRecurrent, FloatLayers) {
  for (int seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    Recurrent op{static_cast<Recurrent::Cell>(seed % 4), g.sometimes(), g.sometimes()};
    op.gate = any_function(g, GateFunction::Sigmoid);
    op.candidate = any_function(g, GateFunction::Tanh);
    op.output = any_function(g, GateFunction::Tanh);
    if (g.sometimes()) op.sum_clip = 1.5f;
    if (g.sometimes()) op.cell_clip = 0.6f;
    const int64_t batch = g.one_of<int64_t>({1, 1, 2, 7, 27}), units = g.channels();
    ValueIds in = operands_for(g, op, batch, units);
    if (!g.sometimes()) in[kHidden] = g.feed({batch, units});
    if (op.cell == Recurrent::Lstm && !g.sometimes()) in[kCell] = g.feed({batch, units});
    if (op.cell == Recurrent::Lstm && g.sometimes()) in[kPeepholes] = g.constant(g.tensor({3 * units}, kFloat32));
    if (op.cell == Recurrent::GruResetAfter) in[kResetBias] = g.constant(g.tensor({units}, kFloat32));
    if (g.sometimes()) {
      std::vector<int32_t> lengths(batch);
      for (int32_t& length : lengths) length = static_cast<int32_t>(g.between(0, 5));
      in[kLengths] = g.feed_tensor(Tensor::of(lengths));
    }
    g.check(g.add_all(op, in), "recurrent f32");
  }
}

TEST(EngineRecurrent, ProjectedLayers) {
  for (int seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Float32);
    Recurrent op{Recurrent::Lstm, g.sometimes(), g.sometimes()};
    if (g.sometimes()) op.projection_clip = 0.3f;
    const int64_t batch = g.one_of<int64_t>({1, 2, 27}), units = g.channels(), outputs = g.channels();
    ValueIds in = operands_for(g, op, batch, units);
    in[kRecurrentWeights] = g.constant(g.tensor({4 * units, outputs}, kFloat32, 0.2f));
    in[kProjection] = g.constant(g.tensor({outputs, units}, kFloat32, 0.2f));
    if (g.sometimes()) in[kProjectionBias] = g.constant(g.tensor({outputs}, kFloat32));
    in[kHidden] = g.feed({batch, outputs});
    in[kCell] = g.feed({batch, units});
    g.check(g.add_all(op, in), "recurrent f32");
  }
}

TEST(EngineRecurrent, QuantisedStatesAreRoundedInEachStep) {
  for (int seed = 0; seed < 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph g(seed, DataType::Int8);
    Recurrent op{Recurrent::Lstm, g.sometimes()};
    op.sum_scales.assign(4, 0x1p-15f);  // so that sums saturate at 1
    const int64_t batch = g.between(1, 3), units = g.channels();
    ValueIds in = operands_for(g, op, batch, units);
    in[kHidden] = g.feed({batch, units});
    in[kCell] = g.feed_tensor(g.tensor({batch, units}, {DataType::Int16, {{0x1p-5f}, {0}}}));
    g.check(g.add_all(op, in), "recurrent f32");
  }
}

TEST(EngineRecurrent, WithoutStepsTheStatesStay) {
  Builder b;
  const Tensor none(DataType::Float32, {0, 1, 1}), first = Tensor::of(std::vector{0.25f}, {1, 1});
  const ValueId x = b.input({"x"}, Type::of(none)), weights = b.constant(first);
  const ValueIds results = b.add_all(Recurrent{Recurrent::Plain}, {x, weights, weights, kNone, b.constant(first)});
  const std::vector<Tensor> got = Engine(b.finish({{"y", results[0]}, {"last", results[1]}}), {}).run({&none, 1});
  EXPECT_EQ(got[0].shape(), none.shape());
  EXPECT_EQ(to_vector<float>(got[1]), std::vector{0.25f});
}

}  // namespace
}  // namespace nnferry::testing
