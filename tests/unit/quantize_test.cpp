// The parts of quantisation that no runtime can judge: gradients, equalisation and the rounding of weights.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "ops/compose.h"
#include "ops/image.h"
#include "quantize/equalization.h"
#include "quantize/gradients.h"
#include "quantize/matrix.h"

namespace nnferry::quant {
namespace {

class Quantize : public testing::Test {
 protected:
  Tensor noise(const Shape& shape) {
    const Tensor tensor(DataType::Float32, shape);
    for (float& value : tensor.values<float>()) value = normal_(random_);
    return tensor;
  }

  /// Its output channels differ much in size.
  ValueId conv(ValueId x, int64_t outputs, WindowAxis axis = {}, int64_t groups = 1, bool transposed = false) {
    const bool is_first = random_() % 2 == 0;
    const Shape input = b_.type(x).shape();
    const int64_t depth = input.back() / groups;
    const Tensor weights =
        noise(is_first ? Shape{outputs, axis.size, axis.size, depth} : Shape{axis.size, axis.size, depth, outputs});
    const Tensor scale = noise({outputs});
    for (float& value : scale.values<float>())
      value /= static_cast<float>(axis.size) * std::sqrt(static_cast<float>(depth));
    ValueIds operands{x, b_.constant(weights), kNone, b_.constant(scale)};
    if (transposed) operands.push_back(b_.ints({input[1] * axis.stride, input[2] * axis.stride}));
    return b_.add(
        Conv{{{axis, axis}, transposed}, is_first ? Conv::OutputsFirst : Conv::OutputsLast, groups, transposed},
        operands);
  }

  /// Has each kind of op that has a gradient, or that equalisation sees through.
  Network network() {
    const ValueId x = b_.input({"x"}, {kFloat32, to_dims(kInput)});
    ValueId y = b_.add(Clamp::relu(), {conv(conv(x, 6, {3, 2, 1, 1, 0}), 12, {2, 1, 2, 1, 1}, 3)});
    const ValueId slopes = b_.constant(noise({8}));  // apart, as compilers differ in the order of arguments
    y = b_.binary(Binary::PRelu, conv(conv(y, 24, {3, 2, 1, 1, 1}, 12), 8, {3, 2}, 2, true), slopes);
    const ValueId gate = b_.unary(Unary::Sigmoid, conv(b_.add(Reduce{Reduce::Mean, {1, 2}, true}, {y}), 8));
    y = b_.binary(Binary::Sub, b_.binary(Binary::Mul, y, gate), conv(y, 8));
    const Window window{{{2}, {2}}, true};
    y = concat(b_, {b_.add(Pool{Pool::Max, window}, {y}), conv(b_.add(Pool{Pool::Average, window}, {y}), 4)}, 3);
    y = conv(b_.add(Resize{Resize::Linear}, {pad(b_, y, {0, 0, 1, 0, 0, 1, 0, 0}), b_.ints({5, 7})}), 8, {1, 2});
    y = conv(slice_axis(b_, b_.add(BlockMove{BlockMove::DepthToSpace, {2, 2}}, {y}), 1, 1, 5), 3);
    y = reshape(b_, y, {2, -1, 3});
    const ValueId weights =
        b_.add(Softmax{}, {b_.binary(Binary::Div, b_.add(MatMul{true}, {y, y}), b_.scalar_like(y, 99))});
    return Network(b_.finish({{"y", b_.add(MatMul{false, true}, {y, weights})}}), /*for_integers=*/false);
  }

  Calibration calibrated(const Network& network) {
    size_t count = 0;
    const Samples samples{[&] { return count++ < 30 ? std::optional(std::vector{noise(kInput)}) : std::nullopt; }};
    return calibrate(network, samples, {});
  }

