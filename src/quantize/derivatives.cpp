#include "quantize/derivatives.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/compose.h"
#include "ops/image.h"
#include "passes/quantization.h"
#include "quantize/matrix.h"
#include "quantize/network.h"

namespace nnferry::quant {
namespace {

float* data(const Tensor& tensor) { return tensor.values<float>().data(); }

/// Calls visit(i, in_a, in_b) for each element of `whole`, with its places in two tensors that broadcast to it.
template <class Visit>
void broadcast_each(const Shape& whole, const Shape& a, const Shape& b, Visit visit) {
  const int64_t count = element_count(whole), a_count = element_count(a), b_count = element_count(b);
  if ((a_count == count || a_count == 1) && (b_count == count || b_count == 1)) {
    for (int64_t i = 0; i < count; ++i) visit(i, a_count == 1 ? 0 : i, b_count == 1 ? 0 : i);
    return;
  }
  const Shape a_strides = broadcast_strides(a, whole), b_strides = broadcast_strides(b, whole);
  const Shape outer(whole.begin(), whole.end() - 1);
  const int64_t run = whole.back(), a_step = a_strides.back(), b_step = b_strides.back();
  Shape at(outer.size());
  for (int64_t first = 0; first < count; first += run, advance(at, outer)) {
    const int64_t in_a = std::inner_product(at.begin(), at.end(), a_strides.begin(), int64_t{0});
    const int64_t in_b = std::inner_product(at.begin(), at.end(), b_strides.begin(), int64_t{0});
    for (int64_t i = 0; i < run; ++i) visit(first + i, in_a + i * a_step, in_b + i * b_step);
  }
}

/// `slope` takes the operand, the other operand and the result.
template <class Slope>
Tensor elementwise(const Tensor& own, const Tensor& other, const Tensor& result, const Tensor& gradient, Slope slope) {
  const Tensor sums = zeros(own.shape());
  float* __restrict out = data(sums);
  const float *x = data(own), *z = data(other), *y = data(result), *g = data(gradient);
  broadcast_each(result.shape(), own.shape(), other.shape(),
                 [&](int64_t i, int64_t a, int64_t b) { out[a] += g[i] * slope(x[a], z[b], y[i]); });
  return sums;
}

Tensor of_binary(Binary::Kind kind, Inputs operands, bool is_first, const Tensor& result, const Tensor& gradient) {
  const Tensor &own = operands[is_first ? 0 : 1], &other = operands[is_first ? 1 : 0];
  const auto by = [&](auto slope) { return elementwise(own, other, result, gradient, slope); };
  const float sign = is_first || kind == Binary::Add ? 1 : -1;
  switch (kind) {
    case Binary::Add:
    case Binary::Sub: return sign > 0 && own.shape() == result.shape() ? gradient : by([=](auto...) { return sign; });
    case Binary::Mul: return by([](float, float z, float) { return z; });
    case Binary::Div: return by([=](float x, float z, float y) { return is_first ? 1 / z : -y / x; });
    case Binary::Max:
    case Binary::Min: return by([](float x, float, float y) { return static_cast<float>(x == y); });
    case Binary::SquaredDifference: return by([](float x, float z, float) { return 2 * (x - z); });
    case Binary::PRelu: return is_first ? by([](float x, float z, float) { return x < 0 ? z : 1.f; }) : Tensor();
    case Binary::Pow: return is_first ? by([](float x, float z, float y) { return x == 0 ? 0 : z * y / x; }) : Tensor();
    default: return {};
  }
}

/// By the secant over about a step of a grid, which is what rounding meets at a kink or a jump too.
Tensor of_unary(const Unary& op, const Tensor& x, const Tensor& result, const Tensor& gradient) {
  constexpr int kPoints = 1024;
  const auto [low, high] = std::ranges::minmax(x.values<float>());
  const float step = std::max((high - low) / kPoints, 1e-4f * std::max({-low, high, 1e-6f}));
  if (!std::isfinite(step)) return {};
  std::vector<float> points(kPoints + 2);
  for (size_t i = 0; i < points.size(); ++i) points[i] = low + step * static_cast<float>(i);
  std::vector<float> slopes = to_vector<float>(Op(op).evaluate(std::array{Tensor::of(points)}));
  for (int i = 0; i <= kPoints; ++i) slopes[i] = (slopes[i + 1] - slopes[i]) / step;
  return elementwise(x, x, result, gradient, [&, low = low, per_step = 1 / step](float value, float, float) {
    const float place = (value - low) * per_step;
    return slopes[place >= 0 && place < kPoints ? static_cast<int>(place) : kPoints];
  });
}

Tensor of_softmax(const Softmax& op, const Tensor& result, const Tensor& gradient) {
  const Tensor out(DataType::Float32, result.shape());
  const int64_t size = result.shape().back();
  for (int64_t first = 0; first < result.size(); first += size) {
    const float *y = data(result) + first, *g = data(gradient) + first;
    const float sum = op.log ? std::reduce(g, g + size) : std::inner_product(g, g + size, y, 0.f);
    for (int64_t i = 0; i < size; ++i) {
      data(out)[first + i] = op.beta * (op.log ? g[i] - std::exp(y[i]) * sum : y[i] * (g[i] - sum));
    }
  }
  return out;
}

Tensor of_reduction(const Reduce& op, const Tensor& x, const Tensor& result, const Tensor& gradient) {
  if (op.kind == Reduce::Product) return {};
  Shape kept = x.shape();
  for (const int axis : op.axes) kept[axis] = 1;
  const float share = op.kind == Reduce::Mean ? static_cast<float>(result.size()) / static_cast<float>(x.size()) : 1;
  const bool picks = op.kind == Reduce::Max || op.kind == Reduce::Min;
  const Tensor spread(DataType::Float32, x.shape());
  float* out = data(spread);
  const float *in = data(x), *y = data(result), *g = data(gradient);
  broadcast_each(x.shape(), kept, kept,
                 [&](int64_t i, int64_t at, int64_t) { out[i] = picks && in[i] != y[at] ? 0 : share * g[at]; });
  return spread;
}

Tensor of_pool(const Pool& op, const Tensor& x, const Tensor& result, const Tensor& gradient) {
  const Tensor sums = zeros(x.shape());
  const int64_t channels = x.shape().back();
  TapWalker walker(op.window.resolved(x.shape()), x.shape(), result.shape());
  const bool is_average = op.kind == Pool::Average;
  for (int64_t first = 0; first < result.size(); first += channels) {
    const float *y = data(result) + first, *g = data(gradient) + first;
    const std::vector<TapWalker::Tap>& taps = walker.next();
    const float share = is_average ? 1 / static_cast<float>(taps.size()) : 1;
    for (const TapWalker::Tap& tap : taps) {
      const float* in = data(x) + tap.pixel * channels;
      float* __restrict out = data(sums) + tap.pixel * channels;
      for (int64_t c = 0; c < channels; ++c) out[c] += g[c] * (is_average || in[c] == y[c] ? share : 0);
    }
  }
  return sums;
}

Tensor of_resize(const Resize& op, const Tensor& x, const Tensor& gradient) {
  const Tensor sums = zeros(x.shape());
  const Shape &from = x.shape(), &to = gradient.shape();
  const auto rows = op.samples(from[1], to[1]), columns = op.samples(from[2], to[2]);
  const int64_t channels = from[3];
  const float* g = data(gradient);
  for (int64_t image = 0; image < from[0]; ++image) {
    for (const Resize::Sample& row : rows) {
      for (const Resize::Sample& column : columns) {
        for (const auto& [i, a] : {std::pair(row.low, 1 - row.weight), std::pair(row.high, row.weight)}) {
          for (const auto& [j, b] : {std::pair(column.low, 1 - column.weight), std::pair(column.high, column.weight)}) {
            float* __restrict out = data(sums) + ((image * from[1] + i) * from[2] + j) * channels;
            for (int64_t c = 0; c < channels; ++c) out[c] += a * b * g[c];
          }
        }
        g += channels;
      }
    }
  }
  return sums;
}

Tensor of_product(const MatMul& op, Inputs operands, bool is_first, const Tensor& gradient) {
  const Tensor &a = operands[0], &b = operands[1];
  const auto of_first = [&] {
    return op.transpose_a ? multiply(b, gradient, {op.transpose_b, true})
                          : multiply(gradient, b, {false, !op.transpose_b});
  };
  const auto of_second = [&] {
    return op.transpose_b ? multiply(gradient, a, {true, op.transpose_a})
                          : multiply(a, gradient, {!op.transpose_a, false});
  };
  const Tensor whole = is_first ? of_first() : of_second(), &own = is_first ? a : b;
  return whole.shape() == own.shape() ? whole : elementwise(own, own, whole, whole, [](auto...) { return 1.f; });
}

/// The op itself tells where each element goes, when it is given their places.
Tensor of_movement(const Node& node, Inputs operands, size_t operand, const Tensor& gradient) {
  const std::vector<size_t> picked = picked_operands(node);
  if (std::ranges::count(picked, operand) == 0 || operands[operand].size() >= INT32_MAX) return {};
  if (node.op.is_view()) return gradient.reshaped(operands[operand].shape());
  std::vector<Tensor> places(operands.begin(), operands.end());
  for (const size_t i : picked) {
    places[i] = {DataType::Int32, places[i].shape(), Buffer::zeros(places[i].buffer().size())};
  }
  const std::span own = places[operand].values<int32_t>();
  std::iota(own.begin(), own.end(), 1);
  const Tensor sources = node.op.evaluate(places), sums = zeros(operands[operand].shape());
  float* out = data(sums);
  for (const float* g = data(gradient); const int32_t source : sources.values<int32_t>()) {
    if (source != 0) out[source - 1] += *g;
    ++g;
  }
  return sums;
}

/// With zeros between the elements along each spatial axis, so that they lie a stride apart.
ValueId spread_out(Builder& b, ValueId x, const Window& window) {
  Shape shape = b.type(x).shape();
  for (int axis = 1; axis <= window.rank(); ++axis) {
    const int64_t stride = window.axes[axis - 1].stride;
    if (stride == 1) continue;
    const ValueId runs = reshape(b, x, {-1, product(std::span(shape).subspan(axis + 1))});
    shape[axis] *= stride;
    x = reshape(b, pad(b, runs, {0, 0, 0, (stride - 1) * b.type(runs).dims[1].value()}), shape);
  }
  return x;
}

}  // namespace

Tensor operand_gradient(const Node& node, Inputs operands, size_t operand, const Tensor& result,
                        const Tensor& gradient) {
  const Op& op = node.op;
  const Tensor& x = operands[operand];
  if (const auto* clamp = op.as<Clamp>()) {
    return elementwise(result, result, result, gradient, [low = clamp->low, high = clamp->high](float y, auto...) {
      return y > low && y < high ? 1.f : 0.f;
    });
  }
  if (op.is<Binary>()) return of_binary(op.as<Binary>()->kind, operands, operand == 0, result, gradient);
  if (op.is<Unary>()) return of_unary(*op.as<Unary>(), x, result, gradient);
  if (op.is<Softmax>()) return of_softmax(*op.as<Softmax>(), result, gradient);
  if (op.is<Reduce>()) return of_reduction(*op.as<Reduce>(), x, result, gradient);
  if (op.is<Pool>()) return of_pool(*op.as<Pool>(), x, result, gradient);
  if (op.is<Resize>()) return operand == 0 ? of_resize(*op.as<Resize>(), x, gradient) : Tensor();
  if (op.is<MatMul>()) return of_product(*op.as<MatMul>(), operands, operand == 0, gradient);
  return of_movement(node, operands, operand, gradient);
}

std::vector<Tensor> concat_gradients(const Node& node, Inputs operands, const Tensor& gradient) {
  const AxisSplit whole(gradient.shape(), node.op.as<Concat>()->axis);
  std::vector<Tensor> parts;
  const float* from = data(gradient);
  for (const Tensor& operand : operands) {
    float* to = data(parts.emplace_back(DataType::Float32, operand.shape()));
    const int64_t run = operand.size() / whole.outer;
    for (int64_t i = 0; i < whole.outer; ++i) std::copy_n(from + i * whole.size * whole.inner, run, to + i * run);
    from += run;
  }
  return parts;
}

Graph conv_gradient_graph(const Node& node, const Tensor& weights, const Shape& input, const Shape& result) {
  const Conv& conv = *node.op.as<Conv>();
  Conv back{conv.resolved_window(input, result), Conv::OutputsFirst, conv.groups, !conv.transposed};
  const int rank = conv.window.rank();
  Builder b;
  ValueId g = b.input({}, {kFloat32, to_dims(result)});
  const int64_t outputs = result.back() / conv.groups, inputs = input.back() / conv.groups;
  const ValueId swapped =
      conv.order == Conv::OutputsFirst
          ? transpose(b, reshape(b, b.constant(weights), {conv.groups, outputs, -1, inputs}), {0, 3, 2, 1})
          : transpose(b, reshape(b, b.constant(weights), {-1, inputs, conv.groups, outputs}), {2, 1, 0, 3});
  Shape shape = conv.window.sizes();
  shape.insert(shape.begin(), input.back());
  shape.push_back(outputs);
  if (conv.transposed) return b.finish({{"", b.add(back, {g, reshape(b, swapped, shape)})}});

  // Transposed kernels pay only for dense layers with a stride. The others are plain ones with the window mirrored.
  const auto skips = [](const WindowAxis& axis) { return axis.stride > 1 && axis.size >= axis.stride; };
  const auto overhangs = [](const WindowAxis& axis) { return axis.before >= axis.span(); };
  if ((conv.groups == 1 && std::ranges::any_of(back.window.axes, skips)) ||
      std::ranges::any_of(back.window.axes, overhangs)) {
    const ValueId size = b.ints({input.begin() + 1, input.end() - 1});
    return b.finish({{"", b.add(back, {g, reshape(b, swapped, shape), kNone, kNone, size})}});
  }
  g = spread_out(b, g, back.window);
  back.transposed = false;
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = back.window.axes[i];
    axis.after = std::max<int64_t>(input[i + 1] - result[i + 1] * std::exchange(axis.stride, 1) + axis.before, 0);
    axis.before = axis.span() - 1 - axis.before;
  }
  g = b.add(back, {g, reshape(b, reverse(b, swapped, {2}), shape)});
  for (int axis = 1; axis <= rank; ++axis) {
    if (b.type(g).dims[axis] != input[axis]) g = slice_axis(b, g, axis, 0, input[axis]);
  }
  return b.finish({{"", g}});
}

}  // namespace nnferry::quant
