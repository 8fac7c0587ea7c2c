// TensorFlow\Graph and TensorFlow\Operation.
#include "graph.h"

#include <charconv>

#include "status.h"
#include "values.h"

namespace nnferry::php {
namespace {

TF_Operation* operation_named(TF_Graph* graph, const std::string& name) {
  expect_no_nul(name, "a name");
  TF_Operation* operation = TF_GraphOperationByName(graph, name.c_str());
  if (operation == nullptr) throw Failure(TF_NOT_FOUND, "the graph has no operation named \"" + name + '"');
  return operation;
}

TF_Output output_of(TF_Operation* operation, zend_long index) {
  if (index < 0 || index >= TF_OperationNumOutputs(operation)) {
    throw Failure(TF_OUT_OF_RANGE,
                  '"' + std::string(TF_OperationName(operation)) + "\" does not have output " + std::to_string(index));
  }
  return {operation, static_cast<int>(index)};
}

std::string name_of(TF_Output output) { return TF_OperationName(output.oper) + (':' + std::to_string(output.index)); }

/// For a method without arguments.
TF_Operation* this_operation(Call call) {
  call.parse("");
  return call.self<OperationObject>().operation;
}

/// For a method whose one argument is the index.
TF_Output chosen_output(Call call) {
  zend_long index = 0;
  call.parse("|l", &index);
  return output_of(call.self<OperationObject>().operation, index);
}

}  // namespace

GraphPointer new_graph() { return {TF_NewGraph(), TF_DeleteGraph}; }

TF_Operation* find_operation(TF_Graph* graph, const zval* value) {
  if (Z_TYPE_P(value) == IS_STRING) return operation_named(graph, std::string(view(Z_STR_P(value))));
  const OperationObject* object = native_if<OperationObject>(value);
  if (object == nullptr)
    throw BadArgument(std::string("expected an Operation or a name, not ") + zend_zval_type_name(value));
  if (object->graph.get() != graph)
    throw BadArgument('"' + std::string(TF_OperationName(object->operation)) + "\" belongs to another graph");
  return object->operation;
}

TF_Output find_output(TF_Graph* graph, std::string_view name) {
  zend_long index = 0;
  if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    zend_long number = 0;
    if (const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, number);
        stop == end && error == std::errc()) {
      index = number;
      name = name.substr(0, colon);
    }
  }
  return output_of(operation_named(graph, std::string(name)), index);
}

TF_Output find_output(TF_Graph* graph, const zval* value) {
  if (Z_TYPE_P(value) == IS_STRING) return find_output(graph, view(Z_STR_P(value)));
  return output_of(find_operation(graph, value), 0);
}

METHOD(Graph, __construct) {
  call.parse("");
  call.construct<GraphObject>(new_graph());
}

METHOD(Graph, import) {
  zval* source = nullptr;
  zend_string* prefix = ZSTR_EMPTY_ALLOC();
  call.parse("z|P", &source, &prefix);
  call.expect_string_or<BufferObject>(source, 1);
  const BufferObject* object = native_if<BufferObject>(source);
  const TF_Buffer bytes =
      object != nullptr ? *object->buffer : TF_Buffer{Z_STRVAL_P(source), Z_STRLEN_P(source), nullptr};
  const Handle<TF_ImportGraphDefOptions> options(TF_NewImportGraphDefOptions());
  TF_ImportGraphDefOptionsSetPrefix(options.get(), ZSTR_VAL(prefix));
  const Outcome outcome;
  TF_GraphImportGraphDef(call.self<GraphObject>().graph.get(), &bytes, options.get(), outcome.get());
  outcome.check();
}

METHOD(Graph, export) {
  call.parse("");
  Handle<TF_Buffer> bytes(TF_NewBuffer());
  const Outcome outcome;
  TF_GraphToGraphDef(call.self<GraphObject>().graph.get(), bytes.get(), outcome.get());
  outcome.check();
  make_object<BufferObject>(call.return_value, std::move(bytes));
}

METHOD(Graph, getOperation) {
  zend_string* name = nullptr;
  call.parse("P", &name);
  const GraphPointer& graph = call.self<GraphObject>().graph;
  if (TF_Operation* operation = TF_GraphOperationByName(graph.get(), ZSTR_VAL(name)))
    make_object<OperationObject>(call.return_value, graph, operation);
}

METHOD(Graph, getOperations) {
  call.parse("");
  const GraphPointer& graph = call.self<GraphObject>().graph;
  array_init(call.return_value);
  size_t cursor = 0;
  while (TF_Operation* operation = TF_GraphNextOperation(graph.get(), &cursor)) {
    zval object;
    make_object<OperationObject>(&object, graph, operation);
    add_next_index_zval(call.return_value, &object);
  }
}

// Private: operations come from graphs and descriptions.
METHOD(Operation, __construct) { call.parse(""); }

METHOD(Operation, getName) { call.give(TF_OperationName(this_operation(call))); }
METHOD(Operation, getType) { call.give(TF_OperationOpType(this_operation(call))); }
METHOD(Operation, getDevice) { call.give(TF_OperationDevice(this_operation(call))); }

METHOD(Operation, getInputs) {
  TF_Operation* operation = this_operation(call);
  std::vector<std::string> inputs(TF_OperationNumInputs(operation));
  for (int i = 0; i < std::ssize(inputs); ++i) inputs[i] = name_of(TF_OperationInput({operation, i}));
  write_strings(call.return_value, inputs);
}

METHOD(Operation, getOutputs) {
  TF_Operation* operation = this_operation(call);
  std::vector<std::string> outputs(TF_OperationNumOutputs(operation));
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = name_of({operation, i});
  write_strings(call.return_value, outputs);
}

METHOD(Operation, getOutputDtype) { call.give(TF_OperationOutputType(chosen_output(call))); }

METHOD(Operation, getOutputShape) {
  const TF_Output output = chosen_output(call);
  TF_Graph* graph = call.self<OperationObject>().graph.get();
  const Outcome outcome;
  const int rank = TF_GraphGetTensorNumDims(graph, output, outcome.get());
  outcome.check();
  if (rank < 0) return;
  Shape shape(rank);
  TF_GraphGetTensorShape(graph, output, shape.data(), rank, outcome.get());
  outcome.check();
  write_shape(call.return_value, shape);
}

}  // namespace nnferry::php
