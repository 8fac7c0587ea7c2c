#include "nnferry/tensor.h"

#include <cmath>

#include "graph/allowance.h"
#include "graph/arithmetic.h"
#include "graph/type.h"

namespace nnferry {
namespace {

/// A handle is the name of its variable or table.
bool holds_text(DataType dtype) { return dtype == DataType::String || dtype == DataType::Resource; }

/// A buffer of no bytes that points at the strings and keeps them alive.
Buffer hold(std::vector<std::string> strings) {
  const auto owner = std::make_shared<std::vector<std::string>>(std::move(strings));
  return {owner->data(), 0, owner};
}

Buffer hold_empty_strings(int64_t count) {
  Allowance::spend(checked_product(count, sizeof(std::string)));
  return hold(std::vector<std::string>(count));
}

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
      buffer_(holds_text(dtype) ? hold_empty_strings(size_) : Buffer::allocate(byte_count(dtype, shape_))),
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

Tensor Tensor::of_strings(std::vector<std::string> values, Shape shape) {
  Tensor list(DataType::String, {0});
  list.size_ = std::ssize(values);
  list.buffer_ = hold(std::move(values));
  return list.reshaped(std::move(shape));
}

std::span<std::string> Tensor::strings() const {
  if (!holds_text(dtype_)) expect(DataType::String);
  return {reinterpret_cast<std::string*>(buffer_.data()), static_cast<size_t>(size_)};
}

Tensor Tensor::reshaped(Shape shape) const {
  if (!holds_text(dtype_)) return {dtype_, std::move(shape), buffer_, quantization_};
  require(element_count(shape) == size_, "{} strings do not fill the shape {}", size_, shape);
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::cloned() const {
  Tensor result = *this;
  result.buffer_ =
      holds_text(dtype_) ? hold({strings().begin(), strings().end()}) : Buffer::copy_of(buffer_.data(), buffer_.size());
  return result;
}

void Tensor::expect(DataType dtype) const {
  require(dtype == dtype_, "a {} tensor was read as {}; convert it first", dtype_, dtype);
}

}  // namespace nnferry
