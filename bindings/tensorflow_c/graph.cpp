// Graphs, their operations, and questions about them.
#include "graph.h"

#include "tensor.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

namespace {

/// 0 for a place that the operation does not have.
TF_DataType type_at(const std::vector<int>& types, int index) {
  return static_cast<TF_DataType>(index >= 0 && index < std::ssize(types) ? types[index] : 0);
}

}  // namespace

TF_Graph* TF_NewGraph() {
  return unreported([] { return new TF_Graph; });
}
void TF_DeleteGraph(TF_Graph* graph) { delete graph; }
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) { return wrap(graph->graph.find(name)); }

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* cursor) {
  const Operation* next = graph->graph.at(*cursor);
  if (next != nullptr) ++*cursor;
  return wrap(next);
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return guarded_count(status, [&] {
    const std::optional<Shape> shape = graph->graph.shape(unwrap(output));
    return shape ? static_cast<int>(shape->size()) : -1;
  });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    const std::optional<Shape> shape = graph->graph.shape(unwrap(output));
    const int64_t rank = shape ? std::ssize(*shape) : -1;
    if (rank != num_dims) {
      throw Error("Expected rank is " + std::to_string(num_dims) + " but actual rank is " + std::to_string(rank));
    }
    if (shape) copy_out(*shape, dims, num_dims);
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] { graph->graph.refine_shape(unwrap(output), shape_from(dims, num_dims)); });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result, TF_Status* status) {
  *result = guarded(status, [&] {
    const Tensor value = graph->graph.constant_value(unwrap(output));
    return value ? new TF_Tensor(TF_Tensor::of(value)) : nullptr;
  });
  return *result != nullptr ? 1 : 0;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] { fill(graph_def, graph->graph.graph_def()); });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  guarded(status, [&] { fill(version_def, graph->graph.version_def()); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status) {
  guarded(status, [&] { fill(op_def, graph->graph.op_def(op_type)); });
}

TF_Buffer* TF_GetAllOpList() {
  return unreported([] { return new_buffer(op_list()); });
}

const char* TF_OperationName(TF_Operation* operation) { return unwrap(operation)->name.c_str(); }
const char* TF_OperationOpType(TF_Operation* operation) { return unwrap(operation)->type.c_str(); }
const char* TF_OperationDevice(TF_Operation* operation) { return unwrap(operation)->device.c_str(); }

void TF_OperationToNodeDef(TF_Operation* operation, TF_Buffer* node_def, TF_Status* status) {
  guarded(status, [&] { fill(node_def, unwrap(operation)->node_def()); });
}

int TF_OperationNumOutputs(TF_Operation* operation) { return static_cast<int>(unwrap(operation)->output_types.size()); }
int TF_OperationNumInputs(TF_Operation* operation) { return static_cast<int>(unwrap(operation)->inputs.size()); }
TF_DataType TF_OperationOutputType(TF_Output output) {
  return type_at(unwrap(output.oper)->output_types, output.index);
}
TF_DataType TF_OperationInputType(TF_Input input) { return type_at(unwrap(input.oper)->input_types, input.index); }

int TF_OperationOutputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  return guarded_count(status, [&] { return unwrap(operation)->output_count(argument); });
}

int TF_OperationInputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  return guarded_count(status, [&] { return unwrap(operation)->input_count(argument); });
}

TF_Output TF_OperationInput(TF_Input input) {
  const Endpoints& inputs = unwrap(input.oper)->inputs;
  return input.index >= 0 && input.index < std::ssize(inputs) ? wrap(inputs[input.index]) : TF_Output{nullptr, -1};
}

void TF_OperationAllInputs(TF_Operation* operation, TF_Output* inputs, int room) {
  copy_out(unwrap(operation)->inputs, inputs, room, kWrap);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room) {
  return unreported([&] {
    return copy_out(unwrap(output.oper)->consumers(output.index), consumers, room, [](Endpoint consumer) {
      return TF_Input{wrap(consumer.operation), consumer.index};
    });
  });
}

int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs, int room) {
  return copy_out(unwrap(operation)->control_inputs, inputs, room, kWrap);
}

int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs, int room) {
  return unreported([&] { return copy_out(unwrap(operation)->control_outputs(), outputs, room, kWrap); });
}

int TF_OperationOutputNumConsumers(TF_Output output) { return TF_OperationOutputConsumers(output, nullptr, 0); }
int TF_OperationNumControlInputs(TF_Operation* operation) {
  return TF_OperationGetControlInputs(operation, nullptr, 0);
}
int TF_OperationNumControlOutputs(TF_Operation* operation) {
  return TF_OperationGetControlOutputs(operation, nullptr, 0);
}
