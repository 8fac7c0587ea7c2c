// What ONNX has no operator for, in terms of what it has.
#include "passes/rules.h"
#include "passes/lookup.h"

#include <algorithm>

#include "formats/onnx/export.h"
#include "ops/bits.h"
#include "ops/carried.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "passes/functions.h"
#include "passes/indexing.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// The type in which ONNX Runtime has kernels, and which gives the same results.
DataType wide_type(DataType dtype) {
  using enum DataType;
  if (dtype == Float16 || dtype == BFloat16) return Float32;
  if (dtype == UInt32) return Int64;
  return dtype == Bool || dtype == Int8 || dtype == UInt8 || dtype == Int16 || dtype == UInt16 ? Int32 : dtype;
}

ValueIds widen(Rewriter& r, const Node& node) {
  const Op& op = node.op;
  const bool is_logic =
      (op.is<Unary>() && op.as<Unary>()->kind == Unary::Not) || (op.is<Binary>() && op.as<Binary>()->kind >= And);
  if (is_logic || op.is_view() ||
      op.is<Cast, Bitcast, NonZero, ShapeOf, Concat, Transpose, Slice, Gather, GatherNd, If, Loop, Expect, Carried>()) {
    return {};
  }
  ValueIds inputs = node.inputs;
  for (ValueId& id : std::span(inputs).subspan(op.is<Select>() ? 1 : 0)) {
    if (id != kNone) id = cast(r, id, {wide_type(r.type(id).dtype)});
  }
  if (inputs == node.inputs) return {};
  ValueIds results = r.add_all(op, inputs);
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(r, results[i], r.type(node.outputs[i]));
  return results;
}

ValueId expand_unary(Rewriter& r, const Node& node) {
  if (!node.op.is<Unary>()) return kNone;
  const ValueId x = node.inputs[0];
  switch (node.op.as<Unary>()->kind) {
    case Unary::Floor:
    case Unary::Ceil:
    case Unary::Round: return is_float(r.type(x).dtype) ? kNone : x;
    case Unary::Rsqrt: return r.binary(Div, r.scalar_like(x, 1), r.unary(Unary::Sqrt, x));
    case Unary::Silu: return expand_activation(r, node);
    case Unary::Expm1:
    case Unary::Log1p:
    case Unary::Erfc: return expand_function(r, node);
    default: return kNone;
  }
}

ValueId expand_binary(Rewriter& r, const Node& node) {
  if (!node.op.is<Binary>()) return kNone;
  const ValueId a = node.inputs[0], b = node.inputs[1];
  const Type& type = r.type(a);
  switch (node.op.as<Binary>()->kind) {
    case NotEqual: return r.unary(Unary::Not, r.binary(Equal, a, b));
    case SquaredDifference: {
      const ValueId difference = r.binary(Sub, a, b);
      return r.binary(Mul, difference, difference);
    }
    case FloorDiv:
      if (is_float(type.dtype)) return r.unary(Unary::Floor, r.binary(Div, a, b));
      return r.binary(Div, r.binary(Sub, a, r.binary(FloorMod, a, b)), b);
    case PRelu:
      // With a slope per channel, ONNX Runtime takes several times as long over PRelu as over these.
      if (r.is_constant(b) && r.type(b).count() > 1 && type.dtype == DataType::Float32) {
        if (std::ranges::max(to_vector<float>(r[b].constant)) <= 1) return r.binary(Max, a, r.binary(Mul, a, b));
        return r.binary(Add, r.add(Clamp::relu(), {a}), r.binary(Mul, r.add(Clamp{.high = 0}, {a}), b));
      }
      // ONNX's broadcasts only the slope
      if (type.dtype == DataType::Float32 && type.dims == r.type(node.output()).dims) return kNone;
      return expand_prelu(r, node);
    default: return kNone;
  }
}

ValueId expand_integer_clamp(Rewriter& r, const Node& node) {
  return is_float(r.type(node.output()).dtype) ? kNone : expand_clamp(r, node);
}

/// By a count, which is right for no elements too. The truth values have been widened.
ValueId expand_logical_reduction(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Reduce>();
  if (op == nullptr || op->kind < Reduce::All) return kNone;
  const Binary::Kind test = op->kind == Reduce::All ? Equal : NotEqual;
  const ValueId deciding = cast(r, with_number(r, test, node.inputs[0], 0), kInt32);
  const ValueId count = r.add(Reduce{Reduce::Sum, op->axes, op->keep_dims}, {deciding});
  return cast(r, with_number(r, test, count, 0), r.type(node.output()));
}

ValueId swap_matrix_axes(Rewriter& r, ValueId x) {
  Ints order = axis_range(0, r.type(x).rank());
  std::swap(order.rbegin()[0], order.rbegin()[1]);
  return transpose(r, x, order);
}

