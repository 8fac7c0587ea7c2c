#include "graph/type.h"

#include "graph/limits.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

namespace nnferry {

Dim Dim::open() {
  static std::atomic<int64_t> next{std::numeric_limits<int64_t>::min()};
  return from_code(next.fetch_add(1, std::memory_order_relaxed));
}

Dim Dim::from_code(int64_t code) {
  Dim dim;
  dim.code_ = code;
  return dim;
}

int64_t Dim::value() const {
  if (!known()) refuse("a size that is open must be fixed here; give the inputs' sizes with --shape");
  return code_;
}

Dim operator+(Dim a, Dim b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  if (!a.known() || !b.known()) return Dim::open();
  return checked_product(checked_product(a.code_, 1) + checked_product(b.code_, 1), 1);
}

Dim operator*(Dim a, Dim b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return a.known() && b.known() ? checked_product(a.code_, b.code_) : Dim::open();
}

Dims to_dims(const Shape& shape) {
  Dims dims;
  dims.reserve(shape.size());
  for (const int64_t size : shape) dims.push_back(size == kOpen ? Dim::open() : size);
  return dims;
}

Shape to_shape(const Dims& dims) {
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), [](Dim dim) { return dim.known() ? dim.value() : kOpen; });
  return shape;
}

bool all_known(const Dims& dims) { return std::ranges::all_of(dims, &Dim::known); }

Dim element_count(const Dims& dims) {
  Dim count = 1;
  for (const Dim dim : dims) count = count * dim;
  return count;
}

Dims broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Dims result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Dim& size = result[a.size() - b.size() + i];
    if (b[i] == 1 || b[i] == size) continue;
    require(size == 1 || size.may_equal(b[i]), "the shapes {} and {} do not broadcast. Dimensions must be equal, or 1",
            a, b);
    if (size == 1 || b[i].known()) {
      size = b[i];
    } else if (!size.known()) {
      size = Dim::open();
    }
  }
  return result;
}

std::string to_string(Dim dim) { return dim.known() ? std::to_string(dim.value()) : "?"; }
std::string to_string(const Dims& dims) { return to_string(to_shape(dims)); }

Type Type::of(const Tensor& tensor) { return {{tensor.dtype(), tensor.quantization()}, to_dims(tensor.shape())}; }

std::string to_string(const Type& type) {
  return message("{} {}", type.dtype, type.ranked ? to_string(type.dims) : "of unknown rank");
}

void validate(const Type& type) {
  if (type.rank() > limit(Limit::Rank)) fail("rank {} is {}", type.rank(), past(Limit::Rank));
  int64_t extent = 1;  // zeros aside, so that no product of some of the sizes overflows either
  for (const Dim dim : type.dims) {
    if (!dim.known()) continue;
    require(dim.value() >= 0, "a tensor has the negative size {}", dim);
    extent = checked_product(extent, std::max<int64_t>(dim.value(), 1));
  }
  const Quantization& q = type.quantization;
  if (q.empty()) return;
  require(is_integer(type.dtype), "a {} tensor cannot be quantised", type.dtype);
  require(q.zero_points.size() == q.scales.size(), "{} scales come with {} zero points", q.scales.size(),
          q.zero_points.size());
  const auto [least, greatest] = integer_range(type.dtype);
  for (const float scale : q.scales) require(std::isfinite(scale) && scale >= 0, "a scale is {}", scale);
  for (const int64_t zero : q.zero_points) {
    require(zero >= least && zero <= greatest, "the zero point {} does not fit in {}", zero, type.dtype);
  }
  require(!q.per_channel() || (q.axis >= 0 && q.axis < type.rank() && type.dims[q.axis] == std::ssize(q.scales)),
          "{} scales along axis {} do not fit the shape {}", q.scales.size(), q.axis, type.dims);
}

std::pair<int64_t, int64_t> integer_range(DataType dtype) {
  using enum DataType;
  const int bits = dtype == Int4 ? 4 : 8 * static_cast<int>(std::clamp<size_t>(element_size(dtype), 1, 8));
  const int64_t greatest = std::numeric_limits<int64_t>::max() >> (64 - bits);
  const bool is_unsigned =
      dtype == UInt8 || dtype == UInt16 || dtype == UInt32 || dtype == UInt64 || dtype == QUInt8 || dtype == QUInt16;
  if (is_unsigned) return {0, bits == 64 ? greatest : 2 * greatest + 1};
  return {-greatest - 1, greatest};
}

}  // namespace nnferry
