// The fused LSTMs, RNNs and SVDF. Each keeps its state in variable tensors among its operands.
#include <algorithm>

#include "formats/tflite/intermediates.h"
#include "formats/tflite/recurrent.h"
#include "formats/variable_operands.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

using enum Recurrent::Operand;

const Encoding kFloat{Dtype::Float32};

GateFunction read_function(Import& in) {
  in.ignore("asymmetric_quantize_inputs");  // float inputs are not rounded here
  const auto code = in.get<int64_t>("fused_activation_function");
  if (code < 0 || code >= std::ssize(kGateFunctions)) refuse("its activation {} is not supported", code);
  return kGateFunctions[code];
}

float scale_of(const Encoding& encoding, const char* what) {
  require(encoding.quantization.scales.size() == 1, "its {} must have one scale", what);
  return encoding.quantization.scales[0];
}

/// The kernels take integer weights as signed and symmetric, though old files call them uint8.
ValueId read_weights(Import& in, int operand) {
  const ValueId id = in.optional_input(operand);
  if (id == kNone || is_float(in.b.type(id).dtype)) return id;
  const Type& type = in.b.type(id);
  const Encoding symmetric{type.dtype == Dtype::UInt8 ? Dtype::Int8 : type.dtype, {{scale_of(type, "weights")}, {0}}};
  return symmetric == type.encoding() ? id : in.b.add(Reinterpret{symmetric}, {id});
}

/// An integer bias is in the scale of the sum that it is added to, whatever the file states.
ValueId read_bias(Import& in, int operand, const std::function<float()>& sum_scale) {
  const ValueId id = in.optional_input(operand);
  return id == kNone || is_float(in.b.type(id).dtype) ? id : reinterpret(in.b, id, {{sum_scale()}, {0}});
}

/// A state as [batch, width], whatever shape the file gives it.
ValueId read_state(Import& in, int operand, Dim width) {
  const Dims& dims = in.b.type(in[operand]).dims;
  return dims.size() == 2 && dims[1] == width ? in[operand] : reshape(in.b, in[operand], {-1, width.value()});
}

void keep_state(Import& in, int operand, ValueId next) {
  const bool has_its_shape = in.b.type(in[operand]).dims == in.b.type(next).dims;
  assign_operand(in, operand, has_its_shape ? next : in.b.add(Reshape{}, {next, in.b.add(ShapeOf{}, {in[operand]})}));
}

const Dims& matrix_dims(const Builder& b, ValueId weights) {
  if (b.type(weights).rank() != 2) refuse("weights that are not matrices, such as diagonal ones, are not supported");
  return b.type(weights).dims;
}

/// An LSTM without an input gate takes one minus its forget gate, which is the sigmoid of the negated sum.
ValueId join_lstm_gates(Builder& b, ValueIds gates, bool is_coupled, bool negates = true) {
  if (std::ranges::count(gates, kNone) == std::ssize(gates)) return kNone;
  require(std::count(gates.begin() + (is_coupled ? 1 : 0), gates.end(), kNone) == 0,
          "only some of its gates have weights or a bias");
  if (!is_coupled) return join_gates(b, gates);
  const Value& forget = b[gates[1]];
  if (negates && forget.constant && forget.type.dtype == Dtype::Int8 &&
      std::ranges::count(forget.constant.values<int8_t>(), -128) > 0) {
    refuse("a weight of -128 is not supported in an LSTM without an input gate");
  }
  gates[0] = negates ? b.unary(Unary::Neg, gates[1]) : gates[1];
  return join_gates(b, gates);
}

/// A second input with weights of its own is one wider input.
void add_input(Builder& b, ValueIds& operands, ValueId input, ValueId weights) {
  if (weights == kNone) return;
  require(input != kNone, "it has weights for an auxiliary input that is missing");
  operands[kInput] = concat(b, {operands[kInput], input}, 2);
  operands[kWeights] = concat(b, {cast(b, operands[kWeights], kFloat), cast(b, weights, kFloat)}, 1);
}

