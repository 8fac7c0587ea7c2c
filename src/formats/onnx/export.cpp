#include "formats/onnx/export.h"

#include <algorithm>

#include "formats/naming.h"
#include "formats/onnx/codec.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry::onnx {
namespace {

template <class... T>
bool same_op(const Op& a, const Op& b) {
  return ((a.is<T>() && b.is<T>() && *a.as<T>() == *b.as<T>()) || ...);
}

bool is_listed(std::string_view words, const std::string& name) {
  return words.find(' ' + name + ' ') != std::string_view::npos;
}

/// ONNX allows more than ONNX Runtime has kernels for. Narrower types have been widened to these by now.
void expect_kernel(const std::string& name, Kernels kernels, DataType dtype) {
  if (dtype == DataType::String && name == "Pad") refuse("ONNX Runtime has no Pad for strings");
  if (kernels >= (dtype == DataType::Float64 ? Kernels::Reals : is_integer(dtype) ? Kernels::Numbers : Kernels::Any))
    return;
  constexpr std::string_view kForAllNumbers =
      " Abs Add ArgMax ArgMin Div Equal Greater GreaterOrEqual Less LessOrEqual MatMul Max Min Mod Mul Neg Pow Range"
      " ReduceMax ReduceMin ReduceSum Sign Sub Where ";
  constexpr std::string_view kForDoubles = " Clip Exp Log LogSoftmax ReduceMean Relu Sigmoid Softmax Sqrt Tanh ";
  constexpr std::string_view kForAnyType =
      " And Cast Concat DequantizeLinear Expand Gather GatherND Identity Not Or Pad QuantizeLinear Reshape Shape Slice"
      " Tile Transpose ";
  const bool has =
      dtype == DataType::Float32 || is_listed(kForAnyType, name) || is_listed(kForAllNumbers, name) ||
      (dtype == DataType::Float64 ? is_listed(kForDoubles, name) : is_listed(" ReduceMean ReduceProd ", name));
  if (!has) refuse("ONNX Runtime has no {} for {}", name, dtype);
}

}  // namespace

const Writers& writers() {
  static const Writers all = [] {
    Writers list;
    for (const auto family : {
             indexing_writers,
             split_writers,
             text_writers,
             basic_writers,
             recurrent_writers,
             signal_writers,
             detection_writers,
             control_writers,
             fusion_writers,
         }) {
      std::ranges::move(family(), std::back_inserter(list));
    }
    return list;
  }();
  return all;
}

Graph Export::run(Graph core, std::optional<int> opset) {
  constexpr auto kCompact = Builder::Weights::KeptCompact;
  core = rewrite(std::move(core), cleanup_rules() + layout_rules() + channels_first_rules(), kCompact);
  core = rewrite(std::move(core), fusion_rules(opset.value_or(kWrittenOpset)), kCompact);
  core = rewrite(std::move(core), target_rules(), kCompact);
  return Export(std::move(core), opset).translate("the model needs what cannot be written as ONNX");
}

Subgraph Export::body(Graph core) const {
  return std::make_shared<Graph>(Export(std::move(core), opset_).translate("in its body"));
}

Graph Export::translate(const std::string& heading) {
  constexpr int kSizesAsInput = 13;
  if (opset_.value_or(kWrittenOpset) >= kSizesAsInput) join_slices(graph_);
  separate_outputs();
  Graph graph = translate_all(heading);
  name_uniquely(graph);
  return graph;
}

void Export::write() {
  const DataType dtype = operand_type(node().op.is<Select>() ? 1 : 0).dtype;
  for (const Writer& writer : writers()) {
    const ValueIds results = writer.write(*this).values;
    if (results.empty()) continue;
    expect_kernel(writer.name, writer.kernels, dtype);
    conclude(results);
    return;
  }
  for (const auto& [name, row] : operator_table()) {
    if (!row.same_as || !same_op<Unary, Clamp, Binary, Select, Range>(*row.same_as, node().op)) continue;
    expect_kernel(name, row.kernels, dtype);
    conclude({emit(name, operands())});
    return;
  }
  refuse("ONNX has no operator for it");
}

