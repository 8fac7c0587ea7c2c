// Arrays as NumPy makes them by default, fitted to a model's input wherever that changes no meaning.
#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/type.h"
#include "nnferry/data.h"

namespace nnferry {
namespace {

bool same_numbers(const Tensor& original, const Tensor& cast) {
  const std::vector<double> numbers = to_vector<double>(original);
  if (numbers != to_vector<double>(cast)) return false;
  // Doubles cannot tell all 64-bit integers apart, nor the greatest from the power of two above it.
  if (is_float(original.dtype()) != is_float(cast.dtype())) {
    const DataType whole = is_float(cast.dtype()) ? original.dtype() : cast.dtype();
    if (std::ranges::count(numbers, whole == DataType::UInt64 ? 0x1p64 : 0x1p63) > 0) return false;
  }
  return !is_integer(original.dtype()) || cast.converted(original.dtype()).buffer().text() == original.buffer().text();
}

bool overflowed(const Tensor& original, const Tensor& cast) {
  const auto count_infinite = [](const Tensor& tensor) {
    return std::ranges::count_if(to_vector<double>(tensor), [](double value) { return std::isinf(value); });
  };
  return count_infinite(cast) > count_infinite(original);
}

/// The type of the two parts of a complex number, or Unknown.
DataType part_type(DataType dtype) {
  if (dtype == DataType::Complex64) return DataType::Float32;
  return dtype == DataType::Complex128 ? DataType::Float64 : DataType::Unknown;
}

Tensor with_type(const Tensor& array, const TensorInfo& input) {
  if (array.dtype() == input.dtype) return array;
  const DataType given_part = part_type(array.dtype()), wanted_part = part_type(input.dtype);
  if (given_part != DataType::Unknown && wanted_part != DataType::Unknown) {
    const Tensor parts(given_part, {array.size(), 2}, array.buffer());
    return {input.dtype, array.shape(), with_type(parts, {input.name, wanted_part}).buffer()};
  }
  require(given_part == wanted_part && (array.dtype() == DataType::String) == (input.dtype == DataType::String),
          "the input \"{}\" is {}, but the array is {}", input.name, input.dtype, array.dtype());
  if (element_size(input.dtype) == 0)
    refuse("the input \"{}\" is of type {}, which is not supported", input.name, input.dtype);
  // Floats could be meant as the real numbers or as the stored ones.
  if (is_float(array.dtype()) && !input.quantization.empty()) {
    fail("the input \"{0}\" is quantised {1}, but the array is {2}; save round(x / {3}) + {4}, clipped, as {1}",
         input.name, input.dtype, array.dtype(), input.quantization.scales[0], input.quantization.zero_points[0]);
  }
  Tensor cast = array.converted(input.dtype);
  require(is_float(array.dtype()) && is_float(input.dtype) ? !overflowed(array, cast) : same_numbers(array, cast),
          "the input \"{0}\" is {1}, and a cast from {2} would change values of the array; save it as {1}", input.name,
          input.dtype, array.dtype());
  return cast;
}

bool lacks_batch_axis(const Shape& shape, const Shape& wanted) {
  const auto fits = [](int64_t declared, int64_t size) { return declared == kOpen || declared == size; };
  return !wanted.empty() && fits(wanted[0], 1) && std::ranges::equal(std::span(wanted).subspan(1), shape, fits);
}

}  // namespace

Tensor fit_to_input(const Tensor& array, const TensorInfo& input) {
  Shape shape = array.shape();
  if (input.shape && lacks_batch_axis(shape, *input.shape)) shape.insert(shape.begin(), 1);
  return with_type(array, input).reshaped(shape);
}

}  // namespace nnferry