  static inline const Shape kInput{2, 9, 12, 4};
  Builder b_;
  std::mt19937 random_;
  std::normal_distribution<float> normal_;
};

TEST_F(Quantize, GradientsAgreeWithFiniteDifferences) {
  const Network net = network();
  const Calibration calibration = calibrated(net);
  const std::vector<Parts> parts = parts_of_outputs(net, calibration);
  const Tensor x = noise(kInput);
  std::map<ValueId, std::vector<float>> gradients;
  Gradients(net, calibration, parts).run({x}, 0, [&](ValueId id, auto /*values*/, auto gradient) {
    gradients[id] = {gradient.begin(), gradient.end()};
  });
  const std::vector<float>&at_input = gradients.at(net.graph.inputs[0].value),
        &probe = gradients.at(net.judged[0].value);
  const float size = std::sqrt(dot(at_input, at_input));
  for (int trial = 0; trial < 4; ++trial) {
    constexpr float kStep = 1e-4f;
    const Tensor direction = noise(kInput);
    const auto probed = [&](float step) {
      const Tensor moved = x.cloned();
      add_scaled(moved.values<float>(), step, direction.values<float>());
      return dot(evaluate(net.graph, std::vector{moved})[0].values<float>(), probe);
    };
    EXPECT_NEAR((probed(kStep) - probed(-kStep)) / (2 * kStep), dot(at_input, direction.values<float>()), 0.03 * size);
  }
}

TEST_F(Quantize, EqualisationKeepsTheFunctionAndTheRanges) {
  const Network before = network();
  Network after = before;
  Calibration calibration = calibrated(before);
  const std::vector<Spread> spreads = calibration.spreads;
  const Factors factors = equalize(after, calibration.spreads, sensitivities(before, calibration, {8, false}, {}));
  int grown = 0;
  for (const ValueId id : before.layers()) {
    grown += std::ranges::max(factors[id]) > 1.2f ? 1 : 0;
    if (before.sole_reader(id) != nullptr && before.sole_reader(id)->op.is<Concat>()) continue;
    EXPECT_LE(calibration.spreads[id].greatest(), spreads[id].greatest());
    EXPECT_GE(calibration.spreads[id].least(), spreads[id].least());
  }
  EXPECT_GE(grown, 12);
  const std::vector input{noise(kInput)};
  const Tensor wanted = evaluate(before.graph, input)[0], gap = evaluate(after.graph, input)[0];
  add_scaled(gap.values<float>(), -1, wanted.values<float>());
  EXPECT_LT(dot(gap.values<float>(), gap.values<float>()), 1e-10 * dot(wanted.values<float>(), wanted.values<float>()));
}

TEST_F(Quantize, RoundingMakesUpForItsErrors) {
  const Matrix inputs = Matrix(noise({40, 5})).times(Matrix(noise({5, 200}))), weights(noise({40, 33}));
  const Matrix rounded(weights.tensor().cloned()), nearest(weights.tensor().cloned());
  std::vector<float> errors(33);
  Cholesky(inputs.times_transposed(inputs), 1).round(rounded, errors);
  for (float& value : nearest.values()) value = std::round(value);
  EXPECT_TRUE(std::ranges::all_of(rounded.values(), [](float value) { return value == std::round(value); }));
  const auto error_of = [&](const Matrix& whole) {
    add_scaled(whole.values(), -1, weights.values());
    const Matrix effect = whole.transposed().times(inputs);
    return dot(effect.values(), effect.values());
  };
  EXPECT_LT(error_of(rounded), 0.25 * error_of(nearest));
}

TEST_F(Quantize, ARidgeTooSmallForTheRoundingOfTheMatrixGrows) {
  const Matrix inputs = Matrix(noise({300, 2})).times(Matrix(noise({2, 500}))), solution(noise({300, 1}));
  Cholesky(inputs.times_transposed(inputs), 1e-9f).solve(solution);
  EXPECT_TRUE(std::isfinite(dot(solution.values(), solution.values())));
}

}  // namespace
}  // namespace nnferry::quant
