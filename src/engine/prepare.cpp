#include "engine/prepare.h"

#include <algorithm>
#include <numeric>

#include "engine/attention.h"
#include "engine/loops.h"
#include "engine/normalization.h"
#include "engine/recurrence.h"
#include "engine/spectra.h"
#include "engine/subsampling.h"
#include "engine/text.h"
#include "engine/transposes.h"
#include "engine/windows.h"
#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "passes/rules.h"
#include "passes/signal.h"

namespace nnferry {
namespace {

const Encoding kFloat32{DataType::Float32};

bool has_one_positive_scale(const Encoding& type) {
  return type.quantization.scales.size() == 1 && type.quantization.scales[0] > 0;
}

/// The same real numbers, stored 128 higher. The dot-product instructions of x86 take unsigned activations.
Encoding unsigned_form(const Encoding& type) {
  return type.dtype == DataType::Int8 && has_one_positive_scale(type) ? with_other_sign(type) : type;
}

Graph with_unsigned_activations(Graph source) {
  for (Node& node : source.nodes) {
    std::vector<Subgraph> bodies;
    for (const Subgraph& body : node.op.bodies())
      bodies.push_back(std::make_shared<Graph>(with_unsigned_activations(*body)));
    if (!bodies.empty()) node.op = node.op.with_bodies(std::move(bodies));
  }
  const auto is_odd = [](const Value& v) {
    return !v.constant && v.type.quantized() && !has_one_positive_scale(v.type);
  };
  const auto changes = [](const Value& v) { return !v.constant && unsigned_form(v.type) != v.type.encoding(); };
  if (std::ranges::any_of(source.values, is_odd) || std::ranges::none_of(source.values, changes)) return source;

  Builder b;
  ValueIds mapped(source.values.size(), kNone);
  const auto in_form = [&](ValueId id, bool as_unsigned) {
    if (id == kNone) return kNone;
    if (mapped[id] == kNone) mapped[id] = b.constant(source.values[id].constant);
    return cast(b, mapped[id], as_unsigned ? unsigned_form(source.type(id)) : source.type(id).encoding());
  };
  for (const Port& port : source.inputs) {
    b.set_name(port.name);
    mapped[port.value] = b.input(port, source.type(port.value));
    mapped[port.value] = in_form(port.value, true);
  }
  for (const Node& node : source.nodes) {
    b.set_name(node.name);
    const bool reads_raw_bytes = node.op.is<Reinterpret>() || node.op.returns_results();
    ValueIds inputs;
    for (const ValueId id : node.inputs) {
      const bool is_weights = node.op.is<Conv>() && !inputs.empty() && id != kNone && source.values[id].constant;
      inputs.push_back(in_form(id, !reads_raw_bytes && !is_weights));
    }
    const Encoding &declared = source.type(node.output()),
                   result = reads_raw_bytes ? declared : unsigned_form(declared);
    const ValueIds results = b.add_all(node.op.is<Cast>() ? Op(Cast{result}) : node.op, inputs, result);
    for (size_t i = 0; i < results.size(); ++i) {
      mapped[node.outputs[i]] = results[i];
      mapped[node.outputs[i]] = in_form(node.outputs[i], true);
    }
  }
  for (Port& port : source.outputs) {
    b.set_name(port.name);
    port.value = in_form(port.value, false);
  }
  return b.finish(source.outputs);
}

bool is_byte(const Encoding& type) {
  return (type.dtype == DataType::UInt8 || type.dtype == DataType::Int8) && has_one_positive_scale(type);
}

/// An elementwise op all of whose operands are functions of one 8-bit tensor is such a function too.
ValueId tabulate(Rewriter& r, const Node& node) {
  const Type& result = r.type(node.output());
  if (!is_elementwise(node.op) || !is_byte(result)) return kNone;
  std::vector<uint8_t> every_byte(256);
  std::iota(every_byte.begin(), every_byte.end(), 0);
  // A table that another node needs too is read through only if that is what joins the operands.
  for (const bool through_shared : {false, true}) {
    ValueId origin = kNone;
    std::vector<Tensor> operands;
    for (const ValueId id : node.inputs) {
      if (r.is_constant(id) && r[id].constant.size() == 1) {
        operands.push_back(r[id].constant.reshaped({}));
        continue;
      }
      const Node* lookup = through_shared ? r.producer<Lookup>(id) : r.sole_producer<Lookup>(id);
      const bool through = lookup != nullptr && id != origin;
      const ValueId from = through ? lookup->inputs[0] : id;
      if ((origin != kNone && from != origin) || !is_byte(r.type(from)) || r.type(from).dims != result.dims) break;
      origin = from;
      const Type& type = r.type(id);
      operands.push_back(through ? lookup->op.as<Lookup>()->table
                                 : Tensor(type.dtype, {256}, Tensor::of(every_byte).buffer(), type.quantization));
    }
    if (operands.size() == node.inputs.size() && origin != kNone)
      return r.add(Lookup{node.op.evaluate(operands, result)}, {origin});
  }
  return kNone;
}

Operands operands_of(const Rewriter& r, const Node& node) {
  std::vector<const Value*> values;
  for (const ValueId id : node.inputs) values.push_back(id == kNone ? nullptr : &r[id]);
  return Operands(std::move(values));
}

/// Plain evaluation computes quantised ops in float32 as well, so this changes nothing but the speed.
ValueId compute_in_float(Rewriter& r, const Node& node) {
  const Op& op = node.op;
  if (!op.is<Conv, MatMul, Binary, Unary, Clamp, Pool, Softmax>() ||
      !r.type(node.inputs[0]).quantized() != !r.type(node.output()).quantized())
    return kNone;
  if (op.is<Conv>() && !r.is_constant(node.inputs[Conv::kWeights])) return kNone;
  const size_t numbers = op.is<Conv>() ? std::min<size_t>(node.inputs.size(), Conv::kOutputSize) : node.inputs.size();
  const auto operands = std::span(node.inputs).first(numbers);
  const auto is_quantized = [&](ValueId id) { return id != kNone && r.type(id).quantized(); };
  const auto in_bytes = [&](ValueId id) { return is_quantized_byte(r.type(id)); };
  if (std::ranges::none_of(operands, is_quantized) || r.type(node.output()).dtype == DataType::Float64) return kNone;
  if (in_bytes(node.inputs[0]) && in_bytes(node.output())) {
    if (op.is<Conv>() ? has_byte_weights(*op.as<Conv>(), operands_of(r, node))
                      : !op.is<Softmax, MatMul>() && std::ranges::all_of(operands, in_bytes))
      return kNone;
  }
  ValueIds inputs = node.inputs;
  for (size_t i = 0; i < numbers; ++i) inputs[i] = inputs[i] == kNone ? kNone : cast(r, inputs[i], kFloat32);
  const ValueId result = r.add(op, inputs);
  return cast(r, result, r.type(node.output()));
}

}  // namespace

void Lookup::evaluate(Inputs in, const Tensor& out) const {
  const std::byte* indices = in[0].buffer().data();
  for (int64_t i = 0; i < out.size(); ++i)
    out.buffer().data()[i] = table.buffer().data()[std::to_integer<int>(indices[i])];
}

bool is_quantized_byte(const Encoding& type) { return type.dtype == DataType::UInt8 && has_one_positive_scale(type); }

bool has_byte_weights(const Conv& conv, const Operands& in) {
  const Type& weights = in[Conv::kWeights];
  const Quantization& q = weights.quantization;
  if (element_size(weights.dtype) != 1 || q.empty() || in.has(Conv::kScale)) return false;
  // Deeper than this, a sum of products might not fit in 32 bits.
  constexpr int64_t kDeepest = 1 << 15;
  return (!q.per_channel() || q.axis == conv.output_axis()) && std::ranges::min(q.scales) > 0 &&
         std::ranges::count(q.zero_points, q.zero_points[0]) == std::ssize(q.zero_points) &&
         weights.count() / kDeepest < weights.dims[conv.output_axis()].value() &&
         (!in.has(Conv::kBias) || in[Conv::kBias].dtype == DataType::Int32);
}

Rules kernel_rules() {
  return Rules{part_before_reshape, hoist_input_sums, tabulate, compute_in_float} + window_rules() +
         normalization_rules() + attention_rules() + transpose_rules() + spectrum_rules() +
         Rules{hoist_from_loop, join_text_moves, compare_with_text};
}

Graph prepare_for_kernels(Graph graph) {
  return rewrite(with_unsigned_activations(hoist_subsampling(std::move(graph))), cleanup_rules() + kernel_rules());
}

}  // namespace nnferry