/// A tensor has one name, so an output that has another already gets a copy.
void Export::separate_outputs() {
  std::map<ValueId, std::string> names;
  std::map<std::string, ValueId> sources, written;
  const auto claim = [&](const Port& port) {
    if (port.name.empty() || sources.emplace(port.name, port.value).first->second != port.value) {
      refuse("ONNX needs a name of its own for each input and output, and \"{}\" is not", port.name);
    }
    if (type(port.value).quantization.per_channel()) refuse("\"{}\" has a scale per channel", port.name);
    element_code(type(port.value).dtype);
    return !value(port.value).constant && names.emplace(port.value, port.name).first->second == port.name;
  };
  for (const Port& port : graph_.inputs) claim(port);
  for (Port& port : graph_.outputs) {
    if (claim(port)) continue;
    const auto [known, is_new] = written.emplace(port.name, kNone);
    set_name(port.name);
    if (is_new) known->second = append(Reinterpret{type(port.value)}, {port.value}, {type(port.value)})[0];
    port.value = known->second;
  }
}

ValueId Export::list(ValueId id) {
  if (value(id).constant) return ints(to_vector<int64_t>(value(id).constant));
  const ValueId wide = cast(id, type(id).dtype, DataType::Int64);
  return type(id).rank() == 1 ? wide : emit("Reshape", {wide, ints({-1})});
}

ValueId Export::emit(const std::string& name, ValueIds inputs, Attributes attributes, int opset) {
  return emit_all(name, std::move(inputs), {Type()}, std::move(attributes), opset)[0];
}

ValueIds Export::emit_all(const std::string& name, ValueIds inputs, std::vector<Type> results, Attributes attributes,
                          int opset) {
  while (!inputs.empty() && inputs.back() == kNone) inputs.pop_back();
  Foreign op{name, std::move(attributes), opset};
  if (name.find(':') == std::string::npos) {
    op.version = opset_.value_or(std::max(opset, kWrittenOpset));
    if (opset > std::max(op.version, kWrittenOpset)) {
      refuse("this {} needs --opset {} or later", name, opset);
    }
    const ValueId other = op.version < kWrittenOpset ? backport(*this, op.version, op, inputs) : kNone;
    if (other != kNone) {
      graph_.values[other].type = results[0];
      return {other};
    }
  }
  return put(std::move(op), std::move(inputs), std::move(results));
}

ValueId Export::cast(ValueId id, DataType from, DataType to) {
  return from == to ? id : emit("Cast", {id}, {{"to", element_code(to)}});
}

ValueId Export::scaled(const std::string& name, ValueId id, const Encoding& encoding) {
  const Quantization& q = encoding.quantization;
  element_code(encoding.dtype);
  if (element_size(encoding.dtype) > 2 && !value(id).constant) refuse("ONNX does not quantise to {}", encoding.dtype);
  const Shape shape = q.per_channel() ? Shape{std::ssize(q.scales)} : Shape{};
  const ValueId scale = constant(Tensor::of(q.scales, shape));
  const ValueId zero = constant(Tensor::of(q.zero_points, shape).converted(encoding.dtype));
  const Attributes attributes = q.per_channel() ? Attributes{{"axis", int64_t{q.axis}}} : Attributes{};
  return emit(name, {id, scale, zero}, attributes, kWrittenOpset + (element_size(encoding.dtype) == 2 ? 1 : 0));
}

ValueId Export::quantize(ValueId id, const Encoding& to) { return scaled("QuantizeLinear", id, to); }

ValueId Export::dequantize(ValueId id, const Encoding& from) {
  const Tensor stored = value(id).constant;
  if (stored && from.dtype == DataType::Int4) {
    const Tensor bytes(DataType::Int8, stored.shape(), stored.buffer());
    return scaled("DequantizeLinear", constant(bytes), {DataType::Int8, from.quantization});
  }
  // The bias of an int16 layer, which mostly needs no more than 32 bits.
  if (stored && from.dtype == DataType::Int64) {
    const Tensor wide(from.dtype, stored.shape(), stored.buffer()), narrow = wide.converted(DataType::Int32);
    if (to_vector<int64_t>(narrow) == to_vector<int64_t>(wide)) {
      return dequantize(constant({narrow.dtype(), narrow.shape(), narrow.buffer(), from.quantization}),
                        {narrow.dtype(), from.quantization});
    }
  }
  const bool is_bias = from.dtype == DataType::Int32 &&
                       std::ranges::all_of(from.quantization.zero_points, [](int64_t zero) { return zero == 0; });
  if (stored && element_size(from.dtype) > 2 && !is_bias) return constant(stored.converted(DataType::Float32));
  return scaled("DequantizeLinear", id, from);
}

ValueId Export::copy(ValueId id, const Encoding& from, const Encoding& to) {
  if (from.dtype != to.dtype) refuse("ONNX cannot read {} as {}", from.dtype, to.dtype);
  if (from.quantized()) id = quantize(dequantize(id, from), from);
  if (from == to && to.quantized()) return id;
  return to.quantized() ? quantize(dequantize(id, to), to) : emit("Identity", {id});
}

}  // namespace nnferry::onnx
