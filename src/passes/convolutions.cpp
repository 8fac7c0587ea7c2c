// What a convolution can take in from its neighbours.
#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// A finite constant that is one number or varies along the last axis alone, as a vector over that axis. Else kNone.
ValueId per_channel(Rewriter& r, ValueId constant, Dim channels) {
  if (!r.is_constant(constant) || !channels.known()) return kNone;
  const Tensor& values = r[constant].constant;
  if (values.size() != 1 && (values.size() != channels || values.shape().back() != channels)) return kNone;
  if (!std::ranges::all_of(values.values<float>(), [](float value) { return std::isfinite(value); })) return kNone;
  if (values.rank() == 1 && values.size() == channels) return constant;
  return r.add(Broadcast{}, {reshape(r, constant, {values.size()}), r.ints({channels.value()})});
}

/// (conv * scale + bias) op c, for op among + - * /. This is how a batch norm goes.
ValueId fold_affine(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  const Node* conv = binary != nullptr && binary->kind <= Binary::Div ? r.sole_producer<Conv>(node.inputs[0]) : nullptr;
  if (conv == nullptr || r.type(node.output()) != r.type(conv->output())) return kNone;
  for (const ValueId id : {conv->input(Conv::kInput), conv->input(Conv::kWeights), node.inputs[1]}) {
    if (r.type(id).dtype != DataType::Float32) return kNone;
  }
  ValueIds inputs = conv->inputs;
  inputs.resize(std::max<size_t>(inputs.size(), Conv::kScale + 1), kNone);
  ValueId &bias = inputs[Conv::kBias], &scale = inputs[Conv::kScale];
  const bool scales = binary->kind == Binary::Mul || binary->kind == Binary::Div;
  if ((bias != kNone && !r.is_constant(bias)) || (scales && !r.is_constant(inputs[Conv::kWeights]))) return kNone;
  const Dim channels = r.type(node.output()).dims.back();
  const ValueId c = per_channel(r, node.inputs[1], channels);
  if (c == kNone) return kNone;
  const auto apply = [&](ValueId operand, double absent) {
    return per_channel(r, r.binary(binary->kind, operand == kNone ? r.scalar_like(c, absent) : operand, c), channels);
  };
  if ((bias = apply(bias, 0)) == kNone || (scales && (scale = apply(scale, 1)) == kNone)) return kNone;
  return r.rebuild(*conv, inputs);
}

/// BatchToSpace(Conv(SpaceToBatch(x))) is a dilated convolution.
ValueId fold_dilation(Rewriter& r, const Node& node) {
  const auto* back = node.op.as<BlockMove>();
  const Node* middle =
      back != nullptr && back->kind == BlockMove::BatchToSpace ? r.sole_producer<Conv>(node.inputs[0]) : nullptr;
  const Node* first = middle != nullptr ? r.producer<BlockMove>(middle->inputs[0]) : nullptr;
  if (first == nullptr) return kNone;
  const BlockMove& forth = *first->op.as<BlockMove>();
  Conv conv = *middle->op.as<Conv>();
  if (forth.kind != BlockMove::SpaceToBatch || forth.block != back->block || conv.transposed || conv.window.same ||
      conv.window.rank() != std::ssize(forth.block)) {
    return kNone;
  }
  for (size_t i = 0; i < forth.block.size(); ++i) {
    WindowAxis& axis = conv.window.axes[i];
    if (axis != WindowAxis{axis.size}) return kNone;
    axis.dilation = forth.block[i];
  }
  ValueIds inputs = middle->inputs;
  inputs[0] = first->inputs[0];
  return r.add(conv, inputs, r.type(node.output()));
}

/// Cropping the end of a convolution's result is padding less. Dilation by block moves leaves such crops behind.
ValueId fold_crop(Rewriter& r, const Node& node) {
  const Node* source = node.op.is<Slice>() ? r.sole_producer<Conv>(node.inputs[0]) : nullptr;
  if (source == nullptr || source->op.as<Conv>()->transposed) return kNone;
  Conv conv = *source->op.as<Conv>();
  const Dims &before = r.type(node.inputs[0]).dims, &after = r.type(node.output()).dims;
  for (int i = 0; i < std::ssize(before); ++i) {
    if (r[node.inputs[1]].entries()[i] != 0 || node.op.as<Slice>()->steps[i] != 1) return kNone;
    if (before[i] == after[i]) continue;
    if (i == 0 || i > conv.window.rank() || !all_known({before[i], after[i]})) return kNone;
    WindowAxis& axis = conv.window.axes[i - 1];
    if ((axis.after -= (before[i].value() - after[i].value()) * axis.stride) < 0) return kNone;
  }
  return r.add(conv, source->inputs, r.type(node.output()));
}

