// Recurrent layers as fused operators.
//
// Those keep their state in variable tensors, from one run to the next. Where the layer's state is just that, the
// tensor takes its place. Any other layer gets an operator in front that fills the tensor in each run.
#include <algorithm>

#include "formats/tflite/intermediates.h"
#include "formats/tflite/recurrent.h"
#include "ops/idioms.h"
#include "passes/recurrent.h"

namespace nnferry::tflite {
namespace {

using enum Recurrent::Operand;

const Encoding kFloat{Dtype::Float32}, kInt32{Dtype::Int32};

std::optional<int64_t> code_of(const GateFunction& function) {
  const auto* found = std::ranges::find(kGateFunctions, function);
  return found != std::end(kGateFunctions) ? std::optional(found - kGateFunctions) : std::nullopt;
}

bool has_open_state(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.op.is<Recurrent, Svdf>() && !graph.type(node.outputs[1]).is_static();
  });
}

/// The variable tensor for the state that starts as `operand` and ends as `result`.
ValueId state_tensor(Export& e, int operand, int result, int batch_axis) {
  const Type type = e.result(result);
  ValueId first = e.operand(operand);
  // The runtime stops zeroing its variable tensors at the first one that is sized while it runs.
  if (first != kNone && !has_open_state(e.graph()) && e.take_state(first, e.node().outputs[result]))
    return e.variable_tensor(type);
  if (first == kNone) first = e.constant(Tensor::scalar(0.0f).converted(type.dtype, type.quantization));
  ValueId shape = e.ints(type.shape());
  if (!type.is_static()) {
    // The runtime lays variable tensors out before it knows all sizes, and would not grow this one. A shape that it
    // cannot foresee puts the tensor on the heap.
    shape = concat(e, {size_of(e, e.operand(0), batch_axis), entry(e, shape, 1)}, 0);
    shape = e.put({"SELECT_V2"}, {e.constant(Tensor::scalar(true)), shape, shape}, {e.type(shape)})[0];
  }
  if (type.is_static() && e.runtime().is_before(205)) {  // which lack BROADCAST_TO
    const ValueId whole = e.type(first).dims == type.dims ? first : e.add(Broadcast{}, {first, shape});
    return e.as_variable_tensor(e.put({"MAXIMUM"}, {whole, whole}, {type})[0]);
  }
  // Unlike RESHAPE and TILE, this is not folded away if its operands are constant.
  return e.as_variable_tensor(e.put({"BROADCAST_TO", {}, type.quantized() ? 3 : 2}, {first, shape}, {type})[0]);
}

/// What a variable tensor holds after the operator. The shape comes from its output so that this is read after it.
ValueId last_state(Export& e, ValueId tensor, ValueId output, int batch_axis) {
  const Type type = e.type(tensor);
  const ValueId sizes = e.put({"SHAPE", {{"out_type", int64_t{DataType::Serialize(Dtype::Int32)}}}}, {output},
                              {{kInt32, {e.type(output).rank()}}})[0];
  const ValueId shape = concat(e, {entry(e, sizes, batch_axis), e.ints({type.dims[1].value()})}, 0);
  return e.put({"RESHAPE"}, {tensor, shape}, {type})[0];
}

/// Writes the row's operator with the states from `first_state` on, and concludes the node.
bool finish_layer(Export& e, const Foreign& op, const ValueIds& inputs, int first_state, int batch_axis) {
  ValueIds results = e.put(op, inputs, {e.result()});
  for (size_t i = 1; i < e.node().outputs.size(); ++i)
    results.push_back(last_state(e, inputs[first_state + i - 1], results[0], batch_axis));
  return e.conclude(results);
}

bool is_symmetric_int8(const Type& type) {
  return type.dtype == Dtype::Int8 && type.quantization.zero_points == Shape{0};
}

/// Beside a float input, the kernels take weights that are all int8 with one scale each, or else all float32.
/// Returns whether they stay int8.
bool fit_float_weights(Export& e, ValueIds& inputs, std::vector<int> positions) {
  std::erase_if(positions, [&](int k) { return inputs[k] == kNone; });
  if (std::ranges::all_of(positions, [&](int k) { return is_symmetric_int8(e.type(inputs[k])); })) return true;
  for (const int k : positions) inputs[k] = cast(e, inputs[k], kFloat);
  return false;
}

ValueId bias_or_zeros(Export& e, int64_t count) {
  return e.operand(kBias) != kNone ? e.operand(kBias) : e.constant(Tensor::of(std::vector<float>(count)));
}

float clip_attribute(float bound) { return bound == Clamp::kNoBound ? 0 : bound; }