/// The scales inside an integer LSTM.
void read_inner_scales(Import& in, Recurrent& op, const ValueIds& operands, bool is_coupled) {
  const std::vector<Encoding> inner = read_intermediates(in);
  if (!in.b.type(operands[kInput]).quantized()) return;
  if (inner.size() != 5) refuse("an integer LSTM is supported only with 16-bit gates, and so 5 intermediates");
  if (op.candidate.kind != GateFunction::Tanh) refuse("the integer kernel has no activation but TANH");
  for (int k = 0; k < 4; ++k) {
    const Encoding& sum = inner[k == 0 && is_coupled ? 1 : k];
    op.sum_scales.push_back(operands[kNormScales] != kNone ? scale_of(sum, "intermediates") : 0x1p-12f);
  }
  const Type& hidden = in.b.type(operands[kHidden]);
  scale_of(hidden, "hidden state");
  scale_of(in.b.type(operands[kCell]), "cell state");
  scale_of(inner[4], "last intermediate");
  op.unprojected = {hidden.dtype, inner[4].quantization};
  if (operands[kProjection] == kNone && op.unprojected != hidden.encoding()) {
    refuse("it writes its hidden state in one scale and reads it in another");
  }
  if (operands[kProjection] != kNone && op.projection_clip != Clamp::kNoBound &&
      hidden.quantization.zero_points[0] != 0) {
    refuse("proj_clip is not supported on a hidden state with a zero point");
  }
}

/// One direction. It gives the hidden states of all steps.
ValueId read_lstm(Import& in, Recurrent op, const LstmOperands& at, ValueId x, ValueId more = kNone,
                  int more_weights = kNone) {
  Builder& b = in.b;
  op.candidate = op.output = read_function(in);
  if (op.output == kGateFunctions[0]) refuse("LiteRT's results are not those of an LSTM if it has no activation");
  if (const float clip = in.get<float>("cell_clip"); clip > 0) op.cell_clip = clip;
  if (const float clip = in.get<float>("proj_clip"); clip > 0) op.projection_clip = clip;
  const Dims recurrent = matrix_dims(b, in[at.recurrent_weights + 1]);
  const bool is_coupled = in.optional_input(at.weights) == kNone;
  const auto of_gates = [&](int first, int count = 4, bool negates = true) {
    ValueIds gates;
    for (int k = 0; first != kNone && k < count; ++k) gates.push_back(read_weights(in, first + k));
    return join_lstm_gates(b, gates, is_coupled, negates);
  };
  ValueIds operands(size_t{kOperandCount}, kNone);
  operands[kInput] = x;
  operands[kWeights] = of_gates(at.weights);
  operands[kRecurrentWeights] = of_gates(at.recurrent_weights);
  operands[kHidden] = read_state(in, at.hidden, recurrent[1]);
  operands[kCell] = read_state(in, at.cell, recurrent[0]);
  operands[kPeepholes] = of_gates(at.peepholes, 3);
  operands[kNormScales] = of_gates(at.norm_scales, 4, false);
  operands[kProjection] = read_weights(in, at.projection);
  require(operands[kWeights] != kNone, "it has no weights");
  add_input(b, operands, more, of_gates(more_weights));
  read_inner_scales(in, op, operands, is_coupled);
  const auto scale = [&](int operand) { return scale_of(b.type(in[operand]), "input and weights"); };
  ValueIds biases;
  for (int k = 0; k < 4; ++k) {
    biases.push_back(read_bias(in, at.biases + k, [&] {
      return operands[kNormScales] != kNone ? scale(at.norm_scales + k) / 1024 : scale(0) * scale(at.weights + k);
    }));
  }
  operands[kBias] = join_lstm_gates(b, biases, is_coupled);
  operands[kProjectionBias] = read_bias(
      in, at.projection_bias, [&] { return scale(at.projection) * scale_of(op.unprojected, "hidden state"); });
  const ValueIds results = b.add_all(op, operands);
  keep_state(in, at.hidden, results[1]);
  keep_state(in, at.cell, results[2]);
  return results[0];
}

/// One direction, whose weights, recurrent weights, bias and state start at `first`.
ValueId read_rnn(Import& in, Recurrent op, int first, ValueId x, ValueId more = kNone, int more_weights = kNone) {
  if (in.b.type(x).dtype != Dtype::Float32) refuse("it is supported only on float32, not on {}", in.b.type(x).dtype);
  op.candidate = read_function(in);
  const Dim units = matrix_dims(in.b, in[first + 1])[0];
  ValueIds operands{x, read_weights(in, first), read_weights(in, first + 1), in[first + 2],
                    read_state(in, first + 3, units)};
  if (more_weights != kNone) add_input(in.b, operands, more, read_weights(in, more_weights));
  const ValueIds results = in.b.add_all(op, operands);
  keep_state(in, first + 3, results[1]);
  return results[0];
}

Recurrent in_stated_layout(Import& in, Recurrent::Cell cell) { return {cell, !in.get<bool>("time_major")}; }

ValueIds read_lstm_step(Import& in) {
  if (in.get<int64_t>("kernel_type") != 0) refuse("its BASIC kernel is not supported");
  const bool is_one_step = in.b.type(in[0]).rank() == 2;
  const ValueId y = read_lstm(in, {Recurrent::Lstm}, kLstmOperands, is_one_step ? unsqueeze(in.b, in[0], 0) : in[0]);
  return {as_declared(in, is_one_step ? squeeze(in.b, y, {0}) : y)};
}

