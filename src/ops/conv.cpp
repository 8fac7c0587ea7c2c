#include "ops/conv.h"

#include <algorithm>
#include <numeric>

#include "graph/allowance.h"
#include "nnferry/cancel.h"
#include "ops/elementwise.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// sums[j] += sum over k of x[k * x_step] * w[k * k_step + j * j_step], in the order that reads `w` forwards.
template <class T>
void accumulate(std::span<Sum<T>> sums, const T* x, int64_t x_step, int64_t depth, const T* w, int64_t k_step,
                int64_t j_step) {
  if (j_step == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      const Sum<T> factor = x[k * x_step];
      for (size_t j = 0; j < sums.size(); ++j) sums[j] += factor * w[k * k_step + j];
    }
    return;
  }
  for (size_t j = 0; j < sums.size(); ++j) {
    Sum<T> sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += static_cast<Sum<T>>(x[k * x_step]) * w[k * k_step + j * j_step];
    sums[j] += sum;
  }
}

void expect_factors(const Type& a, const Type& b) {
  expect_numeric(a);
  require(a.dtype == b.dtype || (is_real(a) && is_real(b)), "its factors are {} and {}", a.dtype, b.dtype);
}

}  // namespace

Conv Conv::sized_for(const Type& weights) const {
  require(weights.rank() == window.rank() + 2, "its weights are {}, not of rank {}", weights.dims, window.rank() + 2);
  Conv result = *this;
  for (int i = 0; i < window.rank(); ++i)
    result.window.axes[i].size = weights.dims[i + (order == OutputsFirst)].value();
  return result;
}

Window Conv::resolved_window(const Shape& input, const Shape& output) const {
  return window.resolved(transposed ? output : input);
}

std::string Conv::name() const { return transposed ? "ConvTranspose" : window.rank() == 0 ? "Dense" : "Conv"; }

Type Conv::infer(const Operands& in) const {
  const Type &input = in[kInput], &weights = in[kWeights];
  expect_factors(input, weights);
  require(sized_for(weights).window == window, "its weights {} do not fit its window", weights.dims);
  const Dim outputs = weights.dims[output_axis()];
  require(input.rank() > 0 && groups > 0 && (!outputs.known() || outputs.value() % groups == 0) &&
              input.dims.back().may_equal(weights.dims[input_axis()] * groups),
          "its input {} does not fit its weights {} in {} group(s)", input.dims, weights.dims, groups);
  for (const int operand : {kBias, kScale}) {
    require(!in.has(operand) || element_count(in[operand].dims).may_equal(outputs),
            "its bias does not have one value for each of {} outputs", outputs);
  }
  Dims dims = input.dims;
  if (transposed) {
    const Dims sizes = in.value(kOutputSize).entries();
    require(std::ssize(sizes) == window.rank() && input.rank() == window.rank() + 2, "its output size is {}", sizes);
    std::ranges::copy(sizes, dims.begin() + 1);
    require(std::ranges::equal(window.slide(dims), input.dims, &Dim::may_equal),
            "an output of size {} does not fit its input {}", sizes, input.dims);
  } else {
    dims = window.slide(dims);
  }
  dims.back() = outputs;
  return {inherited(input), dims};
}

void Conv::evaluate(Inputs in, const Tensor& out) const {
  const int64_t channels = in[kInput].shape().back(), outputs = out.shape().back();
  const int64_t depth = channels / groups, width = outputs / groups;
  const int64_t pixels = out.size() / outputs, per_pixel = std::max(in[kWeights].size(), product(window.sizes()));
  Allowance::expect_time_for(2.0 * static_cast<double>(pixels) * static_cast<double>(per_pixel));
  const int64_t k_step = order == OutputsFirst ? 1 : outputs;
  const int64_t j_step = order == OutputsFirst ? product(window.sizes()) * depth : 1;
  const auto optional = [&](size_t index) { return index < in.size() ? in[index] : Tensor(); };
  compute(in[kInput], out, [&]<class T>(T* y) {
    const Numbers<T> x(in[kInput]), w(in[kWeights]), bias(optional(kBias)), scale(optional(kScale));
    TapWalker walker(resolved_window(in[kInput].shape(), out.shape()), in[kInput].shape(), out.shape(), transposed);
    std::vector<Sum<T>> sums;
    for (T* end = y + out.size(); y < end; y += outputs) {
      sums.assign(outputs, 0);
      for (const auto [tap, pixel] : walker.next()) {
        for (int64_t g = 0; g < groups && depth > 0; ++g) {
          accumulate<T>(std::span(sums).subspan(g * width, width), &x[pixel * channels + g * depth], 1, depth,
                        &w[tap * depth * k_step + g * width * j_step], k_step, j_step);
        }
      }
      for (int64_t j = 0; j < outputs; ++j)
        y[j] = static_cast<T>(sums[j] * (scale ? scale[j] : 1) + (bias ? bias[j] : 0));
    }
  });
}

Type MatMul::infer(const Operands& in) const {
  expect_factors(in[0], in[1]);
  const Dims &a = in[0].dims, &b = in[1].dims;
  require(a.size() >= 2 && b.size() >= 2 && a.rbegin()[transpose_a].may_equal(b.rbegin()[!transpose_b]),
          "the matrices {} and {} cannot be multiplied. Dimensions must be equal where they meet", a, b);
  Dims dims = broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  dims.insert(dims.end(), {a.rbegin()[!transpose_a], b.rbegin()[transpose_b]});
  return {inherited(in[0]), dims};
}

void MatMul::evaluate(Inputs in, const Tensor& out) const {
  const Shape &shape = out.shape(), batches(shape.begin(), shape.end() - 2);
  const int64_t rows = shape.rbegin()[1], columns = shape.back(), depth = in[0].shape().rbegin()[transpose_a];
  Allowance::expect_time_for(2.0 * static_cast<double>(out.size()) * static_cast<double>(depth));
  const Shape a_strides = broadcast_strides(in[0].shape(), shape), b_strides = broadcast_strides(in[1].shape(), shape);
  compute(in[0], out, [&]<class T>(T* y) {
    if (depth == 0) return void(std::fill_n(y, out.size(), T{}));
    const Numbers<T> a(in[0]), b(in[1]);
    std::vector<Sum<T>> sums;
    Shape at(batches.size());
    do {
      const T* left = &a[std::inner_product(at.begin(), at.end(), a_strides.begin(), int64_t{0})];
      const T* right = &b[std::inner_product(at.begin(), at.end(), b_strides.begin(), int64_t{0})];
      for (int64_t row = 0; row < rows; ++row) {
        CancelWatch::poll();
        sums.assign(columns, 0);
        accumulate<T>(sums, left + row * (transpose_a ? 1 : depth), transpose_a ? rows : 1, depth, right,
                      transpose_b ? 1 : columns, transpose_b ? depth : 1);
        for (const Sum<T> sum : sums) *y++ = static_cast<T>(sum);
      }
    } while (advance(at, batches));
  });
}

}  // namespace nnferry