bool has_operator(const Rewriter& r, const Recurrent& op, const Node& node) {
  // Only TFLite's own integer LSTMs have sum scales, and so fit its kernel.
  const bool has_kernel = !op.sum_scales.empty() || (r.type(node.inputs[kInput]).encoding() == kFloat &&
                                                     r.type(node.output()).encoding() == kFloat);
  // Without an activation, the LSTM kernel reads scratch memory in place of the cell state.
  const bool is_lstm = op.cell == Recurrent::Lstm && op.gate.kind == GateFunction::Sigmoid &&
                       op.output == op.candidate && op.output != kGateFunctions[0];
  return has_kernel && (is_lstm || op.cell == Recurrent::Plain) && code_of(op.candidate) &&
         op.sum_clip == Clamp::kNoBound && node.input(kLengths) == kNone;
}

}  // namespace

bool write_sequence_lstm(Export& e) {
  const auto* op = e.op<Recurrent>();
  if (op == nullptr || op->cell != Recurrent::Lstm) return false;
  const LstmOperands& at = kLstmOperands;
  const int batch_axis = 1 - op->time_axis();
  ValueIds inputs(at.norm_scales + 4, kNone);
  const auto place = [&](ValueId joined, int first, int count) {
    if (joined != kNone) std::ranges::copy(split_gates(e, joined, count), inputs.begin() + first);
  };
  inputs[0] = e.operand(kInput);
  place(e.operand(kWeights), at.weights, 4);
  place(e.operand(kRecurrentWeights), at.recurrent_weights, 4);
  place(e.operand(kPeepholes), at.peepholes, 3);
  place(bias_or_zeros(e, 4 * e.result(2).dims[1].value()), at.biases, 4);
  place(e.operand(kNormScales), at.norm_scales, 4);
  inputs[at.projection] = e.operand(kProjection);
  inputs[at.projection_bias] = e.operand(kProjectionBias);
  inputs[at.hidden] = state_tensor(e, kHidden, 1, batch_axis);
  inputs[at.cell] = state_tensor(e, kCell, 2, batch_axis);
  const bool is_hybrid =
      op->sum_scales.empty() && fit_float_weights(e, inputs, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, at.projection});
  Attributes attributes{{"fused_activation_function", *code_of(op->candidate)},
                        {"cell_clip", clip_attribute(op->cell_clip)},
                        {"proj_clip", clip_attribute(op->projection_clip)},
                        {"time_major", !op->batch_first},
                        {"asymmetric_quantize_inputs", is_hybrid}};
  std::vector<Encoding> inner;
  for (const float scale : op->sum_scales) inner.push_back({Dtype::Int16, {{scale}, {0}}});
  if (!inner.empty()) inner.push_back(op->unprojected);
  add_intermediates(attributes, inner);
  if (e.runtime().is_before(115) && e.operand(kNormScales) == kNone) inputs.resize(at.norm_scales);
  const int version = e.operand_type().dtype == Dtype::Int16 ? 5 : is_hybrid ? 3 : 1;
  return finish_layer(e, {"UNIDIRECTIONAL_SEQUENCE_LSTM", attributes, version}, inputs, at.hidden, batch_axis);
}

bool write_sequence_rnn(Export& e) {
  const auto* op = e.op<Recurrent>();
  if (op == nullptr || op->cell != Recurrent::Plain) return false;
  const int batch_axis = 1 - op->time_axis();
  ValueIds inputs{e.operand(kInput), e.operand(kWeights), e.operand(kRecurrentWeights),
                  bias_or_zeros(e, e.result(1).dims[1].value()), state_tensor(e, kHidden, 1, batch_axis)};
  const bool is_hybrid = fit_float_weights(e, inputs, {1, 2});
  const Attributes attributes{{"fused_activation_function", *code_of(op->candidate)},
                              {"time_major", !op->batch_first},
                              {"asymmetric_quantize_inputs", is_hybrid}};
  return finish_layer(e, {"UNIDIRECTIONAL_SEQUENCE_RNN", attributes, is_hybrid ? 3 : 1}, inputs, 4, batch_axis);
}

bool write_svdf(Export& e) {
  const auto* op = e.op<Svdf>();
  if (op == nullptr) return false;
  ValueIds inputs = e.operands();
  inputs[Svdf::kMemory] = state_tensor(e, Svdf::kMemory, 1, 0);
  const bool is_integer = op->result.quantized();
  const bool is_hybrid = !is_integer && fit_float_weights(e, inputs, {Svdf::kFeatureWeights, Svdf::kTimeWeights});
  const Attributes attributes{
      {"rank", op->rank},
      {"fused_activation_function", *code_of(is_integer ? GateFunction::clamped(Clamp::relu()) : op->activation)},
      {"asymmetric_quantize_inputs", is_hybrid}};
  return finish_layer(e, {"SVDF", attributes, is_hybrid ? 4 : is_integer ? 3 : 1}, inputs, Svdf::kMemory, 0);
}

ValueIds fit_recurrent(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Recurrent>();
  if (op == nullptr) return {};
  return has_operator(r, *op, node) ? run_forwards(r, node) : expand_recurrent(r, node);
}

}  // namespace nnferry::tflite
