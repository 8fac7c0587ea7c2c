// Operators that call subgraphs, and those on variables, which export_state.cpp writes.
#include "formats/tflite/export.h"
#include "formats/variables.h"

namespace nnferry::tflite {
namespace {

const Graph& body_of(Import& in, std::string_view option) { return *in.get<Subgraph>(option); }

ValueIds operands_from(Import& in, size_t first) {
  ValueIds ids;
  for (size_t i = first; i < in.inputs().size(); ++i) ids.push_back(in[i]);
  return ids;
}

/// The runtime copies what is stored into and out of a subgraph, whatever the scales.
ValueIds as_inputs_of(Import& in, const Graph& body, ValueIds arguments) {
  for (size_t i = 0; i < std::min(arguments.size(), body.inputs.size()); ++i) {
    const Type& declared = body.type(body.inputs[i].value);
    if (declared.dtype == in.b.type(arguments[i]).dtype)
      arguments[i] = reinterpret(in.b, arguments[i], declared.quantization);
  }
  return arguments;
}

ValueIds as_results(Import& in, ValueIds results) {
  require(results.size() == in.output_count() || in.declared().dtype == Dtype::Unknown,
          "it has {} outputs, but its subgraph has {}", in.output_count(), results.size());
  for (size_t i = 0; i < results.size(); ++i) results[i] = as_declared(in, results[i], i);
  return results;
}

ValueIds call(Import& in, const Graph& body, size_t first_operand) {
  return as_results(in, in.call(body, as_inputs_of(in, body, operands_from(in, first_operand))));
}

ValueIds read_if(Import& in) {
  const Graph &then_body = body_of(in, "then_subgraph"), &else_body = body_of(in, "else_subgraph");
  return in.variables.branch(
      in[0], [&] { return call(in, then_body, 1); }, [&] { return call(in, else_body, 1); });
}

bool write_if(Export& e) {
  const auto* op = e.op<If>();
  if (op == nullptr) return false;
  const Subgraph then_body = e.subgraph(*op->bodies[0]), else_body = e.subgraph(*op->bodies[1]);
  return e.emit(e.operands(), {{"then_subgraph", then_body}, {"else_subgraph", else_body}});
}

ValueIds read_while(Import& in) {
  const Graph &condition = body_of(in, "cond_subgraph"), &body = body_of(in, "body_subgraph");
  for (size_t i = 0; i < std::min(condition.inputs.size(), body.inputs.size()); ++i) {
    if (condition.type(condition.inputs[i].value).quantization != body.type(body.inputs[i].value).quantization) {
      refuse("its condition and its body read the input {} with different scales", i);
    }
  }
  return as_results(in, in.repeat(condition, body, as_inputs_of(in, body, operands_from(in, 0))));
}

/// WHILE carries all its operands. The first is whether to go on, which is all that its condition reads.
bool write_while(Export& e) {
  const auto* op = e.op<Loop>();
  if (op == nullptr) return false;
  if (op->stacked() != 0) refuse("WHILE cannot stack values");
  Graph body = op->body(), condition;
  body.outputs.insert(body.outputs.end(), body.inputs.begin() + static_cast<ptrdiff_t>(op->carried), body.inputs.end());
  body.inputs.insert(body.inputs.begin(), {"go_on", body.add_value({"go_on", e.operand_type()})});
  std::vector<Type> types;
  for (const Port& port : body.inputs) {
    types.push_back(body.type(port.value));
    condition.inputs.push_back({port.name, condition.add_value({port.name, types.back()})});
  }
  condition.outputs = {{"holds", condition.inputs[0].value}};
  Attributes options{{"cond_subgraph", e.subgraph(std::move(condition))}};
  options["body_subgraph"] = e.subgraph(std::move(body));
  const ValueIds last = e.put({"WHILE", std::move(options)}, e.operands(), std::move(types));
  return e.conclude({last.begin() + 1, last.begin() + 1 + static_cast<ptrdiff_t>(op->carried)});
}

ValueIds read_call_once(Import& in) {
  const Graph& body = body_of(in, "init_subgraph");
  in.variables.initialize([&] { in.call(body, {}); });
  return {};
}

ValueIds read_handle(Import& in) {
  const std::string &container = in.get<std::string>("container"), &name = in.get<std::string>("shared_name");
  return {make_handle(in.b, container.empty() && !name.empty() ? name : container + "/" + name)};
}

ValueIds read_variable(Import& in) { return {as_declared(in, in.variables.read(handle_name(in.b, in[0])))}; }

/// A variable holds stored elements, whatever their scale.
ValueIds read_assignment(Import& in) {
  const std::string& name = handle_name(in.b, in[0]);
  const Type& before = in.b.type(in.variables.has_value(name) ? in.variables.read(name) : in[1]);
  in.variables.assign(name,
                      before.dtype == in.b.type(in[1]).dtype ? reinterpret(in.b, in[1], before.quantization) : in[1]);
  return {};
}

}  // namespace

Rows control_rows() {
  using enum Code;
  const Writer with_the_state = [](Export&) { return false; };
  return {
      {IF, Options::If, read_if, write_if, {{boolean}}},
      {WHILE, Options::While, read_while, write_while},
      {STABLEHLO_COMPOSITE, Options::NONE,
       [](Import& in) { return call(in, body_of(in, "decomposition_subgraph"), 0); }},
      {CALL_ONCE, Options::CallOnce, read_call_once, with_the_state},
      {VAR_HANDLE, Options::VarHandle, read_handle, with_the_state},
      {READ_VARIABLE, Options::NONE, read_variable, with_the_state},
      {ASSIGN_VARIABLE, Options::NONE, read_assignment, with_the_state},
  };
}

}  // namespace nnferry::tflite
