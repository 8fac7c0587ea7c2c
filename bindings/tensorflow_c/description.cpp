// Building an operation.
#include "attribute_values.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

struct TF_OperationDescription {
  OperationGraph graph;
  Description description;
  DeferredFailure failure = {};

  template <class Make>
  void set(const char* name, Make make) noexcept {
    failure.attempt([&] { description.attributes.emplace_back(name, make()); });
  }
  template <class Make>
  void set(const char* name, TF_Status* status, Make make) noexcept {
    guarded(status, [&] { description.attributes.emplace_back(name, make()); });
  }
};

namespace {

AttrValue parsed_shapes(const void* const* protos, const size_t* lengths, int count) {
  AttrValue list{AttrKind::Shape, true};
  for (int i = 0; i < count; ++i) list.shapes.push_back(parse_shape(bytes_of(protos[i], lengths[i])));
  return list;
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name) {
  return unreported([&] { return new TF_OperationDescription{graph->graph, {op_type, name}}; });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(description);
  return guarded(status, [&] {
    owned->failure.raise();
    return wrap(owned->graph.add(owned->description));
  });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  description->failure.attempt([&] { description->description.device = device; });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* other) {
  description->failure.attempt([&] { description->description.colocated.push_back(unwrap(other)); });
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  description->failure.attempt([&] { description->description.arguments.push_back({{unwrap(input)}, false}); });
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  description->failure.attempt([&] {
    description->description.arguments.push_back({unwrap_all(inputs, count), true});
  });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  description->failure.attempt([&] { description->description.control_inputs.push_back(unwrap(input)); });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value, size_t length) {
  description->set(name, [&] { return single(text_list(AttrKind::String, &value, &length, 1)); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name, const void* const* values,
                          const size_t* lengths, int count) {
  description->set(name, [&] { return text_list(AttrKind::String, values, lengths, count); });
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name, const char* value, size_t length) {
  description->set(name, [&] { return AttrValue{.kind = AttrKind::Function, .texts = {std::string(value, length)}}; });
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  description->set(name, [&] { return single(number_list(AttrKind::Int, &value, 1)); });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name, const int64_t* values, int count) {
  description->set(name, [&] { return number_list(AttrKind::Int, values, count); });
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  description->set(name, [&] { return single(number_list(AttrKind::Float, &value, 1)); });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name, const float* values, int count) {
  description->set(name, [&] { return number_list(AttrKind::Float, values, count); });
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  description->set(name, [&] { return single(number_list(AttrKind::Bool, &value, 1)); });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name, const unsigned char* values,
                        int count) {
  description->set(name, [&] { return number_list(AttrKind::Bool, values, count); });
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  description->set(name, [&] { return single(number_list(AttrKind::Type, &value, 1)); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name, const TF_DataType* values, int count) {
  description->set(name, [&] { return number_list(AttrKind::Type, values, count); });
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims, int num_dims) {
  description->set(name, [&] { return single(shape_list(&dims, &num_dims, 1)); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name, const int64_t* const* dims,
                         const int* num_dims, int count) {
  description->set(name, [&] { return shape_list(dims, num_dims, count); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name, const void* proto,
                                size_t length, TF_Status* status) {
  description->set(name, status, [&] { return single(parsed_shapes(&proto, &length, 1)); });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name, const void* const* protos,
                                    const size_t* lengths, int count, TF_Status* status) {
  description->set(name, status, [&] { return parsed_shapes(protos, lengths, count); });
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value, TF_Status* status) {
  description->set(name, status, [&] { return single(tensor_list(&value, 1)); });
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name, TF_Tensor* const* values, int count,
                          TF_Status* status) {
  description->set(name, status, [&] { return tensor_list(values, count); });
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto, size_t length,
                          TF_Status* status) {
  description->set(name, status, [&] { return AttrValue::from_message(bytes_of(proto, length)); });
}
