#include <algorithm>
#include <array>

#include "ops/compose.h"
#include "ops/numeric.h"
#include "ops/recurrent.h"
#include "ops/shape.h"
#include "passes/substitutes.h"

namespace nnferry {
namespace {

const Encoding kFloat{DataType::Float32};

const Conv* conv_of_rank(const Node& node, int rank) {
  const auto* conv = node.op.as<Conv>();
  return conv != nullptr && conv->window.rank() == rank && !conv->transposed ? conv : nullptr;
}

/// The constant in float32, if it is one or the Cast of one.
ValueId widened(Builder& b, ValueId id) {
  const Node* widening = b.producer<Cast>(id);
  const ValueId stored = widening != nullptr ? widening->inputs[0] : id;
  const bool is_compact = b.is_constant(stored) && is_real(b.type(stored)) && b.type(stored).encoding() != kFloat;
  return is_compact ? b.constant(b[stored].constant.converted(DataType::Float32)) : id;
}

}  // namespace

ValueIds widen_recurrent_weights(Rewriter& r, const Node& node) {
  if (!node.op.is<Recurrent, Svdf>() || r.type(node.inputs[0]).encoding() != kFloat) return {};
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) id = widened(r, id);
  return inputs == node.inputs ? ValueIds() : r.add_all(node.op, inputs);
}

ValueId widen_weights(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv, MatMul>() || !r.is_constant(node.inputs[1])) return kNone;
  ValueIds inputs = node.inputs;
  const Tensor& weights = r[inputs[1]].constant;
  if (r.type(inputs[0]).encoding() == kFloat) {
    inputs[1] = cast(r, inputs[1], kFloat);
  } else if (weights.dtype() == DataType::Int4) {
    inputs[1] = r.constant(weights.converted(DataType::Int8, weights.quantization()));
  }
  return inputs == node.inputs ? kNone : r.rebuild(node, inputs);
}

ValueId pad_apart(Rewriter& r, const Node& node) {
  const Conv* conv = conv_of_rank(node, 2);
  const Type& x = r.type(node.inputs[0]);
  const auto skips = [](const WindowAxis& axis) { return axis.span() < axis.stride; };
  if (conv == nullptr || !conv->window.same || !all_known({x.dims[1], x.dims[2]}) ||
      std::ranges::none_of(conv->window.axes, skips)) {
    return kNone;
  }
  const std::vector<WindowAxis> padded = conv->window.resolved(x.shape()).axes;
  Conv unpadded = *conv;
  unpadded.window.same = false;
  ValueIds inputs = node.inputs;
  inputs[0] = pad(r, inputs[0], {0, 0, padded[0].before, padded[0].after, padded[1].before, padded[1].after, 0, 0});
  return r.add(unpadded, inputs, r.type(node.output()));
}

ValueId scale_each_channel(Rewriter& r, const Node& node) {
  const Conv* conv = conv_of_rank(node, 2);
  if (conv == nullptr || r.type(node.inputs[0]).dtype != DataType::Int8) return kNone;
  const int64_t channels = r.type(node.output()).dims.back().value();
  ValueIds inputs = node.inputs;
  for (const int operand : {Conv::kWeights, Conv::kBias}) {
    if (!r.is_constant(node.input(operand)) || channels == 1) continue;
    const Type& type = r.type(inputs[operand]);
    const Quantization& q = type.quantization;
    if (q.scales.size() != 1 || (operand == Conv::kBias && type.dims != Dims{channels})) continue;
    const Quantization each{std::vector(channels, q.scales[0]), std::vector(channels, q.zero_points[0]),
                            operand == Conv::kBias ? 0 : conv->output_axis()};
    inputs[operand] = r.add(Reinterpret{{type.dtype, each}}, {inputs[operand]});
  }
  return inputs == node.inputs ? kNone : r.rebuild(node, inputs);
}

ValueId dense_on_matrix(Rewriter& r, const Node& node) {
  const Type &x = r.type(node.inputs[0]), &result = r.type(node.output());
  if (conv_of_rank(node, 0) == nullptr || x.rank() == 2 || !x.dims.back().known()) return kNone;
  ValueIds inputs = node.inputs;
  inputs[0] = reshape(r, inputs[0], {-1, x.dims.back().value()});
  const ValueId leading = slice_axis(r, r.add(ShapeOf{}, {node.inputs[0]}), 0, 0, -1);
  return r.add(Reshape{}, {r.rebuild(node, inputs), concat(r, {leading, r.ints({result.dims.back().value()})}, 0)});
}

