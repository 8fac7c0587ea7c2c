// How far apart two arrays of real numbers are, also when their axes are in another order.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "nnferry/tensor.h"

namespace nnferry::trace {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Sums over pairs of elements. Equal infinities and two NaNs are no distance apart; one NaN is infinitely far.
struct Distance {
  int64_t count = 0;
  double largest_gap = 0, squared_gaps = 0;
  /// Of the finite elements. `largest` and `squares` are of the first array.
  double largest = 0, squares = 0, other_squares = 0, products = 0;

  static double gap(double a, double b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isnan(a - b) ? kInfinity : std::abs(a - b);
  }

  void add(double a, double b) {
    const double apart = gap(a, b);
    ++count;
    largest_gap = std::max(largest_gap, apart);
    squared_gaps += apart * apart;
    if (!std::isfinite(a)) return;
    largest = std::max(largest, std::abs(a));
    squares += a * a;
    if (!std::isfinite(b)) return;
    other_squares += b * b;
    products += a * b;
  }

  double rms_gap() const { return count == 0 ? 0 : std::sqrt(squared_gaps / static_cast<double>(count)); }
  double rms() const { return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count)); }
  double relative() const { return squared_gaps == 0 ? 0 : std::sqrt(squared_gaps / squares); }
  std::optional<double> cosine() const {
    if (squares == 0 || other_squares == 0 || std::isinf(largest_gap)) return {};
    return std::clamp(products / std::sqrt(squares) / std::sqrt(other_squares), -1.0, 1.0);
  }
};

/// Axis i of one tensor is axis order[i] of another, not counting axes of size 1. With no order, their elements are
/// in the same sequence, whatever their shapes.
using AxisOrder = std::vector<int>;

struct Alignment {
  AxisOrder order;
  Distance sample;
  /// Canberra's distance of the sample, in which no element counts for more than 1. A fault in one channel is small
  /// by it, however large its numbers.
  double unlikeness = 0;
};

/// The order in which a sample of `other` comes closest to `wanted`. Both are float32, and have as many elements.
Alignment align(const Tensor& wanted, const Tensor& other);

/// The elements of `wanted` where `other`, of this shape, has them.
Tensor rearranged(const Tensor& wanted, const AxisOrder& order, const Shape& shape);

/// Of float32 tensors with their elements in the same sequence.
Distance distance(const Tensor& wanted, const Tensor& other);

/// The same for each index along an axis.
std::vector<Distance> distances_along(int axis, const Tensor& wanted, const Tensor& other);

/// Bare integers take the quantisation of the `other` tensor, if that is of their type.
Tensor read_like(const Tensor& tensor, const Tensor& other);

}  // namespace nnferry::trace
