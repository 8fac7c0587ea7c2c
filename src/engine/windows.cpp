#include "engine/windows.h"

#include "ops/compose.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/image.h"

namespace nnferry {
namespace {

/// A pointwise convolution mixes channels and a resize mixes pixels, so they may swap: fewer pixels are then convolved.
ValueId convolve_before_enlarging(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  const Node* resize = conv != nullptr ? r.sole_producer<Resize>(node.inputs[0]) : nullptr;
  if (resize == nullptr || conv->transposed || conv->window.axes != std::vector<WindowAxis>(2)) return kNone;
  const Type &small = r.type(resize->inputs[0]), &large = r.type(resize->output()), &result = r.type(node.output());
  if (small.dtype != DataType::Float32 || result.dtype != small.dtype || !small.is_static() || !result.is_static() ||
      large.count() < 2 * small.count() || result.count() > 4 * large.count())
    return kNone;
  ValueIds inputs = node.inputs;
  inputs[0] = resize->inputs[0];
  return r.add(resize->op, {r.add(*conv, inputs), resize->inputs[1]});
}

/// With its input channels repeated, a depthwise convolution with a multiplier is a plain one.
ValueId expand_multiplier(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  const Type &input = r.type(node.inputs[0]), &output = r.type(node.output());
  if (conv == nullptr || conv->transposed || conv->groups == 1 || !input.is_static() || !output.is_static() ||
      input.dims.back() != conv->groups || output.dims.back() == conv->groups || input.count() == 0) {
    return kNone;
  }
  Conv plain = *conv;
  plain.groups = output.dims.back().value();
  Shape widened = input.shape();
  widened.back() = plain.groups;
  ValueIds inputs = node.inputs;
  const ValueId repeated =
      r.add(Tile{}, {reshape(r, inputs[0], {input.count(), 1}), r.ints({1, plain.groups / conv->groups})});
  inputs[0] = reshape(r, repeated, widened);
  return r.add(plain, inputs, output);
}

bool is_static_volume(const Rewriter& r, const Node& node, const Window& window) {
  const Type &input = r.type(node.inputs[0]), &output = r.type(node.output());
  return window.rank() == 3 && input.dtype == DataType::Float32 && input.is_static() && output.is_static() &&
         input.count() > 0 && output.count() > 0;
}

/// Over three axes, a convolution is a sum over the first of convolutions over the other two.
ValueId convolve_planes(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || conv->transposed || !is_static_volume(r, node, conv->window) ||
      !r.is_constant(node.inputs[Conv::kWeights]) || r.type(node.inputs[Conv::kWeights]).quantized())
    return kNone;
  const Shape in = r.type(node.inputs[0]).shape(), out = r.type(node.output()).shape();
  Conv flat = *conv;
  flat.window = conv->window.resolved(in);
  const WindowAxis deep = flat.window.axes[0];
  flat.window.axes.erase(flat.window.axes.begin());
  const ValueId padded = pad(r, node.inputs[0], {0, 0, deep.before, deep.after, 0, 0, 0, 0, 0, 0});
  const int tap_axis = conv->order == Conv::OutputsFirst ? 1 : 0;
  ValueId sum = kNone;
  for (int64_t tap = 0; tap < deep.size; ++tap) {
    ValueIds inputs = node.inputs;
    const int64_t first = tap * deep.dilation;
    const ValueId planes = slice_axis(r, padded, 1, first, first + (out[1] - 1) * deep.stride + 1, deep.stride);
    inputs[0] = reshape(r, planes, {out[0] * out[1], in[2], in[3], in[4]});
    inputs[Conv::kWeights] = squeeze(r, slice_axis(r, inputs[Conv::kWeights], tap_axis, tap, tap + 1), {tap_axis});
    if (tap > 0 && node.input(Conv::kBias) != kNone) inputs[Conv::kBias] = kNone;
    const ValueId part = r.add(flat, inputs);
    sum = tap == 0 ? part : r.binary(Binary::Add, sum, part);
  }
  return reshape(r, sum, out);
}

/// Over three axes, a pooling is one over the last two and then one over the first.
ValueId pool_planes(Rewriter& r, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || !is_static_volume(r, node, pool->window)) return kNone;
  const Shape in = r.type(node.inputs[0]).shape(), out = r.type(node.output()).shape();
  const std::vector<WindowAxis> axes = pool->window.resolved(in).axes;
  const ValueId planes =
      r.add(Pool{pool->kind, {{axes[1], axes[2]}}}, {reshape(r, node.inputs[0], {in[0] * in[1], in[2], in[3], in[4]})});
  return reshape(
      r, r.add(Pool{pool->kind, {{axes[0], {}}}}, {reshape(r, planes, {in[0], in[1], out[2] * out[3], in[4]})}), out);
}

/// Picking channels of a convolution's result, as a pixel shuffle does, is picking its weights.
ValueId gather_weights(Rewriter& r, const Node& node) {
  const auto* picks = node.op.as<Gather>();
  const Node* source = picks != nullptr ? r.sole_producer<Conv>(node.inputs[0]) : nullptr;
  if (source == nullptr) return kNone;
  const Conv& conv = *source->op.as<Conv>();
  const Type &channels = r.type(source->output()), &indices = r.type(node.inputs[1]);
  if (conv.groups > 1 || channels.dtype != DataType::Float32 || picks->axis != channels.rank() - 1 ||
      picks->batch_dims > 0 || !r.is_constant(node.inputs[1]) || indices.rank() != 1 ||
      indices.dims[0] != channels.dims.back())
    return kNone;
  ValueIds inputs = source->inputs;
  for (const int operand : {Conv::kWeights, Conv::kBias, Conv::kScale}) {
    const ValueId id = source->input(operand);
    if (id == kNone) continue;
    if (!r.is_constant(id) || r.type(id).quantized()) return kNone;
    const Gather along{operand == Conv::kWeights ? conv.output_axis() : 0, 0, picks->from_end};
    inputs[operand] = r.add(along, {operand == Conv::kWeights ? id : reshape(r, id, {-1}), node.inputs[1]});
  }
  return r.add(conv, inputs);
}

}  // namespace

Rules window_rules() {
  return {expand_multiplier, convolve_before_enlarging, convolve_planes, pool_planes, gather_weights};
}

}  // namespace nnferry
