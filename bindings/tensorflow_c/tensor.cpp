#include "tensor.h"

#include <algorithm>
#include <memory>

using namespace nnferry;
using namespace nnferry::tensorflow;

namespace {

Buffer cells_of(std::span<const std::string> strings) {
  const Buffer memory = Buffer::zeros(strings.size() * sizeof(TF_TString));
  const std::span cells(reinterpret_cast<TF_TString*>(memory.data()), strings.size());
  const std::shared_ptr<void> owner(nullptr, [memory, cells](void* /*none*/) {
    for (TF_TString& cell : cells) TF_TString_Dealloc(&cell);
  });
  for (size_t i = 0; i < cells.size(); ++i) TF_TString_Copy(&cells[i], strings[i].data(), strings[i].size());
  return {memory.data(), memory.size(), owner};
}

/// Throws Error if the numbers do not fit.
Shape checked_shape(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  Shape shape(dims, dims + std::max(num_dims, 0));
  const size_t count = element_count(shape), size = TF_DataTypeSize(dtype);
  if (size > 0 && count > length / size) throw Error("the bytes are too few for the shape " + to_string(shape));
  return shape;
}

bool is_aligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % Buffer::kAlignment == 0; }

}  // namespace

TF_Tensor TF_Tensor::of(const Tensor& value) {
  TF_Tensor tensor{static_cast<TF_DataType>(value.dtype()), value.shape(), value.buffer()};
  if (tensor.dtype == TF_STRING) tensor.bytes = cells_of(value.strings());
  if (tensor.dtype == TF_RESOURCE && value.rank() == 0) tensor.handle = value.strings()[0];
  return tensor;
}

Tensor TF_Tensor::value() const {
  const auto own_type = static_cast<DataType>(dtype);
  const size_t count = element_count(shape);
  if (dtype == TF_RESOURCE && !handle.empty()) {
    Tensor resource(own_type, {});
    resource.strings()[0] = handle;
    return resource;
  }
  if (dtype != TF_STRING) return {own_type, shape, bytes.slice(0, count * TF_DataTypeSize(dtype))};
  if (bytes.size() != count * sizeof(TF_TString)) {
    throw Error("a tensor of " + std::to_string(count) + " strings has " + std::to_string(bytes.size()) +
                " bytes; each string is a TF_TString of 24");
  }
  std::vector<std::string> strings;
  for (const TF_TString& cell : std::span(reinterpret_cast<const TF_TString*>(bytes.data()), count)) {
    strings.emplace_back(bytes_of(TF_TString_GetDataPointer(&cell), TF_TString_GetSize(&cell)));
  }
  return Tensor::of_strings(std::move(strings), shape);
}

size_t TF_DataTypeSize(TF_DataType dtype) {
  if (dtype >= TF_FLOAT8_E5M2) return dtype <= TF_UINT4 ? 1 : 0;
  return element_size(static_cast<DataType>(dtype));
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t length,
                        void (*deallocator)(void* data, size_t length, void* argument), void* deallocator_argument) {
  return unreported([&] {
    const Buffer given(data, length, std::shared_ptr<void>(data, [=](void* memory) {
                         if (deallocator != nullptr) deallocator(memory, length, deallocator_argument);
                       }));
    Shape shape = checked_shape(dtype, dims, num_dims, length);
    const bool is_kept = is_aligned(data) || TF_DataTypeSize(dtype) == 0;
    return new TF_Tensor{dtype, std::move(shape), is_kept ? given : Buffer::copy_of(data, length), {}, is_kept};
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  return unreported([&] {
    Shape shape = checked_shape(dtype, dims, num_dims, length);
    return new TF_Tensor{dtype, std::move(shape),
                         dtype == TF_STRING ? Buffer::zeros(length) : Buffer::allocate(length)};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) { return tensor->is_shared ? nullptr : tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor* tensor) { return static_cast<int>(tensor->shape.size()); }
int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return element_count(tensor->shape); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->bytes.size(); }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->bytes.data(); }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return is_aligned(tensor->bytes.data()); }

/// FFmpeg asks for axes that a tensor may not have.
int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < TF_NumDims(tensor) ? tensor->shape[axis] : 0;
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to, const int64_t* dims, int num_dims,
                          TF_Status* status) {
  guarded(status, [&] {
    const size_t length = TF_TensorElementCount(from) * TF_DataTypeSize(from->dtype), size = TF_DataTypeSize(dtype);
    if (size == 0 || TF_DataTypeSize(from->dtype) == 0) throw Error("only numbers can be bitcast");
    Shape shape = checked_shape(dtype, dims, num_dims, length);
    if (element_count(shape) * size != length) throw Error("the bytes are too many for the shape " + to_string(shape));
    from->is_shared = true;
    *to = {dtype, std::move(shape), from->bytes, {}, true};
  });
}
