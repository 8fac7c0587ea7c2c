// The recurrent layers in simpler ops.
#include <algorithm>

#include "ops/control.h"
#include "ops/formulas.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/recurrent.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;
using enum Recurrent::Operand;

const Encoding kFloat32{DataType::Float32};

ValueId dense(Builder& b, ValueId x, ValueId weights, ValueId bias = kNone) {
  return b.add(Conv{}, {x, weights, bias});
}

ValueId clipped(Builder& b, ValueId x, float bound) {
  return bound == Clamp::kNoBound ? x : b.add(Clamp{-bound, bound}, {x});
}

/// The nearest numbers that an encoding has.
ValueId rounded(Builder& b, ValueId x, const Encoding& encoding) {
  return encoding.quantized() ? cast(b, cast(b, x, encoding), b.type(x)) : x;
}

ValueId saturated(Builder& b, const Recurrent& op, ValueId sum, int gate) {
  return op.sum_scales.empty() ? sum : clipped(b, sum, 0x1p15f * op.sum_scales[gate]);
}

ValueId normalized(Builder& b, ValueId x) {
  constexpr double kEpsilon = 1e-8;
  const Reduce mean{Reduce::Mean, {1}, true};
  const ValueId centred = b.binary(Sub, x, b.add(mean, {x}));
  const ValueId variance = b.add(mean, {b.binary(Mul, centred, centred)});
  return b.binary(Mul, centred, b.unary(Unary::Rsqrt, with_number(b, Add, variance, kEpsilon)));
}

ValueId gru_step(Builder& b, const Recurrent& op, ValueId x, const ValueIds& in) {
  const ValueId hidden = in[kHidden];
  const int64_t units = b.type(in[kRecurrentWeights]).dims[1].value();
  const ValueIds weights = split_gates(b, in[kRecurrentWeights], 3), sums = split(b, x, 1, {2 * units, units});
  const ValueId both = b.binary(Add, sums[0], dense(b, hidden, join_gates(b, {weights[0], weights[1]})));
  const ValueIds gates = split_evenly(b, op.gate.apply(b, clipped(b, both, op.sum_clip)), 1, 2);
  const ValueId recurrent = op.cell == Recurrent::Gru
                                ? dense(b, b.binary(Mul, gates[1], hidden), weights[2])
                                : b.binary(Mul, gates[1], dense(b, hidden, weights[2], in[kResetBias]));
  const ValueId candidate = op.candidate.apply(b, clipped(b, b.binary(Add, sums[1], recurrent), op.sum_clip));
  const ValueId rest = b.binary(Sub, b.scalar_like(x, 1), gates[0]);
  return b.binary(Add, b.binary(Mul, gates[0], hidden), b.binary(Mul, rest, candidate));
}

/// The hidden state, and an LSTM's cell state.
ValueIds next_states(Builder& b, const Recurrent& op, ValueId x, const ValueIds& in) {
  if (op.gates() == 3) return {gru_step(b, op, x, in)};
  const ValueId sums = b.binary(Add, x, dense(b, in[kHidden], in[kRecurrentWeights]));
  if (op.cell == Recurrent::Plain) return {op.candidate.apply(b, clipped(b, sums, op.sum_clip))};
  const Recurrent::LstmStep step = op.lstm_step(b, sums, in);
  if (in[kProjection] == kNone) return {step.hidden, step.cell};
  const ValueId projected = dense(b, rounded(b, step.hidden, op.unprojected), in[kProjection], in[kProjectionBias]);
  return {clipped(b, projected, op.projection_clip), step.cell};
}

/// `x` in the rows for which a condition on the batch holds, and `other` in the rest.
ValueId in_rows(Builder& b, ValueId condition, ValueId x, ValueId other) {
  return b.add(Select{}, {unsqueeze(b, condition, 1), x, other});
}

}  // namespace