ValueIds read_sequence_lstm(Import& in) {
  in.ignore("diagonal_recurrent_tensors");  // the kernel goes by their rank
  return {as_declared(in, read_lstm(in, in_stated_layout(in, Recurrent::Lstm), kLstmOperands, in[0]))};
}

ValueIds read_rnn_step(Import& in) {
  return {squeeze(in.b, read_rnn(in, {Recurrent::Plain}, 1, unsqueeze(in.b, in[0], 0)), {0})};
}

ValueIds read_sequence_rnn(Import& in) { return {read_rnn(in, in_stated_layout(in, Recurrent::Plain), 1, in[0])}; }

/// An auxiliary input without weights of its own is what the backward direction reads.
template <Recurrent::Cell kKind>
ValueIds read_both_ways(Import& in) {
  constexpr bool kIsLstm = kKind == Recurrent::Lstm;
  constexpr LstmOperands kForward{1, 5, 9, 12, 16, 17, 35, 36, kNone}, kBackward{18, 22, 26, 29, 33, 34, 37, 38, kNone};
  constexpr int kAuxiliary = kIsLstm ? 39 : 9, kGates = kIsLstm ? 4 : 1;
  const ValueId more = in.optional_input(kAuxiliary);
  const bool is_apart = more != kNone && in.optional_input(kAuxiliary + kGates) == kNone;
  Recurrent op = in_stated_layout(in, kKind);
  for (int axis = 0; is_apart && axis < std::min({2, in.b.type(more).rank(), in.b.type(in[0]).rank()}); ++axis) {
    require(in.b.type(more).dims[axis].may_equal(in.b.type(in[0]).dims[axis]), "its inputs {} and {} differ in length",
            in.b.type(in[0]).dims, in.b.type(more).dims);
  }
  if (is_apart && !kIsLstm && op.batch_first) refuse("LiteRT ignores its auxiliary input unless it is time_major");
  if (kIsLstm && op.batch_first && in.get<bool>("merge_outputs") && in.b.type(in[0]).dims.at(0) != 1) {
    refuse("LiteRT's results are not those of an LSTM with merge_outputs and a batch above 1, unless it is time_major");
  }
  ValueIds results;
  for (const int way : {0, 1}) {
    op.reversed = way == 1;
    const ValueId x = op.reversed && is_apart ? more : in[0];
    const int more_weights = kAuxiliary + 1 + way * kGates;
    results.push_back(kIsLstm ? read_lstm(in, op, op.reversed ? kBackward : kForward, x, more, more_weights)
                              : read_rnn(in, op, 1 + 4 * way, x, more, more_weights));
  }
  return in.get<bool>("merge_outputs") ? ValueIds{concat(in.b, results, 2)} : results;
}

ValueIds read_svdf(Import& in) {
  Builder& b = in.b;
  Svdf op{in.get<int64_t>("rank"), read_function(in), in.declared()};
  if (op.result.quantized()) op.activation = kGateFunctions[0];  // the kernel asks for RELU, and then only saturates
  const ValueId bias =
      read_bias(in, 3, [&] { return scale_of(b.type(in[4]), "state") * scale_of(b.type(in[2]), "weights"); });
  const ValueIds results = b.add_all(op, {in[0], read_weights(in, 1), read_weights(in, 2), bias, in[4]});
  keep_state(in, 4, results[1]);
  return {results[0]};
}

}  // namespace

Rows recurrent_rows() {
  using enum Code;
  return {
      {UNIDIRECTIONAL_SEQUENCE_LSTM,
       Options::SequenceLstm,
       read_sequence_lstm,
       write_sequence_lstm,
       {{f32, q8, q16(5)}}},
      {UNIDIRECTIONAL_SEQUENCE_RNN, Options::SequenceRnn, read_sequence_rnn, write_sequence_rnn, {{f32}}},
      {SVDF, Options::Svdf, read_svdf, write_svdf, {{f32, q8(3)}}},
      {LSTM, Options::Lstm, read_lstm_step},
      {RNN, Options::Rnn, read_rnn_step},
      {BIDIRECTIONAL_SEQUENCE_LSTM, Options::BidirectionalLstm, read_both_ways<Recurrent::Lstm>},
      {BIDIRECTIONAL_SEQUENCE_RNN, Options::BidirectionalRnn, read_both_ways<Recurrent::Plain>},
  };
}

}  // namespace nnferry::tflite
