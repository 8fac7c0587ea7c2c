#include "quantize/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/engine.h"
#include "ops/compose.h"

namespace nnferry::quant {
namespace {

/// Substitution works on this many columns at once, whose sums stay in registers.
constexpr int64_t kPanel = 32;
using PanelRow = std::array<float, kPanel>;

PanelRow weighted_sum(const float* factors, int64_t stride, std::span<const PanelRow> rows) {
  PanelRow sum{};
  for (const PanelRow& row : rows) {
    const float factor = *factors;
    for (int64_t i = 0; i < kPanel; ++i) sum[i] += factor * row[i];
    factors += stride;
  }
  return sum;
}

ValueId swap_last_axes(Builder& b, ValueId x) {
  std::vector<int64_t> order(b.type(x).rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.rbegin()[0], order.rbegin()[1]);
  return transpose(b, x, order);
}

Tensor multiply_small(const Matrix& a, const Matrix& b, bool transpose_b) {
  const Matrix result(a.rows(), transpose_b ? b.rows() : b.columns());
  for (int64_t i = 0; i < a.rows(); ++i) {
    for (int64_t j = 0; j < b.rows(); ++j) {
      if (!transpose_b) {
        add_scaled(result.row(i), a[i][j], b.row(j));
      } else {
        result[i][j] = a[0] == b[0] && j < i ? result[j][i] : dot(a.row(i), b.row(j));
      }
    }
  }
  return result.tensor();
}

}  // namespace

Tensor multiply(const Tensor& a, const Tensor& b, MatMul how) {
  constexpr int64_t kWorthAPlan = 1 << 20;
  if (a.rank() == 2 && b.rank() == 2 && !how.transpose_a &&
      a.size() * b.shape()[how.transpose_b ? 0 : 1] < kWorthAPlan) {
    return multiply_small(Matrix(a), Matrix(b), how.transpose_b);
  }
  Builder builder;
  const ValueId left = builder.input({}, Type::of(a)), right = builder.input({}, Type::of(b));
  const ValueId result =
      builder.add(MatMul{false, how.transpose_b}, {how.transpose_a ? swap_last_axes(builder, left) : left, right});
  return Engine(builder.finish({{"", result}})).run(std::array{a, b})[0];
}

Matrix::Matrix(Tensor tensor)
    : tensor_(std::move(tensor)), data_(tensor_.values<float>().data()), columns_(tensor_.shape()[1]) {}

Matrix Matrix::some_rows(int64_t first, int64_t count) const {
  const size_t row_bytes = columns_ * sizeof(float);
  return Matrix({DataType::Float32, {count, columns_}, tensor_.buffer().slice(first * row_bytes, count * row_bytes)});
}

Matrix Matrix::transposed() const {
  constexpr int64_t kTile = 16;
  const int64_t height = rows();
  const Matrix result(Tensor(DataType::Float32, {columns_, height}));
  for (int64_t first = 0; first < height; first += kTile) {
    for (int64_t j = 0; j < columns_; ++j) {
      for (int64_t i = first; i < std::min(first + kTile, height); ++i) result[j][i] = (*this)[i][j];
    }
  }
  return result;
}

float dot(std::span<const float> a, std::span<const float> b) {
  PanelRow sums{};
  size_t first = 0;
  for (; first + kPanel <= a.size(); first += kPanel) {
    for (int64_t i = 0; i < kPanel; ++i) sums[i] += a[first + i] * b[first + i];
  }
  return std::inner_product(a.begin() + first, a.end(), b.begin() + first, std::reduce(sums.begin(), sums.end()));
}

void add_scaled(std::span<float> to, float factor, std::span<const float> from) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

Cholesky::Cholesky(const Matrix& gram, float ridge) : upper_(gram.rows(), gram.rows()) {
  while (!factorize(gram, ridge)) {
    require(std::isnormal(ridge *= 4), "its input is too large or too small to fit weights to");
  }
}

bool Cholesky::factorize(const Matrix& gram, float ridge) {
  for (int64_t k = 0; k < gram.rows(); ++k) {
    const std::span row = upper_.row(k).subspan(k);
    std::ranges::copy(gram.row(k).subspan(k), row.begin());
    for (int64_t i = 0; i < k; ++i) add_scaled(row, -upper_[i][k], upper_.row(i).subspan(k));
    // On paper what is left of the diagonal is never negative.
    if (!(row[0] > -ridge / 2)) return false;
    const float pivot = std::sqrt(row[0] + ridge);
    for (float& value : row) value /= pivot;
    row[0] = pivot;
  }
  return true;
}

void Cholesky::solve(const Matrix& columns) const {
  const int64_t size = upper_.rows();
  std::vector<PanelRow> panel(size);
  for (int64_t first = 0; first < columns.columns(); first += kPanel) {
    const int64_t width = std::min(kPanel, columns.columns() - first);
    for (int64_t k = 0; k < size; ++k) {
      const PanelRow known = weighted_sum(upper_[0] + k, size, std::span(panel).first(k));
      for (int64_t i = 0; i < width; ++i) panel[k][i] = (columns[k][first + i] - known[i]) / upper_[k][k];
    }
    for (int64_t k = size; k-- > 0;) {
      const PanelRow known = weighted_sum(upper_[k] + k + 1, 1, std::span(panel).subspan(k + 1));
      for (int64_t i = 0; i < width; ++i) columns[k][first + i] = panel[k][i] = (panel[k][i] - known[i]) / upper_[k][k];
    }
  }
}

void Cholesky::round(const Matrix& columns, std::span<float> errors) const {
  constexpr float kGreatest = 127;
  const int64_t size = upper_.rows();
  std::vector<PanelRow> changes(size);
  for (int64_t first = 0; first < columns.columns(); first += kPanel) {
    const int64_t width = std::min(kPanel, columns.columns() - first);
    for (int64_t k = size; k-- > 0;) {
      const PanelRow known = weighted_sum(upper_[k] + k + 1, 1, std::span(changes).subspan(k + 1));
      for (int64_t i = 0; i < width; ++i) {
        float& value = columns[k][first + i];
        const float whole = std::clamp(std::rint(value - known[i] / upper_[k][k]), -kGreatest, kGreatest);
        changes[k][i] = whole - std::exchange(value, whole);
        const float left = known[i] + upper_[k][k] * changes[k][i];
        errors[first + i] += left * left;
      }
    }
  }
}

}  // namespace nnferry::quant