ValueId GateFunction::apply(Builder& b, ValueId x) const {
  switch (kind) {
    case Sigmoid: return b.unary(Unary::Sigmoid, x);
    case Tanh: return b.unary(Unary::Tanh, x);
    case LeakyRelu: return with_number(b, PRelu, x, alpha);
    case ThresholdedRelu: return b.add(Select{}, {with_number(b, Greater, x, alpha), x, b.scalar_like(x, 0)});
    case ScaledTanh: return with_number(b, Mul, b.unary(Unary::Tanh, with_number(b, Mul, x, beta)), alpha);
    case Elu: return elu(b, x, alpha);
    case Softsign: return b.binary(Div, x, with_number(b, Add, b.unary(Unary::Abs, x), 1));
    case Softplus: return b.unary(Unary::Softplus, x);
    case Ramp: break;
  }
  const ValueId line = with_number(b, Add, with_number(b, Mul, x, alpha), beta);
  return bounds == Clamp{} ? line : b.add(bounds, {line});
}

ValueIds scan(Builder& b, ValueId x, int axis, bool reversed, const ValueIds& first,
              const std::function<ValueIds(ValueId position, const ValueIds& carried)>& step) {
  const ValueId length = size_of(b, x, axis), steps = reshape(b, length, {}), zero = b.scalar_like(steps, 0);
  const auto carried = std::ssize(first);
  ValueIds with_count = first;
  with_count.push_back(zero);
  const ValueId last = with_number(b, Sub, steps, 1);
  ValueIds results = loop(b, b.binary(Less, zero, steps), with_count, [&](const ValueIds& current) {
    const ValueId done = current.back(), next = with_number(b, Add, done, 1);
    const ValueIds given = step(reversed ? b.binary(Sub, last, done) : done, {current.begin(), current.end() - 1});
    Iteration iteration{
        b.binary(Less, next, steps), {given.begin(), given.begin() + carried}, {given.begin() + carried, given.end()}};
    iteration.carried.push_back(next);
    return iteration;
  });
  results.erase(results.begin() + carried);
  // A loop does not know how often it runs, so its results are told their sizes again.
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    ValueId& result = results[i];
    if (i < carried) {
      if (b.type(result) != b.type(first[i])) result = b.add(Reshape{}, {result, b.add(ShapeOf{}, {first[i]})});
      continue;
    }
    if (reversed) result = reverse(b, result, {0});
    result = b.add(Reshape{}, {result, concat(b, {length, size_of(b, x, 1 - axis), size_of(b, result, 2)}, 0)});
    if (axis == 1) result = transpose(b, result, {1, 0, 2});
  }
  return results;
}

ValueIds Recurrent::real_operands(Builder& b, ValueIds operands) const {
  operands.resize(kOperandCount, kNone);
  const Encoding real = b.type(operands[kInput]).dtype == DataType::Float64 ? Encoding{DataType::Float64} : kFloat32;
  for (int k = 0; k < kOperandCount; ++k) {
    if (operands[k] != kNone) operands[k] = cast(b, operands[k], k == kLengths ? Encoding{DataType::Int32} : real);
  }
  const Dims recurrent = b.type(operands[kRecurrentWeights]).dims;
  const auto zeros = [&](int64_t width) {
    const ValueId batch = size_of(b, operands[kInput], 1 - time_axis());
    return b.add(Broadcast{}, {b.scalar_like(operands[kInput], 0), concat(b, {batch, b.ints({width})}, 0)});
  };
  if (operands[kHidden] == kNone) operands[kHidden] = zeros(recurrent[1].value());
  if (operands[kCell] == kNone && cell == Lstm) operands[kCell] = zeros(recurrent[0].value() / gates());
  return operands;
}

ValueId Recurrent::input_sums(Builder& b, const ValueIds& real) const {
  const ValueId x = dense(b, real[kInput], real[kWeights], real[kNormScales] == kNone ? real[kBias] : kNone);
  if (std::ranges::adjacent_find(sum_scales, std::not_equal_to()) == sum_scales.end()) return saturated(b, *this, x, 0);
  ValueIds sums = split_evenly(b, x, 2, gates());
  for (int k = 0; k < gates(); ++k) sums[k] = saturated(b, *this, sums[k], k);
  return concat(b, sums, 2);
}

