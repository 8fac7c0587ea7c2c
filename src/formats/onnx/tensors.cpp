#include "formats/onnx/tensors.h"

#include "formats/onnx/codec.h"

namespace nnferry::onnx {
namespace {

template <class List>
Tensor from_list(const List& list, const Shape& shape) {
  using T = typename List::value_type;
  require(list.size() == element_count(shape), "it has {} elements for the shape {}", list.size(), shape);
  return {data_type_of<T>, shape, Buffer::copy_of(list.data(), list.size() * sizeof(T))};
}

}  // namespace

Tensor take_tensor(pb::Tensor& source, ExternalData& external, std::string_view content) {
  using enum DataType;
  const DataType dtype = element_type(source.element());
  const Shape shape(source.dims().begin(), source.dims().end());
  if (dtype == String) {
    require(source.strings_size() == element_count(shape), "it has {} strings for the shape {}", source.strings_size(),
            shape);
    return Tensor::of_strings({source.strings().begin(), source.strings().end()}, shape);
  }
  if (source.external()) {
    std::map<std::string, std::string> entries;
    for (const pb::Model::Property& entry : source.whereabouts()) entries[entry.key()] = entry.value();
    return {dtype, shape, external.read(entries, element_count(shape) * element_size(dtype))};
  }
  if (!content.empty()) return {dtype, shape, Buffer::copy_of(content.data(), content.size())};
  if (source.has_raw()) return {dtype, shape, Buffer::adopt(std::move(*source.mutable_raw()))};
  switch (dtype) {
    case Float32: return from_list(source.floats(), shape);
    case Float64: return from_list(source.doubles(), shape);
    case Int64: return from_list(source.int64s(), shape);
    case UInt32:
    case UInt64: return from_list(source.uint64s(), shape).converted(dtype);
    case Float16:
    case BFloat16: return {dtype, shape, from_list(source.int32s(), shape).converted(UInt16).buffer()};
    default: return from_list(source.int32s(), shape).converted(dtype);
  }
}

void put_header(const Tensor& value, pb::Tensor& target) {
  target.set_element(static_cast<int32_t>(element_code(value.dtype())));
  target.mutable_dims()->Add(value.shape().begin(), value.shape().end());
  if (value.dtype() != DataType::String) return;
  for (const std::string& text : value.strings()) target.add_strings(text);
}

void put_tensor(const Tensor& value, pb::Tensor& target) {
  put_header(value, target);
  if (value.dtype() != DataType::String) target.set_raw(std::string(value.buffer().text()));
}

}  // namespace nnferry::onnx