ValueId dense_as_convolution(Rewriter& r, const Node& node) {
  const Conv* dense = conv_of_rank(node, 0);
  if (dense == nullptr || r.type(node.inputs[0]).rank() != 2) return kNone;
  if (r.type(node.inputs[0]).dtype != DataType::Int16 && !r.type(node.inputs[1]).quantization.per_channel())
    return kNone;
  ValueIds inputs = node.inputs;
  if (dense->order == Conv::OutputsLast) inputs[1] = transpose(r, inputs[1], {1, 0});
  const Shape weights = r.type(inputs[1]).shape();
  inputs[0] = reshape(r, inputs[0], {-1, 1, 1, weights[1]});
  inputs[1] = reshape(r, inputs[1], {weights[0], 1, 1, weights[1]});
  return reshape(r, r.add(Conv{{std::vector<WindowAxis>(2)}}, inputs, r.type(node.output())), {-1, weights[0]});
}

ValueId separate_bias(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || !conv->transposed || node.input(Conv::kBias) == kNone || r.type(node.output()).quantized()) {
    return kNone;
  }
  ValueIds inputs = node.inputs;
  const ValueId bias = cast(r, std::exchange(inputs[Conv::kBias], kNone), r.type(node.output()));
  return r.binary(Binary::Add, r.rebuild(node, inputs), bias);
}

ValueId convolve_by_planes(Rewriter& r, const Node& node) {
  const Conv* conv = conv_of_rank(node, 3);
  const Type &x = r.type(node.inputs[0]), &result = r.type(node.output());
  if (conv == nullptr || x.encoding() != kFloat) return kNone;
  const Shape in = x.shape(), out = result.shape();
  if (std::count(in.begin() + 1, in.end(), kOpen) > 0) return kNone;
  Conv plane = *conv;
  plane.window.axes.erase(plane.window.axes.begin());
  const WindowAxis depth = conv->window.same ? conv->window.axes[0].padded_same(in[1]) : conv->window.axes[0];
  const ValueId planes =
      pad(r, reshape(r, node.inputs[0], {-1, in[1], in[2] * in[3] * in[4]}), {0, 0, depth.before, depth.after, 0, 0});
  const int axis = conv->order == Conv::OutputsFirst ? 1 : 0;
  const ValueId all_weights = widened(r, node.inputs[Conv::kWeights]);
  ValueId sum = kNone;
  for (int64_t tap = 0; tap < depth.size; ++tap) {
    const int64_t first = tap * depth.dilation, end = first + (out[1] - 1) * depth.stride + 1;
    const ValueId images = reshape(r, slice_axis(r, planes, 1, first, end, depth.stride), {-1, in[2], in[3], in[4]});
    const ValueId weights = squeeze(r, slice_axis(r, all_weights, axis, tap, tap + 1), {axis});
    const ValueId part = r.add(plane, {images, weights, tap == 0 ? node.input(Conv::kBias) : kNone});
    sum = tap == 0 ? part : r.binary(Binary::Add, sum, part);
  }
  return reshape(r, sum, out);
}

ValueId matmul_by_matrices(Rewriter& r, const Node& node) {
  constexpr int64_t kMostMatrices = 1024;
  const auto* how = node.op.as<MatMul>();
  const Type& result = r.type(node.output());
  const auto is_plain = [&](ValueId id) { return r.type(id).is_static() && r.type(id).encoding() == kFloat; };
  if (how == nullptr || !is_plain(node.inputs[0]) || !is_plain(node.inputs[1]) || result.count() == 0) return kNone;
  const Shape shape = result.shape(), batch(shape.begin(), shape.end() - 2);
  if (element_count(batch) > kMostMatrices) return kNone;
  // A dense layer sums along the rows of both.
  std::array<ValueIds, 2> matrices;
  std::array<Shape, 2> strides;
  for (const int k : {0, 1}) {
    const Shape own = r.type(node.inputs[k]).shape(), leading(own.begin(), own.end() - 2);
    ValueId all = reshape(r, node.inputs[k], {element_count(leading), own.end()[-2], own.back()});
    if (k == 0 ? how->transpose_a : !how->transpose_b) all = transpose(r, all, {0, 2, 1});
    const int64_t rows = r.type(all).dims[1].value(), depth = r.type(all).dims[2].value();
    matrices[k] = split_evenly(r, reshape(r, all, {element_count(leading) * rows, depth}), 0, element_count(leading));
    strides[k] = broadcast_strides(leading, batch);
  }
  ValueIds products;
  for (int64_t place = 0; place < element_count(batch); ++place) {
    std::array<int64_t, 2> at{};
    for (int64_t axis = std::ssize(batch) - 1, rest = place; axis >= 0; rest /= batch[axis--]) {
      for (const int k : {0, 1}) at[k] += rest % batch[axis] * strides[k][axis];
    }
    products.push_back(r.add(Conv{}, {matrices[0][at[0]], matrices[1][at[1]]}));
  }
  return reshape(r, concat(r, products, 0), shape);
}

}  // namespace nnferry