Recurrent::LstmStep Recurrent::lstm_step(Builder& b, ValueId all_sums, const ValueIds& real) const {
  const ValueIds sums = split_evenly(b, all_sums, 1, 4);
  const auto value_of = [&](LstmGate k, ValueId seen_cell) {
    ValueId sum = saturated(b, *this, sums[k], k);
    if (real[kPeepholes] != kNone && k != kCandidate) {
      const ValueId weights = split_gates(b, real[kPeepholes], 3)[std::min<int>(k, 2)];
      sum = saturated(b, *this, b.binary(Add, sum, b.binary(Mul, seen_cell, weights)), k);
    }
    if (real[kNormScales] != kNone) {
      sum = b.binary(Mul, normalized(b, sum), split_gates(b, real[kNormScales], 4)[k]);
      if (real[kBias] != kNone) sum = b.binary(Add, sum, split_gates(b, real[kBias], 4)[k]);
    }
    return (k == kCandidate ? candidate : gate).apply(b, clipped(b, sum, sum_clip));
  };
  LstmStep step{};
  step.input = value_of(kInputGate, real[kCell]);
  step.forget = value_of(kForgetGate, real[kCell]);
  step.candidate = value_of(kCandidate, kNone);
  const ValueId kept = b.binary(Mul, step.forget, real[kCell]);
  step.cell = clipped(b, b.binary(Add, kept, b.binary(Mul, step.input, step.candidate)), cell_clip);
  step.output = value_of(kOutputGate, step.cell);
  step.activated_cell = output.apply(b, step.cell);
  step.hidden = b.binary(Mul, step.output, step.activated_cell);
  return step;
}

ValueIds Recurrent::loop_over(Builder& b, ValueId sums, const ValueIds& real,
                              const std::vector<Encoding>& states) const {
  const ValueId zero = b.scalar_like(sums, 0), lengths = real[kLengths];
  ValueIds first{real[kHidden]};
  if (cell == Lstm) first.push_back(real[kCell]);
  ValueIds results = scan(b, sums, time_axis(), reversed, first, [&](ValueId position, const ValueIds& old) {
    ValueIds now = real;
    std::ranges::copy(old, now.begin() + kHidden);
    ValueIds next = next_states(b, *this, b.add(Gather{time_axis()}, {sums, position}), now);
    for (size_t i = 0; i < old.size(); ++i) next[i] = rounded(b, next[i], states[i]);
    next.push_back(next[0]);
    if (lengths == kNone) return next;
    const ValueId goes_on = b.binary(Less, position, lengths);
    for (size_t i = 0; i < next.size(); ++i) next[i] = in_rows(b, goes_on, next[i], i < old.size() ? old[i] : zero);
    return next;
  });
  std::rotate(results.begin(), results.end() - 1, results.end());
  for (size_t i = 1; i < results.size() && lengths != kNone; ++i) {
    results[i] = in_rows(b, with_number(b, Greater, lengths, 0), results[i], zero);
  }
  return results;
}

ValueIds Recurrent::as_loop(Builder& b, const ValueIds& operands) const {
  const std::vector<Type> types = infer(b.graph().operands(operands));
  const ValueIds real = real_operands(b, operands);
  ValueIds results = loop_over(b, input_sums(b, real), real, {types.begin() + 1, types.end()});
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(b, results[i], types[i]);
  return results;
}

ValueIds Svdf::expanded(Builder& b, const ValueIds& operands) const {
  const auto real = [&](Operand k) { return cast(b, operands[k], kFloat32); };
  const Shape time = b.type(operands[kTimeWeights]).shape();
  const int64_t units = time[0] / rank;
  const ValueId features = cast(b, dense(b, real(kInput), real(kFeatureWeights)), b.type(operands[kMemory]));
  const ValueId older = slice_axis(b, reshape(b, operands[kMemory], {-1, time[0], time[1]}), 2, 1, Slice::kFar);
  const ValueId latest = unsqueeze(b, features, 2), memory = time[1] == 1 ? latest : concat(b, {older, latest}, 2);
  const ValueId terms = b.binary(Mul, cast(b, reshape(b, memory, {-1, units, rank * time[1]}), kFloat32),
                                 reshape(b, real(kTimeWeights), {units, -1}));
  ValueId sum = b.add(Reduce{Reduce::Sum, {2}}, {terms});
  if (operands[kBias] != kNone) sum = b.binary(Add, sum, real(kBias));
  return {cast(b, activation.apply(b, sum), result), reshape(b, memory, {-1, time[0] * time[1]})};
}

}  // namespace nnferry
