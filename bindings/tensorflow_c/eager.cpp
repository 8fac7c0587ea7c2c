#include "nnferry/tensorflow/eager.h"

#include "attribute_values.h"
#include "session.h"
#include "tensorflow/c/eager/c_api.h"

using namespace nnferry;
using namespace nnferry::tensorflow;

struct TFE_ContextOptions {
  SessionConfig config;
};

struct TFE_Context {
  std::shared_ptr<EagerContext> context;  ///< Shared with its ops, which may be deleted later.
};

struct TFE_TensorHandle {
  TF_Tensor tensor;
};

struct TFE_Op {
  TFE_Context* owner;
  std::shared_ptr<EagerContext> context;
  EagerCall call;
  std::string device = {};
  DeferredFailure failure = {};

  template <class Make>
  void set(const char* name, Make make) noexcept {
    failure.attempt([&] { call.attributes.emplace_back(name, make()); });
  }
  template <class Make>
  void set(const char* name, TF_Status* status, Make make) noexcept {
    guarded(status, [&] { call.attributes.emplace_back(name, make()); });
  }
};

namespace {

const TF_Tensor& tensor_of(const TFE_TensorHandle* handle) {
  if (handle == nullptr) throw Error("Invalid handle");
  return handle->tensor;
}

TFE_TensorHandle* new_handle(const TF_Tensor& tensor) {
  tensor.is_shared = true;
  return new TFE_TensorHandle{tensor};
}

/// There is one device, which any name for a CPU means.
void expect_cpu(std::string_view device) {
  if (!device.empty() && device.find("CPU") == std::string_view::npos && device.find("cpu") == std::string_view::npos) {
    throw Error(std::string(device) + " is an unknown device; there is only " + kLocalDevice);
  }
}

void add_argument(TFE_Op* op, TFE_TensorHandle** inputs, int count, bool is_list) {
  EagerCall::Argument argument{{}, is_list};
  for (const TFE_TensorHandle* input : listed(inputs, count)) argument.tensors.push_back(tensor_of(input).value());
  op->call.arguments.push_back(std::move(argument));
}

}  // namespace

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*enable*/) {}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length, TF_Status* status) {
  guarded(status, [&] { options->config.set_message(bytes_of(proto, length)); });
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return guarded(status, [&] { return new TFE_Context{std::make_shared<EagerContext>(options->config)}; });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }
void TFE_ContextClearCaches(TFE_Context* context) { context->context->clear_plans(); }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* /*context*/, TF_Status* status) {
  return guarded(status, [] { return new TF_DeviceList{EagerContext::devices()}; });
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  guarded(status, [&] { context->context->add_function(function->function); });
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* proto, size_t length, TF_Status* status) {
  guarded(status, [&] { context->context->add_function(Function::from_message({proto, length})); });
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return guarded(status, [&] {
    if (tensor == nullptr) throw Error("the tensor is NULL");
    // Clients deallocate their strings as soon as they have the handle.
    return tensor->dtype == TF_STRING ? new_handle(TF_Tensor::of(tensor->value())) : new_handle(*tensor);
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TF_Tensor(tensor_of(handle)); });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{tensor_of(handle)}; });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* /*context*/, const char* device,
                                               TF_Status* status) {
  return guarded(status, [&] {
    expect_cpu(device);
    return new TFE_TensorHandle{tensor_of(handle)};
  });
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) { return handle->tensor.dtype; }

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded_count(status, [&] { return TF_NumDims(&tensor_of(handle)); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  return guarded_count(status, [&] {
    if (axis < 0 || axis >= TF_NumDims(&tensor_of(handle)))
      throw Error("the tensor has no axis " + std::to_string(axis));
    return handle->tensor.shape[axis];
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded_count(status, [&] { return TF_TensorElementCount(&tensor_of(handle)); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] {
    tensor_of(handle);
    return kLocalDevice;
  });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status) {
  return guarded(status, [&] {
    context->context->expect_known(op_or_function);
    return new TFE_Op{context, context->context, {op_or_function}};
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->call.type.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->owner; });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->device.c_str(); });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  guarded(status, [&] { op->device = device != nullptr ? device : ""; });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  guarded(status, [&] { add_argument(op, &input, 1, false); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  guarded(status, [&] { add_argument(op, inputs, count, true); });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status) {
  guarded(status, [&] {
    op->failure.raise();
    const std::vector<Tensor> values = op->context->execute(op->call, std::max(*count, 0));
    op->call.arguments.clear();
    *count = copy_out(values, results, *count, [](const Tensor& value) { return new_handle(TF_Tensor::of(value)); });
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  op->set(name, [&] { return single(text_list(AttrKind::String, &value, &length, 1)); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values, const size_t* lengths,
                             int count) {
  op->set(name, [&] { return text_list(AttrKind::String, values, lengths, count); });
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* value, size_t length) {
  op->set(name, [&] { return AttrValue{.kind = AttrKind::Function, .texts = {std::string(value, length)}}; });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  op->set(name, [&] { return single(number_list(AttrKind::Int, &value, 1)); });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  op->set(name, [&] { return number_list(AttrKind::Int, values, count); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  op->set(name, [&] { return single(number_list(AttrKind::Float, &value, 1)); });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  op->set(name, [&] { return number_list(AttrKind::Float, values, count); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  op->set(name, [&] { return single(number_list(AttrKind::Bool, &value, 1)); });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  op->set(name, [&] { return number_list(AttrKind::Bool, values, count); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  op->set(name, [&] { return single(number_list(AttrKind::Type, &value, 1)); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  op->set(name, [&] { return number_list(AttrKind::Type, values, count); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims, TF_Status* status) {
  op->set(name, status, [&] { return single(shape_list(&dims, &num_dims, 1)); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims, int count,
                            TF_Status* status) {
  op->set(name, status, [&] { return shape_list(dims, num_dims, count); });
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  op->set(name, status, [&] { return single(tensor_list(&value, 1)); });
}
