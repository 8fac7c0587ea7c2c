#include "engine/recurrence.h"

#include <algorithm>
#include <cstring>

#include "ops/compose.h"

namespace nnferry {
namespace {

using enum Recurrent::Operand;

bool has_kernel(const Rewriter& r, const Recurrent& layer, const ValueIds& real) {
  const auto is_known = [&](int k) { return real[k] == kNone || r.is_constant(real[k]); };
  const bool projects_plainly = real[kProjection] == kNone || (is_known(kProjection) && is_known(kProjectionBias) &&
                                                               real[kLengths] == kNone && layer.sum_scales.empty());
  const bool saturates_twice = !layer.sum_scales.empty() && real[kPeepholes] != kNone;
  return r.type(real[kInput]).dtype == DataType::Float32 && real[kNormScales] == kNone && projects_plainly &&
         std::max({layer.gate.kind, layer.candidate.kind, layer.output.kind}) <= GateFunction::Ramp &&
         is_known(kRecurrentWeights) && is_known(kResetBias) && !saturates_twice &&
         std::ranges::adjacent_find(layer.sum_scales, std::not_equal_to()) == layer.sum_scales.end();
}

}  // namespace

Type Recurrence::infer(const Operands& in) const {
  Type type = in[kInput];
  const Dim batch = type.dims[1 - layer.time_axis()];
  const int64_t units = in[kRecurrentWeights].dims[0].value() / layer.gates(),
                outputs = in[kRecurrentWeights].dims[1].value();
  // Sizes that were open when the layer was checked may be known now.
  const auto expect = [&](int k, const char* what, const Dims& dims) {
    if (in.has(k))
      require(std::ranges::equal(in[k].dims, dims, &Dim::may_equal), "the shape of its {} is {}, not {}", what,
              in[k].dims, dims);
  };
  expect(kInput, "sums", {type.dims[0], type.dims[1], in[kRecurrentWeights].dims[0]});
  expect(kHidden, "first hidden state", {batch, outputs});
  expect(kCell, "first cell state", {batch, units});
  expect(kPeepholes, "peephole weights", {3 * units});
  expect(kLengths, "lengths", {batch});
  Dim& steps = type.dims[layer.time_axis()];
  steps = steps + std::ssize(states);
  type.dims[2] = std::max(units, outputs);
  return type;
}

void Recurrence::evaluate(Inputs in, const Tensor& out) const {
  const std::vector<Tensor> joined = evaluate_built(in, [&](Builder& b, const ValueIds& operands) {
    const ValueIds real = layer.real_operands(b, operands);
    ValueIds parts = layer.loop_over(b, real[kInput], real, states);
    for (size_t i = 1; i < parts.size(); ++i) parts[i] = unsqueeze(b, parts[i], layer.time_axis());
    for (ValueId& part : parts) part = pad(b, part, {0, 0, 0, 0, 0, out.shape()[2] - b.type(part).dims[2].value()});
    return ValueIds{concat(b, parts, layer.time_axis())};
  });
  std::memcpy(out.buffer().data(), joined[0].buffer().data(), out.buffer().size());
}

ValueIds hoist_input_sums(Rewriter& r, const Node& node) {
  const auto* layer = node.op.as<Recurrent>();
  if (layer == nullptr) return expand_recurrent(r, node);
  ValueIds real = layer->real_operands(r, node.inputs);
  if (!has_kernel(r, *layer, real)) return expand_recurrent(r, node);
  real[kInput] = layer->input_sums(r, real);
  real[kWeights] = real[kBias] = kNone;
  for (const int state : {kHidden, kCell}) {
    if (node.input(state) == kNone) real[state] = kNone;
  }
  Recurrence op{*layer};
  for (size_t i = 1; i < node.outputs.size(); ++i) op.states.push_back(r.type(node.outputs[i]));
  const ValueId joined = r.add(op, real);
  const int axis = layer->time_axis();
  const int64_t states = std::ssize(op.states);
  ValueIds results{slice_axis(r, joined, axis, 0, -states)};
  for (int64_t i = -states; i < 0; ++i)
    results.push_back(squeeze(r, slice_axis(r, joined, axis, i, i == -1 ? Slice::kFar : i + 1), {axis}));
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& wanted = r.type(node.outputs[i]);
    if (wanted.dims.back() != r.type(joined).dims[2])
      results[i] = slice_axis(r, results[i], -1, 0, wanted.dims.back().value());
    results[i] = cast(r, results[i], wanted);
  }
  return results;
}

}  // namespace nnferry
