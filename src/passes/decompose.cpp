#include "ops/compose.h"
#include "ops/formulas.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// Whether "same" padding reads the same taps for the same outputs. `size` is that of the side which is padded.
bool acts_as_same(const WindowAxis& axis, Dim size) {
  if (!size.known()) return axis.stride == 1 && axis == axis.padded_same(1);
  const int64_t outputs = (size.value() + axis.before + axis.after - axis.span()) / axis.stride + 1;
  return axis.before == axis.padded_same(size.value()).before && outputs == ceil_div(size.value(), axis.stride);
}

template <class Spatial>
ValueId unfold(Rewriter& r, const Node& node, Spatial op, bool transposed, double fill) {
  if (!op.window.has_explicit_padding()) return kNone;
  const Type& result = r.type(node.output());
  const Dims& padded = transposed ? result.dims : r.type(node.inputs[0]).dims;
  std::vector<int64_t> amounts(2 * padded.size());
  op.window.same = true;
  for (int i = 0; i < op.window.rank(); ++i) {
    WindowAxis& axis = op.window.axes[i];
    op.window.same &= acts_as_same(axis, padded[i + 1]);
    amounts[2 * i + 2] = std::exchange(axis.before, 0);
    amounts[2 * i + 3] = std::exchange(axis.after, 0);
  }
  ValueIds inputs = node.inputs;
  if (op.window.same) return r.add(op, inputs, result);
  if (!transposed) {
    const ValueId list = reshape(r, r.ints(amounts), {std::ssize(padded), 2});
    inputs[0] = pad(r, inputs[0], list, r.scalar_like(inputs[0], fill));
    return r.add(op, inputs, result);
  }
  // Transposed, padding is what gets cut off the result.
  std::vector<int64_t> growth;
  for (int i = 1; i <= op.window.rank(); ++i) growth.push_back(amounts[2 * i] + amounts[2 * i + 1]);
  const ValueId size = cast(r, inputs[Conv::kOutputSize], {DataType::Int32});
  inputs[Conv::kOutputSize] = r.binary(Binary::Add, size, r.ints(growth));
  ValueId y = r.add(op, inputs, result);
  for (int i = 1; i <= op.window.rank(); ++i) {
    y = slice_axis(r, y, i, amounts[2 * i], amounts[2 * i + 1] == 0 ? Slice::kFar : -amounts[2 * i + 1]);
  }
  return y;
}

/// Zeros count in the average, so it is divided by the share of each window that lies in the input.
ValueId unfold_average(Rewriter& r, const Node& node, const Pool& pool) {
  const ValueId x = node.inputs[0], diluted = unfold(r, node, pool, false, 0);
  if (diluted == kNone || r.is_constant(diluted) || r.producer(diluted)->op.as<Pool>()->window.same) return diluted;
  if (r.type(x).quantized()) return kNone;
  const ValueId sizes = slice_axis(r, r.add(ShapeOf{}, {x}), 0, 1, -1);
  Node of_ones = node;
  of_ones.inputs = {r.add(Broadcast{}, {r.scalar_like(x, 1), concat(r, {r.ints({1}), sizes, r.ints({1})}, 0)})};
  return r.binary(Binary::Div, diluted, unfold(r, of_ones, pool, false, 0));
}

/// Each part keeps its share of the scales, if there is one for each channel.
ValueIds split_channels(Builder& b, ValueId x, int axis, int64_t count) {
  const Type type = b.type(x);
  const Quantization& all = type.quantization;
  if (!all.per_channel() || all.axis != normalized_axis(axis, type.rank())) return split_evenly(b, x, axis, count);
  ValueIds parts = split_evenly(b, b.add(Reinterpret{{type.dtype}}, {x}), axis, count);
  const int64_t size = std::ssize(all.scales) / count;
  for (int64_t i = 0; i < count; ++i) {
    const auto scales = all.scales.begin() + i * size;
    const auto zeros = all.zero_points.begin() + i * size;
    const Quantization own{{scales, scales + size}, {zeros, zeros + size}, size > 1 ? all.axis : 0};
    parts[i] = b.add(Reinterpret{{type.dtype, own}}, {parts[i]});
  }
  return parts;
}

}  // namespace

ValueId unfold_padding(Rewriter& r, const Node& node) {
  if (const auto* conv = node.op.as<Conv>()) return unfold(r, node, *conv, conv->transposed, 0);
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr) return kNone;
  if (pool->kind == Pool::Average) return unfold_average(r, node, *pool);
  const Node* clamp = r.producer<Clamp>(node.inputs[0]);
  const bool non_negative = clamp != nullptr && clamp->op.as<Clamp>()->low >= 0;
  return unfold(r, node, *pool, false, non_negative ? 0 : -Clamp::kNoBound);
}

