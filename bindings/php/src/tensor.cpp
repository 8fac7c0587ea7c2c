// TensorFlow\Tensor.
#include "tensor.h"

#include <algorithm>

#include "arrays.h"
#include "values.h"

namespace nnferry::php {
namespace {

Shape checked_dims(HashTable* dims) {
  if (dims == nullptr) return {};
  Shape shape = integers(dims, "dims");
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) throw BadArgument("dims must not be negative");
  return shape;
}

Tensor zeros(DataType dtype, const Shape& shape) {
  const size_t bytes_each = element_size(dtype);
  expect_room(shape, bytes_each != 0 ? bytes_each : sizeof(std::string));
  if (bytes_each == 0) return {dtype, shape};
  int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), bytes_each, &bytes)) throw std::bad_alloc();
  return {dtype, shape, Buffer::zeros(bytes)};
}

Tensor with_dims(const Tensor& data, const Shape& dims) {
  if (data.shape() != dims && (data.rank() != 1 || data.size() != element_count(dims)))
    throw BadArgument("data has the shape " + to_string(data.shape()) + ", but dims is " + to_string(dims));
  return data.reshaped(dims);
}

void expect_packable(DataType dtype) {
  if (element_size(dtype) == 0) throw BadArgument("a tensor of " + to_string(dtype) + " has no packed form");
}

}  // namespace

Tensor fed_tensor(zval* value, DataType dtype, const std::string& name) {
  const TensorObject* object = native_if<TensorObject>(value);
  return object != nullptr ? object->tensor : from_array(value, dtype, '"' + name + '"');
}

METHOD(Tensor, __construct) {
  zend_long number = 0;
  HashTable* dims = nullptr;
  zval* data = nullptr;
  call.parse("l|h!z!", &number, &dims, &data);
  const DataType dtype = checked_dtype(number);
  const Shape shape = checked_dims(dims);
  if (data == nullptr) return call.construct<TensorObject>(zeros(dtype, shape));
  const Tensor given = from_array(data, dtype, "data");
  call.construct<TensorObject>(dims != nullptr ? with_dims(given, shape) : given);
}

METHOD(Tensor, fromArray) {
  zval* values = nullptr;
  zend_long dtype = TF_FLOAT;
  call.parse("z|l", &values, &dtype);
  make_object<TensorObject>(call.return_value, from_array(values, checked_dtype(dtype), "values"));
}

METHOD(Tensor, fromBytes) {
  zend_string* bytes = nullptr;
  zend_long number = 0;
  HashTable* dims = nullptr;
  call.parse("Slh", &bytes, &number, &dims);
  const DataType dtype = checked_dtype(number);
  const Shape shape = checked_dims(dims);
  expect_packable(dtype);
  const size_t size = ZSTR_LEN(bytes), bytes_each = element_size(dtype);
  if (size % bytes_each != 0 || size / bytes_each != static_cast<size_t>(element_count(shape))) {
    throw BadArgument(std::to_string(size) + " bytes are no " + to_string(dtype) + " tensor of the shape " +
                      to_string(shape));
  }
  if (dtype == DataType::Bool && view(bytes).find_first_not_of("\0\1", 0, 2) != std::string_view::npos)
    throw BadArgument("each byte of a bool tensor must be 0 or 1");
  make_object<TensorObject>(call.return_value, Tensor(dtype, shape, Buffer::copy_of(ZSTR_VAL(bytes), size)));
}

METHOD(Tensor, getDtype) {
  call.parse("");
  call.give(static_cast<zend_long>(call.self<TensorObject>().tensor.dtype()));
}

METHOD(Tensor, getShape) {
  call.parse("");
  write_shape(call.return_value, call.self<TensorObject>().tensor.shape());
}

METHOD(Tensor, toArray) {
  call.parse("");
  to_array(call.return_value, call.self<TensorObject>().tensor);
}

METHOD(Tensor, toBytes) {
  call.parse("");
  const Tensor& tensor = call.self<TensorObject>().tensor;
  expect_packable(tensor.dtype());
  expect_heap_room(tensor.buffer().size());
  call.give(tensor.buffer().text());
}

METHOD(Tensor, dequantize) {
  call.parse("");
  const Tensor& tensor = call.self<TensorObject>().tensor;
  make_object<TensorObject>(call.return_value,
                            tensor.quantization().empty() ? tensor : tensor.converted(DataType::Float32));
}

}  // namespace nnferry::php