/// Adds to `window` the zeros that a Pad puts around the spatial axes, and returns the Pad's input. Else kNone.
ValueId absorb_pad(Rewriter& r, ValueId padded, Window& window) {
  const Node* pad = r.producer<Pad>(padded);
  if (pad == nullptr || pad->op.as<Pad>()->mode != Pad::Constant || r[pad->inputs[2]].uniform_value() != 0.0 ||
      !r.is_constant(pad->inputs[1]) || window.same || window.rank() == 0) {
    return kNone;
  }
  const std::vector<int64_t> amounts = constant_ints(r, pad->inputs[1]);
  if (amounts[0] + amounts[1] + amounts.rbegin()[0] + amounts.rbegin()[1] != 0) return kNone;
  for (int i = 0; i < window.rank(); ++i) {
    window.axes[i].before += amounts[2 * i + 2];
    window.axes[i].after += amounts[2 * i + 3];
  }
  return pad->inputs[0];
}

ValueId fold_pad_into_conv(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.op.as<Conv>()->transposed) return kNone;
  Conv conv = *node.op.as<Conv>();
  ValueIds inputs = node.inputs;
  inputs[0] = absorb_pad(r, inputs[0], conv.window);
  return inputs[0] == kNone ? kNone : r.add(conv, inputs, r.type(node.output()));
}

/// Zeros win over negative values and pool padding does not, so this holds only after a ReLU.
ValueId fold_pad_into_max_pool(Rewriter& r, const Node& node) {
  if (!node.op.is<Pool>() || node.op.as<Pool>()->kind != Pool::Max) return kNone;
  Pool pool = *node.op.as<Pool>();
  const ValueId input = absorb_pad(r, node.inputs[0], pool.window);
  const Node* clamp = r.producer<Clamp>(input);
  const auto sees_only_padding = [](const WindowAxis& axis) { return std::max(axis.before, axis.after) >= axis.size; };
  if (clamp == nullptr || clamp->op.as<Clamp>()->low < 0 || std::ranges::any_of(pool.window.axes, sees_only_padding)) {
    return kNone;
  }
  return r.add(pool, {input}, r.type(node.output()));
}

/// Without a stride it is a plain convolution with its window mirrored, for which every runtime has better kernels.
ValueId untranspose(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || !node.op.as<Conv>()->transposed) return kNone;
  Conv conv = *node.op.as<Conv>();
  const Type &input = r.type(node.inputs[0]), &result = r.type(node.output()),
             &weights = r.type(node.inputs[Conv::kWeights]);
  if (conv.window.same || !r.is_constant(node.inputs[Conv::kWeights]) || weights.quantized()) return kNone;
  std::vector<int64_t> window_axes;
  for (int i = 0; i < conv.window.rank(); ++i) {
    WindowAxis& axis = conv.window.axes[i];
    if (axis.stride > 1 || !all_known({input.dims[i + 1], result.dims[i + 1]})) return kNone;
    axis.after = result.dims[i + 1].value() - input.dims[i + 1].value() + axis.before;
    axis.before = axis.span() - 1 - axis.before;
    if (axis.before < 0 || axis.after < 0) return kNone;
    window_axes.push_back(i + (conv.order == Conv::OutputsFirst ? 1 : 0));
  }
  conv.transposed = false;
  const ValueId mirrored = reverse(r, node.inputs[Conv::kWeights], window_axes);
  return r.add(conv, {node.inputs[0], mirrored, node.input(Conv::kBias), node.input(Conv::kScale)}, result);
}

}  // namespace

Rules convolution_rules() { return {fold_affine, fold_dilation, fold_crop, untranspose}; }
Rules padding_rules() { return {fold_pad_into_conv, fold_pad_into_max_pool}; }

}  // namespace nnferry
