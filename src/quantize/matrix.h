// The little linear algebra that fitting weights needs, on float32 tensors.
#pragma once

#include "ops/conv.h"

namespace nnferry::quant {

inline Tensor zeros(const Shape& shape) {
  return {DataType::Float32, shape, Buffer::zeros(element_count(shape) * sizeof(float))};
}

/// Large products run on the engine's kernels.
Tensor multiply(const Tensor& a, const Tensor& b, MatMul how = {});

/// A row-major view that shares its elements.
class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns) : Matrix(zeros({rows, columns})) {}
  explicit Matrix(Tensor tensor);

  int64_t rows() const { return tensor_.shape()[0]; }
  int64_t columns() const { return columns_; }
  float* operator[](int64_t row) const { return data_ + row * columns_; }
  std::span<float> row(int64_t index) const { return {(*this)[index], static_cast<size_t>(columns_)}; }
  std::span<float> values() const { return tensor_.values<float>(); }
  const Tensor& tensor() const { return tensor_; }

  Matrix some_rows(int64_t first, int64_t count) const;
  Matrix transposed() const;
  Matrix times(const Matrix& other) const { return Matrix(multiply(tensor_, other.tensor_)); }
  Matrix times_transposed(const Matrix& other) const { return Matrix(multiply(tensor_, other.tensor_, {false, true})); }

 private:
  Tensor tensor_;
  float* data_;
  int64_t columns_;
};

float dot(std::span<const float> a, std::span<const float> b);
/// to += factor * from.
void add_scaled(std::span<float> to, float factor, std::span<const float> from);

/// The factor U of gram + ridge * I = U' * U, for a Gram matrix.
class Cholesky {
 public:
  /// The ridge grows if it does not outweigh the rounding errors of the matrix.
  Cholesky(const Matrix& gram, float ridge);

  /// Turns each column b into the x with U' * U * x = b.
  void solve(const Matrix& columns) const;
  /// Rounds each column to whole numbers from -127 to 127, such that |U * change| is small: each element makes up for
  /// those that were rounded before it. Adds the square of that norm to `errors`, for each column.
  void round(const Matrix& columns, std::span<float> errors) const;

 private:
  bool factorize(const Matrix& gram, float ridge);

  Matrix upper_;
};

}  // namespace nnferry::quant
