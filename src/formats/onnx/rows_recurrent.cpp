// LSTM, GRU and RNN, read and written.
#include <algorithm>
#include <array>

#include "formats/onnx/export.h"
#include "passes/recurrent.h"

namespace nnferry::onnx {
namespace {

using enum Recurrent::Operand;
using Texts = std::vector<std::string>;

enum Input { kX, kW, kR, kB, kSequenceLengths, kFirstHidden, kFirstCell, kP };

/// ONNX has an LSTM's gates in the order i, o, f, candidate, and its peepholes in the order i, o, f.
const std::vector<int> kGatesFromOnnx{0, 2, 3, 1}, kGatesToOnnx{0, 3, 1, 2}, kPeepholeSwap{0, 2, 1};

struct NamedFunction {
  std::string_view name;
  GateFunction function;  ///< With the default parameters.
  int parameters = 0;
  bool has_defaults = true;  ///< On which the standard and ONNX Runtime agree.
};

constexpr std::array<NamedFunction, 11> kFunctions{{
    {"Sigmoid", {GateFunction::Sigmoid}},
    {"Tanh", {GateFunction::Tanh}},
    {"Relu", GateFunction::clamped(Clamp::relu())},
    {"Affine", {GateFunction::Ramp}, 2, false},
    {"HardSigmoid", {GateFunction::Ramp, 0.2f, 0.5f, {0, 1}}, 2},
    {"LeakyRelu", {GateFunction::LeakyRelu, 0.01f}, 1},
    {"ThresholdedRelu", {GateFunction::ThresholdedRelu}, 1, false},
    {"ScaledTanh", {GateFunction::ScaledTanh}, 2, false},
    {"Elu", {GateFunction::Elu}, 1},
    {"Softsign", {GateFunction::Softsign}},
    {"Softplus", {GateFunction::Softplus}},
}};

/// A layer's functions, in the order in which ONNX lists them.
std::vector<GateFunction Recurrent::*> function_fields(Recurrent::Cell cell) {
  if (cell == Recurrent::Plain) return {&Recurrent::candidate};
  if (cell == Recurrent::Lstm) return {&Recurrent::gate, &Recurrent::candidate, &Recurrent::output};
  return {&Recurrent::gate, &Recurrent::candidate};
}

template <class List>
List optional_list(Import& n, std::string_view name) {
  return n.has(name) ? n.get<List>(name) : List();
}

/// Each takes the next alpha and the next beta if it has such a parameter.
std::vector<GateFunction> read_functions(Import& n) {
  const auto alphas = optional_list<std::vector<float>>(n, "activation_alpha"),
             betas = optional_list<std::vector<float>>(n, "activation_beta");
  auto alpha = alphas.begin(), beta = betas.begin();
  std::vector<GateFunction> functions;
  for (const std::string& name : optional_list<Texts>(n, "activations")) {
    const auto* known = std::ranges::find_if(kFunctions, [&](const NamedFunction& named) {
      return std::ranges::equal(named.name, name,
                                [](uint8_t a, uint8_t b) { return std::tolower(a) == std::tolower(b); });
    });
    if (known == kFunctions.end()) refuse("the activation {} is not supported", name);
    const auto take = [&](float& parameter, auto& next, auto end) {
      if (next == end && !known->has_defaults) refuse("runtimes disagree on {} without its parameters", name);
      if (next != end) parameter = *next++;
    };
    GateFunction& function = functions.emplace_back(known->function);
    if (known->parameters > 0) take(function.alpha, alpha, alphas.end());
    if (known->parameters > 1) take(function.beta, beta, betas.end());
  }
  return functions;
}

/// With input_forget the forget gate is one minus the input gate, which for a sigmoid is that of the negated sum.
ValueId forgetting_what_is_input(Builder& b, ValueId weights, int64_t count) {
  if (weights == kNone) return kNone;
  ValueIds gates = split_gates(b, weights, count);
  gates[Recurrent::kForgetGate] = b.unary(Unary::Neg, gates[Recurrent::kInputGate]);
  return join_gates(b, gates);
}

ValueIds operands_of_direction(Import& n, const Recurrent& op, int64_t direction, int64_t directions) {
  Builder& b = n.b;
  const auto own = [&](Input input, int rank, int axis = 0) {
    const ValueId id = n.optional_input(input);
    if (id == kNone) return kNone;
    require(b.type(id).rank() == rank && b.type(id).dims[axis].may_equal(directions),
            "its input {} is {}, which does not fit {} direction(s)", static_cast<int>(input), b.type(id).dims,
            directions);
    return squeeze(b, directions == 1 ? id : slice_axis(b, id, axis, direction, direction + 1), {axis});
  };
  ValueIds in(size_t{kOperandCount}, kNone);
  in[kInput] = n[kX];
  in[kWeights] = own(kW, 3);
  in[kRecurrentWeights] = own(kR, 3);
  in[kHidden] = own(kFirstHidden, 3, op.time_axis());
  in[kLengths] = n.optional_input(kSequenceLengths);
  if (const ValueId biases = own(kB, 2); biases != kNone) {
    ValueIds both = split_gates(b, biases, 2);
    if (op.cell == Recurrent::GruResetAfter) {
      ValueIds recurrent = split_gates(b, both[1], 3);
      in[kResetBias] = std::exchange(recurrent[2], fill_like(b, recurrent[2], 0));
      both[1] = concat(b, recurrent, 0);
    }
    in[kBias] = b.binary(Binary::Add, both[0], both[1]);
  }
  if (op.cell != Recurrent::Lstm) return in;
  in[kCell] = own(kFirstCell, 3, op.time_axis());
  const bool coupled = flag(n, "input_forget");
  if (coupled && op.gate.kind != GateFunction::Sigmoid) refuse("input_forget is supported only with sigmoid gates");
  in[kPeepholes] = own(kP, 2);
  for (const int k : {kWeights, kRecurrentWeights, kBias, kPeepholes}) {
    in[k] = reorder_gates(b, in[k], k == kPeepholes ? kPeepholeSwap : kGatesFromOnnx);
    if (coupled) in[k] = forgetting_what_is_input(b, in[k], k == kPeepholes ? 3 : 4);
  }
  return in;
}

ValueIds read_layer(Import& n, Recurrent::Cell cell) {
  Builder& b = n.b;
  const std::string way = text(n, "direction", "forward");
  require(way == "forward" || way == "reverse" || way == "bidirectional", "there is no direction {}", way);
  const int64_t directions = way == "bidirectional" ? 2 : 1;
  const std::vector<GateFunction> functions = read_functions(n);
  const auto fields = function_fields(cell);
  require(functions.empty() || functions.size() >= directions * fields.size(), "it has {} activations, not {}",
          functions.size(), directions * fields.size());
  Recurrent op{cell, flag(n, "layout")};
  op.sum_clip = real(n, "clip", Clamp::kNoBound);
  require(op.sum_clip > 0, "its clip is {}", op.sum_clip);
  std::vector<ValueIds> results(cell == Recurrent::Lstm ? 3 : 2);
  for (int64_t direction = 0; direction < directions; ++direction) {
    op.reversed = way == "reverse" || direction == 1;
    for (size_t k = 0; k < fields.size() && !functions.empty(); ++k)
      op.*fields[k] = functions[direction * fields.size() + k];
    const ValueIds given = b.add_all(op, operands_of_direction(n, op, direction, directions));
    for (size_t i = 0; i < given.size(); ++i) results[i].push_back(given[i]);
  }
  const int64_t units = b.type(results[1][0]).dims[1].value();
  require(integer(n, "hidden_size", units) == units, "its hidden_size is not that of its weights, {}", units);
  ValueIds stacked;
  for (size_t i = 0; i < std::min(results.size(), n.output_count()); ++i)
    stacked.push_back(stack(b, results[i], op.time_axis() + (i == 0 ? 1 : 0)));
  return stacked;
}

const NamedFunction* name_of(const GateFunction& function) {
  const auto* found = std::ranges::find_if(kFunctions, [&](const NamedFunction& named) {
    return named.function.kind == function.kind && named.function.bounds == function.bounds &&
           (named.parameters > 0 || named.function == function);
  });
  return found != kFunctions.end() ? found : nullptr;
}

/// Whether ONNX has the layer, and ONNX Runtime a kernel for it.
bool is_expressible(const Rewriter& r, const Recurrent& op, const Node& node) {
  const auto has_name = [&](GateFunction Recurrent::*field) {
    const NamedFunction* named = name_of(op.*field);
    return named != nullptr && (op.cell != Recurrent::Plain || named - kFunctions.begin() < 3);
  };
  const auto is_narrow_float = [&](ValueId id) {
    return is_float(r.type(id).dtype) && element_size(r.type(id).dtype) <= 4;
  };
  return std::ranges::all_of(function_fields(op.cell), has_name) &&
         std::ranges::all_of(node.outputs, is_narrow_float) && op.cell_clip == Clamp::kNoBound &&
         op.sum_scales.empty() && node.input(kNormScales) == kNone && node.input(kProjection) == kNone;
}

Attributes attributes_of(const Recurrent& op, int64_t units) {
  Attributes attributes{{"hidden_size", units}};
  if (op.reversed) attributes["direction"] = std::string("reverse");
  if (op.sum_clip != Clamp::kNoBound) attributes["clip"] = op.sum_clip;
  if (op.cell == Recurrent::GruResetAfter) attributes["linear_before_reset"] = int64_t{1};
  Texts names;
  std::vector<float> alphas, betas;
  bool is_usual = true;
  for (const auto field : function_fields(op.cell)) {
    const NamedFunction& named = *name_of(op.*field);
    is_usual &= op.*field == Recurrent{op.cell}.*field;
    names.emplace_back(named.name);
    if (named.parameters > 0) alphas.push_back((op.*field).alpha);
    if (named.parameters > 1) betas.push_back((op.*field).beta);
  }
  if (!is_usual) attributes["activations"] = names;
  if (!alphas.empty()) attributes["activation_alpha"] = alphas;
  if (!betas.empty()) attributes["activation_beta"] = betas;
  return attributes;
}

Rewritten write_layer(Export& e, std::string_view name) {
  const auto* op = e.op<Recurrent>();
  if (op == nullptr || op->name() != name) return kNone;
  const int64_t units = e.result(1).dims[1].value();
  const auto ordered = [&](int k) { return op->cell == Recurrent::Lstm ? reorder_gates(e, e[k], kGatesToOnnx) : e[k]; };
  const auto zeros = [&](int64_t count) { return e.constant(Tensor::of(std::vector<float>(count))); };
  const int64_t rows = op->gates() * units;
  const ValueId bias = e[kBias] != kNone ? ordered(kBias) : zeros(rows);
  const ValueId biases = concat(
      e, e[kResetBias] != kNone ? ValueIds{bias, zeros(2 * units), e[kResetBias]} : ValueIds{bias, zeros(rows)}, 0);
  ValueIds inputs{e[kInput],
                  ordered(kWeights),
                  ordered(kRecurrentWeights),
                  biases,
                  e[kLengths],
                  e[kHidden],
                  e[kCell],
                  reorder_gates(e, e[kPeepholes], kPeepholeSwap)};
  for (const Input k : {kW, kR, kB, kFirstHidden, kFirstCell, kP}) {
    if (inputs[k] != kNone) inputs[k] = unsqueeze(e, inputs[k], 0);
  }
  while (inputs.back() == kNone) inputs.pop_back();
  std::vector<Type> types;
  for (size_t i = 0; i < e.node().outputs.size(); ++i) {
    Dims& dims = types.emplace_back(e.result(i)).dims;
    dims.insert(dims.end() - 2, 1);
  }
  ValueIds results = e.emit_all(op->name(), inputs, types, attributes_of(*op, units));
  for (ValueId& id : results) id = squeeze(e, id, {-3});
  return results;
}

}  // namespace

ValueIds fit_recurrent(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Recurrent>();
  if (op == nullptr || !is_expressible(r, *op, node)) return expand_recurrent(r, node);
  if (op->batch_first) return put_steps_first(r, node);  // ONNX Runtime has no other layout
  ValueIds operands = node.inputs;
  for (int k = 0; k < std::ssize(operands); ++k) {
    if (operands[k] != kNone) operands[k] = cast(r, operands[k], k == kLengths ? kInt32 : kFloat32);
  }
  if (operands == node.inputs) return {};
  ValueIds results = r.add_all(*op, operands);
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(r, results[i], r.type(node.outputs[i]));
  return results;
}

Rows recurrent_rows() {
  const auto read_gru = [](Import& n) {
    return read_layer(n, flag(n, "linear_before_reset") ? Recurrent::GruResetAfter : Recurrent::Gru);
  };
  return {
      {"GRU", read_gru},
      {"LSTM", [](Import& n) { return read_layer(n, Recurrent::Lstm); }},
      {"RNN", [](Import& n) { return read_layer(n, Recurrent::Plain); }},
  };
}

Writers recurrent_writers() {
  Writers all;
  for (const char* name : {"GRU", "LSTM", "RNN"})
    all.push_back({name, [name](Export& e) { return write_layer(e, name); }});
  return all;
}

}  // namespace nnferry::onnx