ValueId rearrange_compact_weights(Rewriter& r, const Node& node) {
  const Node* widening = node.op.is<Reshape, Transpose>() ? r.producer<Cast>(node.inputs[0]) : nullptr;
  if (widening == nullptr || !r.is_constant(widening->inputs[0])) return kNone;
  if (node.op.is<Reshape>() && !r.is_constant(node.inputs[1])) return kNone;
  ValueIds inputs = node.inputs;
  inputs[0] = widening->inputs[0];
  try {
    return r.add(widening->op, {r.add(node.op, inputs)});
  } catch (const Unsupported&) {  // the new shape has no axis for the scales
    return kNone;
  }
}

ValueId apply_conv_scale(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || node.input(Conv::kScale) == kNone) return kNone;
  ValueIds inputs = node.inputs;
  Shape along_outputs(conv->window.rank() + 2, 1);
  along_outputs[conv->output_axis()] = -1;
  const ValueId scale = reshape(r, std::exchange(inputs[Conv::kScale], kNone), along_outputs);
  inputs[Conv::kWeights] = r.binary(Binary::Mul, inputs[Conv::kWeights], scale);
  return r.rebuild(node, inputs);
}

ValueId split_groups(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.op.as<Conv>()->groups == 1) return kNone;
  Conv conv = *node.op.as<Conv>();
  const int64_t groups = std::exchange(conv.groups, 1);
  std::vector<ValueIds> operands(groups, node.inputs);
  for (const int operand : {Conv::kInput, Conv::kWeights, Conv::kBias, Conv::kScale}) {
    if (node.input(operand) == kNone) continue;
    const ValueIds parts =
        split_channels(r, node.input(operand), operand == Conv::kWeights ? conv.output_axis() : -1, groups);
    for (int64_t g = 0; g < groups; ++g) operands[g][operand] = parts[g];
  }
  ValueIds results;
  for (const ValueIds& inputs : operands) results.push_back(r.add(conv, inputs, r.type(node.output())));
  return concat(r, results, -1);
}

ValueId expand_clamp(Rewriter& r, const Node& node) {
  const auto* clamp = node.op.as<Clamp>();
  if (clamp == nullptr) return kNone;
  ValueId x = cast(r, node.inputs[0], r.type(node.output()));
  if (clamp->low > -Clamp::kNoBound) x = r.binary(Binary::Max, x, r.scalar_like(x, clamp->low));
  if (clamp->high < Clamp::kNoBound) x = r.binary(Binary::Min, x, r.scalar_like(x, clamp->high));
  return x;
}

ValueId expand_saturation(Rewriter& r, const Node& node) {
  if (!node.op.is<Cast>()) return kNone;
  const Encoding from = r.type(node.inputs[0]), to = r.type(node.output());
  if (!is_float(from.dtype) || !is_integer(to.dtype) || element_size(to.dtype) >= 4 || to.quantized()) return kNone;
  // 16-bit floats cannot hold the bounds.
  const ValueId x = element_size(from.dtype) < 4 ? cast(r, node.inputs[0], {DataType::Float32}) : node.inputs[0];
  const auto [least, greatest] = integer_range(to.dtype);
  return wrapping_cast(r, r.add(Clamp{static_cast<float>(least), static_cast<float>(greatest)}, {x}), to.dtype);
}

ValueId expand_clamp_unless_relu(Rewriter& r, const Node& node) {
  const auto* clamp = node.op.as<Clamp>();
  return clamp == nullptr || *clamp == Clamp::relu() || *clamp == Clamp::relu6() ? kNone : expand_clamp(r, node);
}

ValueId expand_activation(Rewriter& r, const Node& node) {
  const auto* unary = node.op.as<Unary>();
  const ValueId x = node.inputs[0];
  if (unary == nullptr || r.type(x).quantized()) return kNone;
  if (unary->kind == Unary::Silu) return r.binary(Binary::Mul, x, r.unary(Unary::Sigmoid, x));
  if (unary->kind != Unary::Softplus) return kNone;
  // max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
  const ValueId small = r.unary(Unary::Exp, r.unary(Unary::Neg, r.unary(Unary::Abs, x)));
  const ValueId rest = r.unary(Unary::Log, r.binary(Binary::Add, small, r.scalar_like(x, 1)));
  return r.binary(Binary::Add, r.add(Clamp::relu(), {x}), rest);
}

}  // namespace nnferry
