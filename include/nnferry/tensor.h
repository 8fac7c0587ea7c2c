#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nnferry/buffer.h"
#include "nnferry/data_type.h"

namespace nnferry {

/// Sizes, outermost first. In a description of an input or output, kOpen marks a size that is left open.
using Shape = std::vector<int64_t>;
inline constexpr int64_t kOpen = -1;

/// Throws Error if a size is negative or the count overflows.
NNFERRY_API int64_t element_count(const Shape& shape);
/// "1x224x224x3", "?x10" or "scalar".
NNFERRY_API std::string to_string(const Shape& shape);

/// real = scale * (stored - zero_point), with one pair for the tensor or one per index along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int axis = 0;

  bool empty() const { return scales.empty(); }
  bool per_channel() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

/// A dense array in row-major order. Copies share their elements.
class NNFERRY_API Tensor {
 public:
  Tensor() = default;
  /// Uninitialised numbers, or empty strings.
  Tensor(DataType dtype, Shape shape, Quantization quantization = {});
  /// Shares `bytes`, which are copied only if they are misaligned for the type.
  Tensor(DataType dtype, Shape shape, Buffer bytes, Quantization quantization = {});

  template <class T>
  static Tensor of(const std::vector<T>& values, Shape shape) {
    return {data_type_of<T>, std::move(shape), Buffer::copy_of(values.data(), values.size() * sizeof(T))};
  }
  template <class T>
  static Tensor of(const std::vector<T>& values) {
    return of(values, {static_cast<int64_t>(values.size())});
  }
  template <class T>
  static Tensor scalar(T value) {
    return {data_type_of<T>, {}, Buffer::copy_of(&value, sizeof(T))};
  }

  static Tensor of_strings(std::vector<std::string> values, Shape shape);

  /// False for a default-constructed tensor.
  explicit operator bool() const { return dtype_ != DataType::Unknown; }
  DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  const Quantization& quantization() const { return quantization_; }
  /// Empty for strings.
  const Buffer& buffer() const { return buffer_; }

  /// The stored elements. Throws Error unless T is the tensor's type.
  template <class T>
  std::span<T> values() const {
    expect(data_type_of<std::remove_const_t<T>>);
    return {reinterpret_cast<T*>(buffer_.data()), static_cast<size_t>(size_)};
  }

  /// Strings are any bytes, NULs included. Throws Error for a tensor of numbers.
  std::span<std::string> strings() const;

  Tensor reshaped(Shape shape) const;
  /// A tensor with elements of its own.
  Tensor cloned() const;
  /// The same real numbers in another type: dequantised, then cast as in C or, given a quantisation, rounded to
  /// nearest even and saturated. Shares the elements if nothing changes.
  Tensor converted(DataType dtype, const Quantization& quantization = {}) const;

 private:
  void expect(DataType dtype) const;

  DataType dtype_ = DataType::Unknown;
  Shape shape_;
  int64_t size_ = 0;
  Buffer buffer_;
  Quantization quantization_;
};

using NamedTensors = std::map<std::string, Tensor>;

/// An input or output of a model.
struct TensorInfo {
  std::string name;
  DataType dtype = DataType::Unknown;
  std::optional<Shape> shape;  ///< Empty if not even the rank is known.
  Quantization quantization;
};

}  // namespace nnferry
