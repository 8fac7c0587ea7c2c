// Integer arithmetic on sizes.
#pragma once

#include <cstdint>
#include <span>

#include "graph/message.h"

namespace nnferry {

/// No size, count or index may pass this, which leaves room to add a few of them without overflow.
inline constexpr int64_t kMaxCount = int64_t{1} << 56;

inline int64_t checked_product(int64_t a, int64_t b) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && result <= kMaxCount && result >= -kMaxCount,
          "a size overflows: {} times {}", a, b);
  return result;
}

inline int64_t product(std::span<const int64_t> sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result = checked_product(result, size);
  return result;
}

/// For a positive divisor.
constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return -floor_div(-a, b); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Elements between neighbours along each axis of a row-major array.
inline Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = checked_product(strides[axis], shape[axis]);
  return strides;
}

/// An axis in [0, rank), from one that may count from the end.
inline int normalized_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// An array seen as outer x size x inner, around one of its axes.
struct AxisSplit {
  int64_t outer, size, inner;

  AxisSplit(const Shape& shape, int axis)
      : outer(product(std::span(shape).first(axis))),
        size(shape[axis]),
        inner(product(std::span(shape).subspan(axis + 1))) {}
};

/// Steps `index` through `shape` in row-major order. Returns false on wrapping around to zero.
inline bool advance(Shape& index, const Shape& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

}  // namespace nnferry