ValueId expand_product(Rewriter& r, const Node& node) {
  const ValueId x = node.inputs[0];
  if (const auto* op = node.op.as<MatMul>(); op != nullptr && (op->transpose_a || op->transpose_b)) {
    return r.add(MatMul{}, {op->transpose_a ? swap_matrix_axes(r, x) : x,
                            op->transpose_b ? swap_matrix_axes(r, node.inputs[1]) : node.inputs[1]});
  }
  const auto* dense = node.op.as<Conv>();
  if (dense == nullptr) return kNone;
  if (dense->groups > 1) return split_groups(r, node);
  if (r.type(x).rank() == 2 && r.type(x).dtype == DataType::Float32) return kNone;  // a Gemm
  const bool is_vector = r.type(x).rank() == 1;
  const MatMul product{false, dense->order == Conv::OutputsFirst};
  ValueId y = r.add(product, {is_vector ? unsqueeze(r, x, 0) : x, node.inputs[Conv::kWeights]});
  if (is_vector) y = squeeze(r, y, {0});
  const ValueId bias = node.input(Conv::kBias);
  return bias == kNone ? y : r.binary(Add, y, r.type(bias).rank() == 1 ? bias : reshape(r, bias, {-1}));
}

ValueId expand_symmetric_pad(Rewriter& r, const Node& node) {
  if (!node.op.is<Pad>() || node.op.as<Pad>()->mode != Pad::Symmetric) return kNone;
  const Ints amounts = constant_ints(r, node.inputs[1]);
  ValueId x = node.inputs[0];
  for (int axis = 0; axis < r.type(x).rank(); ++axis) {
    const int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    ValueIds parts{x};
    if (before > 0) parts.insert(parts.begin(), slice_axis(r, x, axis, before - 1, -Slice::kFar, -1));
    if (after > 0) parts.push_back(slice_axis(r, x, axis, -1, -after - 1, -1));
    x = concat(r, parts, axis);
  }
  return x;
}

/// Both sides of a block move are the same axes in two orders, merged in two ways.
ValueId expand_block_move(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<BlockMove>();
  if (op == nullptr) return kNone;
  const ValueId x = node.inputs[0];
  const bool depth = op->kind == BlockMove::SpaceToDepth || op->kind == BlockMove::DepthToSpace;
  const bool to_space = op->kind == BlockMove::DepthToSpace || op->kind == BlockMove::BatchToSpace;
  const int rank = r.type(x).rank(), packed_axis = depth ? rank - 1 : 0;
  ValueIds parts, result;  // the sizes of the axes in the order of space, and those of the result
  Permutation packed, within_blocks;
  for (int axis = 0; axis < rank; ++axis) {
    const bool blocked = axis >= 1 && axis <= std::ssize(op->block);
    const int64_t factor = blocked ? op->block[axis - 1] : axis == packed_axis ? product(op->block) : 1;
    const ValueId size = size_of(r, x, axis);
    const bool shrinks = blocked != to_space;
    result.push_back(with_number(r, shrinks ? Div : Mul, size, factor));
    packed.push_back(static_cast<int>(parts.size()));
    parts.push_back(shrinks ? result.back() : size);
    if (!blocked) continue;
    within_blocks.push_back(static_cast<int>(parts.size()));
    parts.push_back(r.ints({factor}));
  }
  packed.insert(packed.begin() + packed_axis, within_blocks.begin(), within_blocks.end());
  ValueIds split = parts;
  for (size_t i = 0; to_space && i < parts.size(); ++i) split[i] = parts[packed[i]];
  const ValueId moved =
      r.add(Transpose{to_space ? inverse(packed) : packed}, {r.add(Reshape{}, {x, concat(r, split, 0)})});
  return r.add(Reshape{}, {moved, concat(r, result, 0)});
}

ValueId flatten_combining_scatter(Rewriter& r, const Node& node) {
  const auto* scatter = node.op.as<ScatterNd>();
  return scatter != nullptr && scatter->kind != ScatterNd::Replace ? flatten_scatter(r, node) : kNone;
}

ValueId scalar_range_bounds(Rewriter& r, const Node& node) {
  if (!node.op.is<Range>()) return kNone;
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) id = reshape(r, id, {});
  return inputs == node.inputs ? kNone : r.rebuild(node, inputs);
}

}  // namespace

Rules target_rules() {
  return cleanup_rules() + Rules{look_up_places} + signal_rules() +
         Rules{fit_recurrent,        rearrange_compact_weights,
               transpose_as_reshape, join_transposes,
               expand_expectation,   unfold_quantization,
               expand_saturation,    widen,
               expand_unary,         expand_binary,
               expand_integer_clamp, expand_logical_reduction,
               expand_product,       expand_symmetric_pad,
               expand_block_move,    scalar_range_bounds} +
         Rules{flatten_combining_scatter, expand_running_product, expand_atan2, expand_shift};
}

}  // namespace nnferry::onnx
