#include "api/difference.h"

#include <algorithm>
#include <cmath>

#include "graph/type.h"
#include "trace/distance.h"

namespace nnferry {
namespace {

using trace::kInfinity;

/// Shares of the largest value, for float results of float and of quantised models.
constexpr double kFloatShare = 2e-4, kQuantizedShare = 0.01;
/// What rounding may leave of a result that is zero on paper.
constexpr double kNoise = 1e-6;
/// Steps, for results in 8 and in 16 bits.
constexpr double kNarrowSteps = 1.5, kWideSteps = 32;

/// The share of the rows along the last axis that have their greatest value at the same place. Where a row has
/// several, any will do.
double top1_agreement(std::span<const double> wanted, std::span<const double> got, size_t classes) {
  double agreeing = 0, rows = 0;
  for (size_t first = 0; first < wanted.size(); first += classes, ++rows) {
    const auto row = wanted.subspan(first, classes), other = got.subspan(first, classes);
    agreeing += row[std::ranges::max_element(other) - other.begin()] == std::ranges::max(row) ? 1 : 0;
  }
  return agreeing / rows;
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
  const std::vector<double> wanted = to_vector<double>(trace::read_like(expected, actual));
  const std::vector<double> got = to_vector<double>(trace::read_like(actual, expected));
  trace::Distance apart;
  for (size_t i = 0; i < wanted.size(); ++i) apart.add(wanted[i], got[i]);
  // Doubles cannot tell all 64-bit integers apart.
  if (is_integer(expected.dtype()) && element_size(expected.dtype()) == 8 && expected.dtype() == actual.dtype() &&
      expected.buffer().text() != actual.buffer().text()) {
    apart.largest_gap = std::max(apart.largest_gap, 1.0);
  }
  const double bound =
      std::max(allowance(expected, apart.largest, quantized), allowance(actual, apart.largest, quantized));
  Difference found = !quantized || bound == 0 || wanted.empty()
                         ? Difference{{}, apart.largest_gap, bound, "largest difference"}
                         : Difference{{}, apart.rms_gap(), bound, "RMS difference"};
  if (apart.squares > 0) found.relative_error = apart.relative();
  found.cosine = apart.cosine();
  const int64_t classes = expected.rank() == 0 || wanted.empty() ? 0 : expected.shape().back();
  if (classes > 1 && bound > 0) found.top1_agreement = top1_agreement(wanted, got, classes);
  return found;
}

bool has_content(const Tensor& result) {
  if (result.dtype() == DataType::String) return result.size() > 0;
  return std::ranges::any_of(to_vector<double>(result), [](double value) { return std::isfinite(value); });
}

bool is_negligible(const Tensor& result) {
  return is_float(result.dtype()) && std::ranges::none_of(to_vector<double>(result), [](double value) {
           return std::isfinite(value) && std::abs(value) > kNoise;
         });
}

}  // namespace nnferry
