#include "ops/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// The result of reducing no elements.
template <class S>
S identity(Reduce::Kind kind, DataType dtype) {
  const auto [least, greatest] =
      std::is_integral_v<S> ? std::pair<S, S>(integer_range(dtype))
                            : std::pair<S, S>(-std::numeric_limits<S>::infinity(), std::numeric_limits<S>::infinity());
  if (kind == Reduce::Max) return least;
  if (kind == Reduce::Min) return greatest;
  return kind == Reduce::Product || kind == Reduce::All ? 1 : 0;
}

template <class S>
S combine(Reduce::Kind kind, S so_far, S value) {
  switch (kind) {
    case Reduce::Product: return so_far * value;
    case Reduce::Max: return value > so_far || std::isnan(value) ? value : so_far;
    case Reduce::Min: return value < so_far || std::isnan(value) ? value : so_far;
    case Reduce::All: return so_far != 0 && value != 0;
    case Reduce::Any: return so_far != 0 || value != 0;
    default: return so_far + value;
  }
}

}  // namespace

std::string Reduce::name() const {
  return std::string("Reduce") + std::array{"Sum", "Mean", "Product", "Max", "Min", "All", "Any"}[kind];
}

Type Reduce::infer(const Operands& in) const {
  expect_numeric(in[0]);
  Dims dims = in[0].dims;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    dims[normalized_axis(*axis, in[0].rank())] = 1;
    if (!keep_dims) dims.erase(dims.begin() + *axis);
  }
  return {inherited(in[0]), dims};
}

void Reduce::evaluate(Inputs in, const Tensor& out) const {
  const Shape& shape = in[0].shape();
  Shape kept = shape;
  for (const int axis : axes) kept[axis] = 1;
  const Shape strides = broadcast_strides(kept, shape);
  compute(in[0], out, [&]<class T>(T* y) {
    using S = nnferry::Sum<T>;
    const Numbers<T> x(in[0]);
    std::vector<S> results(out.size(), identity<S>(kind, in[0].dtype()));
    Shape at(shape.size());
    for (int64_t i = 0; i < in[0].size(); ++i, advance(at, shape)) {
      S& result = results[std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0})];
      result = combine<S>(kind, result, x[i]);
    }
    const int64_t count = std::max<int64_t>(in[0].size() / out.size(), std::is_integral_v<T> ? 1 : 0);
    for (const S result : results) *y++ = static_cast<T>(kind == Mean ? result / static_cast<S>(count) : result);
  });
}

Type ArgReduce::infer(const Operands& in) const {
  expect_numeric(in[0]);
  Dims dims = in[0].dims;
  require(dims[normalized_axis(axis, in[0].rank())] != 0, "the axis that it searches is empty");
  require(is_integer(dtype), "positions cannot be {}", dtype);
  dims.erase(dims.begin() + axis);
  return {{dtype}, dims};
}

void ArgReduce::evaluate(Inputs in, const Tensor& out) const {
  const AxisSplit split(in[0].shape(), axis);
  const auto search = [&](const auto& x) {
    compute(out, out, [&]<class T>(T* y) {
      for (int64_t i = 0; i < out.size(); ++i) {
        const auto* line = &x[i / split.inner * split.size * split.inner + i % split.inner];
        int64_t best = 0;
        for (int64_t k = 1; k < split.size; ++k) {
          const auto value = line[k * split.inner], record = line[best * split.inner];
          if (greatest ? value > record : value < record) best = k;
        }
        y[i] = static_cast<T>(best);
      }
    });
  };
  is_real(Type::of(in[0])) ? search(Numbers<double>(in[0])) : search(Numbers<int64_t>(in[0]));
}

Type Softmax::infer(const Operands& in) {
  expect_real(in[0]);
  require(in[0].rank() > 0, "its input is a scalar");
  return in[0];
}

void Softmax::evaluate(Inputs in, const Tensor& out) const {
  const int64_t size = out.shape().back();
  compute(in[0], out, [&]<class T>(T* y) {
    const Numbers<T> x(in[0]);
    std::vector<double> line(size);
    for (int64_t first = 0; first < out.size(); first += size) {
      for (int64_t i = 0; i < size; ++i) line[i] = static_cast<double>(x[first + i]) * beta;
      // The greatest term is 1, and is kept apart so that tiny ones still count in the logarithm.
      const auto greatest = std::ranges::max_element(line);
      const double most = *greatest;
      double others = std::isfinite(most) ? 0 : std::numeric_limits<double>::quiet_NaN();
      for (auto value = line.begin(); value != line.end(); ++value) {
        if (value != greatest) others += std::exp(*value - most);
      }
      for (const double value : line) {
        *y++ = static_cast<T>(log ? value - most - std::log1p(others) : std::exp(value - most) / (1 + others));
      }
    }
  });
}

}  // namespace nnferry
