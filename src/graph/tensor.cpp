#include "nnferry/tensor.h"

#include <cmath>

#include "graph/arithmetic.h"
#include "graph/type.h"

namespace nnferry {
namespace {

size_t byte_count(DataType dtype, const Shape& shape) {
  if (element_size(dtype) == 0) refuse("tensors of type {} are not supported", dtype);
  return element_count(shape) * element_size(dtype);
}

}  // namespace

int64_t element_count(const Shape& shape) {
  for (const int64_t size : shape) require(size >= 0, "the shape {} has a size that is open or negative", shape);
  return product(shape);
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == kOpen ? "?" : std::to_string(size));
  return shape.empty() ? "scalar" : join(sizes, "x");
}

Tensor::Tensor(DataType dtype, Shape shape, Quantization quantization)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      buffer_(Buffer::allocate(byte_count(dtype, shape_))),
      quantization_(std::move(quantization)) {
  if (!quantization_.empty()) validate(Type::of(*this));
}

Tensor::Tensor(DataType dtype, Shape shape, Buffer bytes, Quantization quantization)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      buffer_(std::move(bytes)),
      quantization_(std::move(quantization)) {
  const size_t needed = byte_count(dtype, shape_);
  require(buffer_.size() == needed, "{} {} takes {} bytes, not {}", dtype, shape_, needed, buffer_.size());
  if (!quantization_.empty()) validate(Type::of(*this));
  if (reinterpret_cast<uintptr_t>(buffer_.data()) % element_size(dtype) != 0) {
    buffer_ = Buffer::copy_of(buffer_.data(), needed);
  }
}

Tensor Tensor::reshaped(Shape shape) const { return {dtype_, std::move(shape), buffer_, quantization_}; }

void Tensor::expect(DataType dtype) const {
  require(dtype == dtype_, "a {} tensor was read as {}; convert it first", dtype_, dtype);
}

}  // namespace nnferry
