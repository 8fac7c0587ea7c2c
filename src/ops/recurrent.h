// Recurrent layers. Their arithmetic is stated once, in simpler ops: that is their plain evaluation, and what is
// written or run where no fused operator or kernel serves.
#pragma once

#include "ops/builder.h"

namespace nnferry {

struct GateFunction {
  /// Ramp is clamp(alpha * x + beta): the identity, the ReLUs and the hard sigmoids.
  enum Kind { Sigmoid, Tanh, Ramp, LeakyRelu, ThresholdedRelu, ScaledTanh, Elu, Softsign, Softplus };
  Kind kind;
  float alpha = 1, beta = 0;
  Clamp bounds = {};

  static constexpr GateFunction clamped(Clamp bounds) { return {Ramp, 1, 0, bounds}; }
  ValueId apply(Builder& b, ValueId x) const;
  bool operator==(const GateFunction&) const = default;
};

/// One layer in one direction. With x = weights * input + bias and r = recurrent weights * hidden, a step is
///
///   Plain          hidden = candidate(x + r)
///   Gru            z, reset = gate(x + r);  n = candidate(x + recurrent weights * (reset * hidden))
///   GruResetAfter  z, reset = gate(x + r);  n = candidate(x + reset * (r + reset bias))
///                  hidden = z * hidden + (1 - z) * n
///   Lstm           i, f, o = gate(x + r);  cell = f * cell + i * candidate(x + r);  hidden = o * output(cell)
///
/// Results: the hidden states of all steps, laid out like the input; the last hidden state; an LSTM's last cell state.
/// Quantised states are rounded to their encoding after every step.
struct Recurrent {
  enum Cell { Plain, Gru, GruResetAfter, Lstm };
  /// Weights and bias have the rows of one gate after another: z, reset, n in a GRU, and these in an LSTM.
  enum LstmGate { kInputGate, kForgetGate, kCandidate, kOutputGate };
  /// All from kBias on are optional.
  enum Operand {
    kInput,             ///< [steps, batch, inputs]
    kWeights,           ///< [gates * units, inputs]
    kRecurrentWeights,  ///< [gates * units, outputs]
    kBias,              ///< [gates * units]
    kHidden,            ///< [batch, outputs], before the first step. Zeros if absent.
    kCell,              ///< [batch, units], likewise.
    kResetBias,         ///< [units]
    kPeepholes,         ///< [3 * units]: i and f see the old cell state through these, and o the new one.
    kNormScales,        ///< [gates * units]: each gate's sum is normalised, scaled, and only then given its bias.
    kProjection,        ///< [outputs, units]: a dense layer in front of the hidden state.
    kProjectionBias,    ///< [outputs]
    kLengths,           ///< [batch]: steps past these give zeros and keep the states. A length of 0 zeroes those too.
    kOperandCount,
  };

  Cell cell;
  bool batch_first = false;  ///< The input is [batch, steps, inputs].
  bool reversed = false;     ///< It runs from the last step to the first. Each result stays at the place of its input.
  GateFunction gate{GateFunction::Sigmoid}, candidate{GateFunction::Tanh}, output{GateFunction::Tanh};
  /// Bounds on the size of each gate's sum, of the cell state and of the projection.
  float sum_clip = Clamp::kNoBound, cell_clip = Clamp::kNoBound, projection_clip = Clamp::kNoBound;
  /// An integer LSTM keeps each gate's sum in int16, with these scales, and so saturates it after every addition.
  std::vector<float> sum_scales = {};
  /// It also rounds what it projects.
  Encoding unprojected = {};

  int gates() const { return cell == Lstm ? 4 : cell == Plain ? 1 : 3; }
  int time_axis() const { return batch_first ? 1 : 0; }

  std::string name() const { return cell == Lstm ? "LSTM" : cell == Plain ? "RNN" : "GRU"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;

  // The parts of its arithmetic. Each takes all kOperandCount operands.

  /// The operands as floats, with zeros for absent states.
  ValueIds real_operands(Builder& b, ValueIds operands) const;
  /// The x of all steps, from real operands.
  ValueId input_sums(Builder& b, const ValueIds& real) const;
  struct LstmStep {
    ValueId input, forget, candidate, output, cell, activated_cell, hidden;
  };
  /// Up to the projection, from one step's x + r, and the cell state in `real`.
  LstmStep lstm_step(Builder& b, ValueId all_sums, const ValueIds& real) const;
  /// Its results as floats, by a Loop, from real operands and the x of all steps. `states` are their encodings.
  ValueIds loop_over(Builder& b, ValueId sums, const ValueIds& real, const std::vector<Encoding>& states) const;
  /// Its results, by a Loop.
  ValueIds as_loop(Builder& b, const ValueIds& operands) const;
};

/// A filter over time of a few features of the input, `rank` of which add up to each output.
/// Results: the output, [batch, units], and the next memory.
struct Svdf {
  enum Operand {
    kInput,           ///< [batch, inputs]
    kFeatureWeights,  ///< [units * rank, inputs]
    kTimeWeights,     ///< [units * rank, steps]
    kBias,            ///< [units], optional.
    kMemory,          ///< [batch, units * rank * steps]: the latest values of each feature, oldest first.
  };
  int64_t rank;
  GateFunction activation;
  Encoding result;

  static std::string name() { return "SVDF"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
  ValueIds expanded(Builder& b, const ValueIds& operands) const;
};

/// Evaluates what `build` makes of some constants.
std::vector<Tensor> evaluate_built(Inputs in, const std::function<ValueIds(Builder&, const ValueIds&)>& build);

/// Calls `step` with each position along `axis` of `x`, as a scalar, and the values that the call before has given
/// first. It gives the next of those, then matrices to stack. Results: the last values, then the stacks.
ValueIds scan(Builder& b, ValueId x, int axis, bool reversed, const ValueIds& first,
              const std::function<ValueIds(ValueId position, const ValueIds& carried)>& step);

/// The weights of single gates as one operand, and back. Compact weights stay compact, each gate with its scale.
ValueId join_gates(Builder& b, const ValueIds& gates);
ValueIds split_gates(Builder& b, ValueId joined, int64_t count);
/// Gate k of the result is gate order[k] of `joined`.
ValueId reorder_gates(Builder& b, ValueId joined, const std::vector<int>& order);

}  // namespace nnferry
