#include "formats/tflite/rules_limits.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/tflite/table.h"
#include "ops/control.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

template <class T, class... Choices>
bool is_one_of(T value, Choices... choices) {
  return ((value == choices) || ...);
}

/// Arithmetic on float16 and on small integers without a scale is done in 32 bits, and rounds or wraps on the way back.
ValueId widen_arithmetic(Rewriter& r, const Node& node) {
  const Type& type = r.type(node.inputs[0]);
  const auto* binary = node.op.as<Binary>();
  const bool is_half = type.dtype == Dtype::Float16 && node.op.is<Unary, Binary, Clamp, Reduce, Softmax, MatMul>();
  const bool is_small = is_one_of(type.dtype, Dtype::Int8, Dtype::UInt8, Dtype::UInt16) && !type.quantized() &&
                        binary != nullptr && (binary->kind <= Binary::Div || binary->kind >= Binary::Equal);
  if (!is_half && !is_small) return kNone;
  ValueIds operands = node.inputs;
  for (ValueId& id : operands) id = cast(r, id, {is_half ? Dtype::Float32 : Dtype::Int32});
  return cast(r, r.add(node.op, operands), r.type(node.output()));
}

/// No kernel divides int64, which models use for sizes and positions. The run fails if an operand is not an int32.
ValueId narrow_division(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  const bool divides = binary != nullptr && is_one_of(binary->kind, Binary::Div, Binary::FloorDiv);
  if (!divides || r.type(node.output()).encoding() != Encoding{Dtype::Int64}) return kNone;
  ValueIds operands;
  for (const ValueId wide : node.inputs) {
    const ValueId narrow = cast(r, wide, {Dtype::Int32});
    // The least int32 is left out, as its quotient by -1 is none.
    const ValueId kept = cast(r, r.binary(Binary::Max, narrow, r.scalar_like(narrow, -INT32_MAX)), {Dtype::Int64});
    const ValueId fits = r.add(Reduce{Reduce::All, {0}}, {reshape(r, r.binary(Binary::Equal, kept, wide), {-1})});
    if (r[fits].uniform_value() == 0.0) return kNone;
    const bool is_safe = r.is_constant(fits) || r[wide].tracked;
    operands.push_back(is_safe ? narrow : r.add(Expect{"an operand of a division is beyond int32"}, {narrow, fits}));
  }
  return cast(r, r.add(*binary, operands), {Dtype::Int64});
}

ValueId expand_int64_function(Rewriter& r, const Node& node) {
  const ValueId x = node.inputs[0];
  if (r.type(x).encoding() != Encoding{Dtype::Int64}) return kNone;
  if (const auto* binary = node.op.as<Binary>(); binary != nullptr && binary->kind == Binary::SquaredDifference) {
    const ValueId difference = r.binary(Binary::Sub, x, node.inputs[1]);
    return r.binary(Binary::Mul, difference, difference);
  }
  const auto* unary = node.op.as<Unary>();
  if (unary != nullptr && unary->kind == Unary::Abs) return r.binary(Binary::Max, x, r.unary(Unary::Neg, x));
  if (unary == nullptr || unary->kind != Unary::Sign) return kNone;
  return r.binary(Binary::Min, r.binary(Binary::Max, x, r.scalar_like(x, -1)), r.scalar_like(x, 1));
}

/// The most axes over which the latest kernels broadcast.
int broadcast_rank(const Node& node) {
  return node.op.is<Binary>() && node.op.as<Binary>()->kind <= Binary::Mul ? 6 : 4;
}

ValueId merge_axes(Rewriter& r, const Node& node, int most_rank) {
  const auto* binary = node.op.as<Binary>();
  const Type& result = r.type(node.output());
  if (binary == nullptr || result.rank() <= most_rank) return kNone;
  std::array operands{r.type(node.inputs[0]).dims, r.type(node.inputs[1]).dims};
  if (operands[0] == operands[1] || std::ranges::count(result.shape(), kOpen) > 1) return kNone;
  for (Dims& dims : operands) dims.insert(dims.begin(), result.dims.size() - dims.size(), 1);
  std::array<Dims, 2> merged;
  std::optional<std::pair<bool, bool>> previous;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.dims[axis] == 1) continue;
    const std::pair whole{operands[0][axis] == result.dims[axis], operands[1][axis] == result.dims[axis]};
    if ((!whole.first && operands[0][axis] != 1) || (!whole.second && operands[1][axis] != 1)) return kNone;
    for (const int k : {0, 1}) {
      if (whole != previous) merged[k].emplace_back(1);
      merged[k].back() = merged[k].back() * operands[k][axis];
    }
    previous = whole;
  }
  if (merged[0].size() > 4) return kNone;
  const auto operand = [&](int k) { return reshape(r, node.inputs[k], to_shape(merged[k])); };
  return reshape(r, r.rebuild(node, {operand(0), operand(1)}), result.shape());
}

