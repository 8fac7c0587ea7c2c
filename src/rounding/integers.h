// Quantised tensors as the integers that reference kernels compute with.
#pragma once

#include <algorithm>

#include "graph/type.h"

namespace nnferry {

/// The stored elements less their zero points, as `dtype`.
inline Tensor centred(const Tensor& x, DataType dtype = DataType::Int64) {
  Quantization unit = x.quantization();
  std::ranges::fill(unit.scales, 1.0f);
  const Tensor stored(x.dtype(), x.shape(), x.buffer(), unit);
  // By way of doubles, which hold the 32 bits of a bias.
  return stored.converted(DataType::Float64).converted(dtype).cloned();
}

/// Changes int64 elements in place.
template <class Function>
Tensor mapped(Tensor integers, Function function) {
  for (int64_t& x : integers.values<int64_t>()) x = function(x);
  return integers;
}

/// Counts of steps from the zero point, saturated, as a tensor of an encoding.
inline Tensor encoded(const Tensor& steps, const Encoding& type) {
  const auto range = integer_range(type.dtype);
  const int64_t zero = type.quantization.zero_points[0];
  const auto store = [&](int64_t x) { return std::clamp(x + zero, range.first, range.second); };
  const Tensor stored = mapped(steps, store).converted(type.dtype);
  return {type.dtype, stored.shape(), stored.buffer(), type.quantization};
}

inline float scale_of(const Tensor& x, int64_t channel = 0) {
  return x.quantization().scales[x.quantization().per_channel() ? channel : 0];
}

}  // namespace nnferry
