#include "api/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/type.h"

namespace nnferry {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Shares of the largest value, for float results of float and of quantised models.
constexpr double kFloatShare = 2e-4, kQuantizedShare = 0.01;
/// What rounding may leave of a result that is zero on paper.
constexpr double kNoise = 1e-6;
/// Steps, for results in 8 and in 16 bits.
constexpr double kNarrowSteps = 1.5, kWideSteps = 32;

double largest_finite(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

double gap(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? kInfinity : std::abs(a - b);
}

/// Bare integers are read with the quantisation of the `other` result, if that is of their type.
std::vector<double> real_numbers(const Tensor& result, const Tensor& other) {
  const bool borrows = result.quantization().empty() && result.dtype() == other.dtype();
  return to_vector<double>(borrows ? Tensor(result.dtype(), result.shape(), result.buffer(), other.quantization())
                                   : result);
}

/// Integers that stand for themselves, such as indices, must be equal.
double allowance(const Tensor& result, double largest, bool quantized) {
  if (is_float(result.dtype())) return (quantized ? kQuantizedShare : kFloatShare) * largest + kNoise;
  const size_t size = element_size(result.dtype());
  if (result.quantization().empty() || size > 2) return 0;
  return (size == 1 ? kNarrowSteps : kWideSteps) * std::ranges::max(result.quantization().scales);
}

/// Strings are equal or they are not.
Difference text_difference(const Tensor& expected, const Tensor& actual) {
  if (expected.dtype() != actual.dtype()) {
    return {.error = kInfinity, .measure = message("{} against {}", expected.dtype(), actual.dtype())};
  }
  double unequal = 0;
  for (int64_t i = 0; i < expected.size(); ++i) unequal += expected.strings()[i] != actual.strings()[i] ? 1 : 0;
  return {{}, unequal, 0, "unequal strings"};
}

}  // namespace

Difference difference(const Tensor& expected, const Tensor& actual, bool quantized) {
  if (expected.shape() != actual.shape()) {
    return {.error = kInfinity, .measure = message("the shape {} against {}", expected.shape(), actual.shape())};
  }
  if (expected.dtype() == DataType::String || actual.dtype() == DataType::String)
    return text_difference(expected, actual);
  const std::vector<double> wanted = real_numbers(expected, actual), got = real_numbers(actual, expected);
  double largest_gap = 0, squares = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double apart = gap(wanted[i], got[i]);
    largest_gap = std::max(largest_gap, apart);
    squares += apart * apart;
  }
  // Doubles cannot tell all 64-bit integers apart.
  if (is_integer(expected.dtype()) && element_size(expected.dtype()) == 8 && expected.dtype() == actual.dtype() &&
      expected.buffer().text() != actual.buffer().text()) {
    largest_gap = std::max(largest_gap, 1.0);
  }
  const double largest = largest_finite(wanted);
  const double bound = std::max(allowance(expected, largest, quantized), allowance(actual, largest, quantized));
  if (!quantized || bound == 0 || wanted.empty()) return {{}, largest_gap, bound, "largest difference"};
  return {{}, std::sqrt(squares / static_cast<double>(wanted.size())), bound, "RMS difference"};
}

bool has_content(const Tensor& result) {
  if (result.dtype() == DataType::String) return result.size() > 0;
  return std::ranges::any_of(to_vector<double>(result), [](double value) { return std::isfinite(value); });
}

bool is_negligible(const Tensor& result) {
  return is_float(result.dtype()) && largest_finite(to_vector<double>(result)) <= kNoise;
}

}  // namespace nnferry
