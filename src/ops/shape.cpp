#include "ops/shape.h"

#include <algorithm>
#include <cmath>

#include "ops/numeric.h"

namespace nnferry {
namespace {

/// The size that -1 stands for beside `given`. Symbols on both sides cancel, so that an open batch keeps its own.
Dim remaining_size(const Dims& input, const Dims& given) {
  Dims open;
  int64_t count = 1, divisor = 1;
  for (const Dim dim : input) dim.known() ? void(count = checked_product(count, dim.value())) : open.push_back(dim);
  for (const Dim dim : given) {
    if (dim.known()) {
      divisor = checked_product(divisor, dim.value());
    } else if (const auto same = std::ranges::find(open, dim); same != open.end()) {
      open.erase(same);
    } else {
      return Dim::open();
    }
  }
  if (divisor == 0) return open.empty() ? Dim(0) : Dim::open();
  if (open.empty()) return count / divisor;
  return open.size() == 1 && count == divisor ? open[0] : Dim::open();
}

/// Scales per channel follow their axis, which is the one with as many elements before it and the same size.
Encoding reshaped_encoding(const Type& input, const Dims& dims) {
  if (!input.quantization.per_channel()) return input;
  const auto channel = input.dims.begin() + input.quantization.axis;
  const Dim before = element_count(Dims(input.dims.begin(), channel));
  Encoding result = input;
  for (auto dim = dims.begin(); dim != dims.end(); ++dim) {
    result.quantization.axis = static_cast<int>(dim - dims.begin());
    if (*dim == *channel && element_count(Dims(dims.begin(), dim)) == before) return result;
  }
  refuse("reshaping {} to {} would break up the axis that has a scale per channel", input.dims, dims);
}

}  // namespace

Type ShapeOf::infer(const Operands& in) const {
  require(dtype == DataType::Int32 || dtype == DataType::Int64, "a shape cannot be {}", dtype);
  return {{dtype}, {in[0].rank()}};
}

void ShapeOf::evaluate(Inputs in, const Tensor& out) {
  compute(out, out, [&](auto* y) { std::ranges::copy(in[0].shape(), y); });
}

Type Reshape::infer(const Operands& in) {
  Dims dims = in.value(1).entries();
  const Dims asked = dims;
  if (const auto rest = std::ranges::find(dims, Dim(-1)); rest != dims.end()) {
    *rest = 1;
    require(std::ranges::count(dims, Dim(-1)) == 0, "its new shape has more than one -1");
    *rest = remaining_size(in[0].dims, dims);
  }
  require(element_count(dims).may_equal(element_count(in[0].dims)),
          "{} cannot be reshaped to {}; the model may be fixed to another input size", in[0].dims, asked);
  return {reshaped_encoding(in[0], dims), dims};
}

Type Reinterpret::infer(const Operands& in) const {
  require(element_size(as.dtype) == element_size(in[0].dtype), "{} cannot be read as {}", in[0].dtype, as.dtype);
  return {as, in[0].dims};
}

Type Range::infer(const Operands& in) {
  std::vector<double> bounds;
  for (int i = 0; i < 3; ++i) {
    expect_numeric(in[i]);
    require(in[i].dtype == in[0].dtype && element_count(in[i].dims) == 1, "its inputs must be scalars of one type");
    if (const auto value = in.value(i).uniform_value()) bounds.push_back(*value);
  }
  if (bounds.size() < 3) return {in[0], {Dim::open()}};
  double count = (bounds[1] - bounds[0]) / bounds[2];
  if (in[0].dtype == DataType::Float32) {  // the runtimes count in the element type
    count = static_cast<float>(bounds[1] - bounds[0]) / static_cast<float>(bounds[2]);
  }
  require(count >= 0 && count < static_cast<double>(kMaxCount), "no steps of {} lead from {} to {}", bounds[2],
          bounds[0], bounds[1]);
  return {in[0], {static_cast<int64_t>(std::ceil(count))}};
}

void Range::evaluate(Inputs in, const Tensor& out) {
  compute(in[0], out, [&]<class T>(T* y) {
    const T start = Numbers<T>(in[0])[0], step = Numbers<T>(in[2])[0];
    for (int64_t i = 0; i < out.size(); ++i) y[i] = start + static_cast<T>(i) * step;
  });
}

}  // namespace nnferry
