#include "handles.h"

#include <new>

namespace nnferry::php {

void Deleter::operator()(TF_Session* session) const {
  const Outcome ignored;
  TF_CloseSession(session, ignored.get());
  TF_DeleteSession(session, ignored.get());
}

void Outcome::check() const {
  if (TF_GetCode(get()) != TF_OK) throw Failure(TF_GetCode(get()), TF_Message(get()));
}

Handle<TF_Tensor> to_c(const Tensor& tensor) {
  const auto dtype = static_cast<TF_DataType>(tensor.dtype());
  if (dtype == TF_RESOURCE) throw BadArgument("a tensor of resource cannot be given to a graph");
  // What the C tensor points at, and so keeps.
  struct Owner {
    Tensor tensor;
    Buffer bytes;
  };
  auto owner = std::make_unique<Owner>(Owner{tensor, tensor.buffer()});
  if (dtype == TF_STRING) {
    owner->bytes = Buffer::zeros(tensor.size() * sizeof(TF_TString));
    auto* cell = reinterpret_cast<TF_TString*>(owner->bytes.data());
    for (const std::string& text : tensor.strings()) TF_StringAssignView(cell++, text.data(), text.size());
  }
  const Buffer bytes = owner->bytes;
  Handle<TF_Tensor> result(TF_NewTensor(
      dtype, tensor.shape().data(), tensor.rank(), bytes.data(), bytes.size(),
      [](void*, size_t, void* kept) { delete static_cast<Owner*>(kept); }, owner.release()));
  if (!result) throw std::bad_alloc();
  return result;
}

Tensor from_c(Handle<TF_Tensor> tensor) {
  const auto dtype = static_cast<DataType>(TF_TensorType(tensor.get()));
  Shape shape(TF_NumDims(tensor.get()));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = TF_Dim(tensor.get(), axis);
  void* data = TF_TensorData(tensor.get());
  if (element_size(dtype) != 0) {
    const size_t size = element_count(shape) * element_size(dtype);
    return {dtype, shape, Buffer(data, size, std::move(tensor))};
  }
  if (dtype != DataType::String) throw Failure(TF_UNIMPLEMENTED, "a " + to_string(dtype) + " cannot be fetched");
  Tensor result(dtype, shape);
  const auto* cell = static_cast<const TF_TString*>(data);
  for (std::string& text : result.strings()) {
    text.assign(TF_StringGetDataPointer(cell), TF_StringGetSize(cell));
    ++cell;
  }
  return result;
}

}  // namespace nnferry::php
