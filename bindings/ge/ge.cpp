#include "nnferry/ge.h"

#include <new>

#include "api/convert.h"

namespace nnferry {
namespace {

ge::Buffer copy_of(std::string_view bytes) {
  const auto copy = ge::Buffer::CopyFrom(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (copy.size() != bytes.size()) throw std::bad_alloc();
  return copy;
}

}  // namespace

Model load_model(const ge::Buffer& bytes, const LoadOptions& options) {
  return Model::from_bytes({const_cast<uint8_t*>(bytes.data()), bytes.size()}, options);  // which copies them
}

ge::Buffer to_air(const Model& model) { return copy_of(written_bytes(model, "air")); }

Tensor to_tensor(const ge::Buffer& elements, DataType dtype, const Shape& shape) {
  return {dtype, shape, Buffer::copy_of(elements.data(), elements.size())};
}

ge::Buffer to_ge_buffer(const Tensor& tensor) {
  if (tensor.dtype() == DataType::String) refuse("a ge::Buffer cannot hold a tensor of strings");
  return copy_of(tensor.buffer().text());
}

}  // namespace nnferry