/// Where no merging of axes helps, the operands are broadcast first.
ValueId broadcast_high_rank(Rewriter& r, const Node& node, int most_rank) {
  const auto* binary = node.op.as<Binary>();
  const Type& result = r.type(node.output());
  if (binary == nullptr || result.rank() <= most_rank || !result.is_static() ||
      r.type(node.inputs[0]).dims == r.type(node.inputs[1]).dims) {
    return kNone;
  }
  const auto whole = [&](ValueId id) { return r.add(Broadcast{}, {id, r.ints(result.shape())}); };
  return r.rebuild(node, {whole(node.inputs[0]), whole(node.inputs[1])});
}

/// The sizes before an axis, of it, and behind it.
Shape around(const Shape& shape, int axis) {
  return {element_count(Shape(shape.begin(), shape.begin() + axis)), shape[axis],
          element_count(Shape(shape.begin() + axis + 1, shape.end()))};
}

bool is_deeper_than(const Type& type, int rank) {
  return type.rank() > rank && type.is_static() && !type.quantization.per_channel();
}

/// A slice or a padding of too many axes goes axis by axis, each time on 3.
ValueId move_by_axes(Rewriter& r, const Node& node, int most_rank) {
  if (!node.op.is<Slice, Pad>() || !is_deeper_than(r.type(node.inputs[0]), most_rank) ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                   [&](ValueId id) { return id == kNone || r.is_constant(id); })) {
    return kNone;
  }
  const auto* slice = node.op.as<Slice>();
  const Ints first = constant_ints(r, node.inputs[1]);
  ValueId x = node.inputs[0];
  Shape shape = r.type(x).shape();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    ValueIds operands = node.inputs;
    operands[0] = reshape(r, x, around(shape, axis));
    if (slice != nullptr) {
      x = slice_axis(r, operands[0], 1, first[axis], constant_ints(r, node.inputs[2])[axis], slice->steps[axis]);
    } else {
      operands[1] = reshape(r, r.ints({0, 0, first[2L * axis], first[2L * axis + 1], 0, 0}), {3, 2});
      x = r.add(node.op, operands);
    }
    shape[axis] = r.type(x).dims[1].value();
  }
  return reshape(r, x, shape);
}

/// A transposition of too many axes brings runs of them into place, one after the other.
ValueId transpose_by_runs(Rewriter& r, const Node& node, int most_rank) {
  const auto* op = node.op.as<Transpose>();
  if (op == nullptr || !is_deeper_than(r.type(node.inputs[0]), most_rank)) return kNone;
  ValueId x = node.inputs[0];
  const Shape shape = r.type(x).shape();
  const auto count = [&](auto from, auto to) {
    return std::accumulate(from, to, int64_t{1}, [&](int64_t product, int axis) { return product * shape[axis]; });
  };
  Permutation axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  while (axes != op->order) {
    const auto [place, wanted] = std::ranges::mismatch(axes, op->order);
    const auto run = std::find(place, axes.end(), *wanted);
    const auto end = std::mismatch(run, axes.end(), wanted).first;
    const Shape blocks{count(axes.begin(), place), count(place, run), count(run, end), count(end, axes.end())};
    x = transpose(r, reshape(r, x, blocks), {0, 2, 1, 3});
    std::rotate(place, run, end);
  }
  return reshape(r, x, r.type(node.output()).shape());
}

}  // namespace

ValueId merge_broadcast_axes(Rewriter& r, const Node& node) { return merge_axes(r, node, broadcast_rank(node)); }

ValueId reduce_rank(Rewriter& r, const Node& node) {
  for (const auto rule : {merge_axes, broadcast_high_rank, move_by_axes, transpose_by_runs}) {
    if (const ValueId reduced = rule(r, node, 4); reduced != kNone) return reduced;
  }
  return kNone;
}

Rules kernel_limit_rules() {
  return {widen_arithmetic,
          narrow_division,
          expand_int64_function,
          [](Rewriter& r, const Node& node) { return broadcast_high_rank(r, node, broadcast_rank(node)); },
          [](Rewriter& r, const Node& node) { return move_by_axes(r, node, 5); },
          [](Rewriter& r, const Node& node) { return transpose_by_runs(r, node, 6); }};
}

}  // namespace nnferry::tflite
