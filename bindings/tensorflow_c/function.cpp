// Functions, and the loops that are made of them.
#include "attribute_values.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

namespace {

/// What a TF_WhileParams points into. Its `cond_graph` is this.
struct LoopDraft : TF_Graph {
  OperationGraph outer;
  Endpoints first;
  TF_Graph body = {};
  std::vector<TF_Output> condition_inputs = {}, body_inputs = {}, body_outputs = {};
};

TF_Output placeholder_like(const OperationGraph& graph, const OperationGraph& outer, Endpoint value) {
  const AttrValue shape{.kind = AttrKind::Shape, .shapes = {outer.shape(value)}};
  const int dtype = value.operation->output_types[value.index];
  return {
      wrap(graph.add({.type = "Placeholder",
                      .name = "loop_input_" + std::to_string(graph.extent().operations),
                      .attributes = {{"dtype", single(number_list(AttrKind::Type, &dtype, 1))}, {"shape", shape}}})),
      0};
}

}  // namespace

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash, int num_operations,
                                const TF_Operation* const* operations, int num_inputs, const TF_Output* inputs,
                                int num_outputs, const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  return guarded(status, [&] {
    FunctionOutline outline{name, unwrap_all(inputs, num_inputs), unwrap_all(outputs, num_outputs)};
    if (num_operations >= 0) outline.body = unwrap_all(operations, num_operations);
    for (int i = 0; output_names != nullptr && i < num_outputs; ++i) outline.output_names.emplace_back(output_names[i]);
    if (description != nullptr) outline.description = description;
    outline.append_hash = append_hash != 0;
    return new TF_Function{graph->graph.make_function(outline)};
  });
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return guarded(status, [&] { return new TF_Function{Function::from_message(bytes_of(proto, length))}; });
}

void TF_DeleteFunction(TF_Function* function) { delete function; }
const char* TF_FunctionName(TF_Function* function) { return function->function.name.c_str(); }

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  guarded(status, [&] { fill(function_def, function->function.definition); });
}

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto, size_t length,
                                  TF_Status* status) {
  guarded(status, [&] { function->function.set_attribute(name, bytes_of(proto, length)); });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* value, TF_Status* status) {
  guarded(status, [&] { fill(value, function->function.attribute_message(name)); });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  guarded(status, [&] {
    if (function == nullptr) throw Error("the function is NULL");
    graph->graph.add_function(function->function, gradient != nullptr ? &gradient->function : nullptr);
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) { return static_cast<int>(graph->graph.extent().functions); }

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int room, TF_Status* status) {
  return guarded(status, [&] {
    const auto copy = [](const Function& function) { return new TF_Function{function}; };
    return std::min(copy_out(graph->graph.functions(), functions, room, copy), room);
  });
}

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status* status) {
  LoopDraft* draft = guarded(status, [&] {
    if (count <= 0) throw Error("a loop needs at least one input");
    auto made = std::make_unique<LoopDraft>(LoopDraft{{}, graph->graph, unwrap_all(inputs, count)});
    for (const Endpoint value : made->first) {
      made->condition_inputs.push_back(placeholder_like(made->graph, made->outer, value));
      made->body_inputs.push_back(placeholder_like(made->body.graph, made->outer, value));
      made->body_outputs.push_back({nullptr, -1});
    }
    return made.release();
  });
  if (draft == nullptr) return {0, nullptr, nullptr, {nullptr, 0}, nullptr, nullptr, nullptr, nullptr};
  return {count,
          draft,
          draft->condition_inputs.data(),
          {nullptr, -1},
          &draft->body,
          draft->body_inputs.data(),
          draft->body_outputs.data(),
          nullptr};
}

void TF_FinishWhile(const TF_WhileParams* loop, TF_Status* status, TF_Output* outputs) {
  guarded(status, [&] {
    const auto* draft = static_cast<const LoopDraft*>(loop->cond_graph);
    if (draft == nullptr || loop->name == nullptr)
      throw Error("the TF_WhileParams must come from TF_NewWhile, and get a name");
    const auto function = [&](const TF_Graph& graph, const char* name, const TF_Output* inputs, Endpoints results) {
      return graph.graph.make_function({.name = name,
                                        .inputs = unwrap_all(inputs, loop->ninputs),
                                        .outputs = std::move(results),
                                        .append_hash = true});
    };
    const Function condition = function(*draft, "loop_condition", loop->cond_inputs, {unwrap(loop->cond_output)});
    const Function body =
        function(draft->body, "loop_body", loop->body_inputs, unwrap_all(loop->body_outputs, loop->ninputs));
    copy_out(draft->outer.add_loop(loop->name, draft->first, condition, body), outputs, loop->ninputs, kWrap);
  });
  TF_AbortWhile(loop);
}

void TF_AbortWhile(const TF_WhileParams* loop) { delete static_cast<LoopDraft*>(loop->cond_graph); }
