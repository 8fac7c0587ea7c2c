#include <algorithm>

#include "ops/compose.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/substitutes.h"

namespace nnferry {
namespace {

int64_t count_between(const Shape& shape, int64_t first, int64_t end) {
  return element_count(Shape(shape.begin() + first, shape.begin() + end));
}

ValueId resize_axis(Builder& b, const Resize& op, ValueId x, int axis, int64_t size) {
  const int64_t before = b.type(x).dims[axis].value();
  if (before == size) return x;
  Shape lows, highs;
  std::vector<float> weights;
  for (const Resize::Sample& sample : op.samples(before, size)) {
    lows.push_back(sample.low);
    highs.push_back(sample.high);
    weights.push_back(sample.weight);
  }
  const ValueId low = b.add(Gather{axis}, {x, b.ints(lows)});
  if (op.method == Resize::Nearest) return low;
  const ValueId rise = b.binary(Binary::Sub, b.add(Gather{axis}, {x, b.ints(highs)}), low);
  const ValueId share = b.constant(Tensor::of(weights, axis == 1 ? Shape{size, 1, 1} : Shape{size, 1}));
  return b.binary(Binary::Add, low, b.binary(Binary::Mul, rise, share));
}

ValueId broadcast_select(Rewriter& r, const Node& node) {
  const Type& result = r.type(node.output());
  const auto is_whole = [&](ValueId id) { return r.type(id).dims == result.dims; };
  const auto whole = std::ranges::find_if(node.inputs, is_whole);
  if (std::ranges::all_of(node.inputs, is_whole) || (!result.is_static() && whole == node.inputs.end())) return kNone;
  const ValueId shape = result.is_static() ? r.ints(result.shape()) : r.add(ShapeOf{}, {*whole});
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) id = is_whole(id) ? id : r.add(Broadcast{}, {id, shape});
  return std::ranges::all_of(inputs, is_whole) ? r.rebuild(node, inputs) : kNone;
}

}  // namespace

ValueId flatten_other_axes(Rewriter& r, const Node& node) {
  const Type& result = r.type(node.output());
  if (!node.op.is<Unary, Clamp, Binary, Select, Softmax, Concat>() || result.rank() <= 4 || !result.is_static()) {
    return kNone;
  }
  const auto* joined = node.op.as<Concat>();
  const int axis = joined != nullptr ? joined->axis : result.rank() - 1;
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) {
    const Shape shape = r.type(id).shape();
    if (element_count(r.type(id).dims) == 1 && joined == nullptr && !node.op.is<Softmax>()) {
      id = reshape(r, id, {});
    } else if (joined == nullptr ? shape == result.shape() : r.type(id).is_static()) {
      id = reshape(r, id, {count_between(shape, 0, axis), count_between(shape, axis, result.rank())});
    } else {
      return kNone;
    }
  }
  return reshape(r, r.add(joined != nullptr ? Op(Concat{1}) : node.op, inputs, result), result.shape());
}

ValueId resize_by_gathers(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Resize>();
  const Type &x = r.type(node.inputs[0]), &result = r.type(node.output());
  if (op == nullptr || !all_known({x.dims[1], x.dims[2], result.dims[1], result.dims[2]})) return kNone;
  if (op->method == Resize::Linear ? x.dtype != DataType::Float32 : x.encoding() != result.encoding()) return kNone;
  // Along the width first, while there are few rows: that Gather moves single pixels.
  return resize_axis(r, *op, resize_axis(r, *op, node.inputs[0], 2, result.dims[2].value()), 1, result.dims[1].value());
}

ValueId gather_without_batch(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Gather>();
  if (op == nullptr || op->batch_dims == 0 || !r.type(node.inputs[0]).is_static() ||
      !r.type(node.inputs[1]).is_static()) {
    return kNone;
  }
  const Shape table = r.type(node.inputs[0]).shape(), picks = r.type(node.inputs[1]).shape();
  const int64_t batches = count_between(table, 0, op->batch_dims),
                rows = count_between(table, op->batch_dims, op->axis);
  Shape starts(batches * rows);
  for (int64_t i = 0; i < std::ssize(starts); ++i) starts[i] = i * table[op->axis];
  const ValueId indices = reshape(r, cast(r, node.inputs[1], {DataType::Int32}),
                                  {batches, 1, count_between(picks, op->batch_dims, std::ssize(picks))});
  const ValueId places = r.binary(Binary::Add, indices, reshape(r, r.ints(starts), {batches, rows, 1}));
  const ValueId flat =
      reshape(r, node.inputs[0],
              {count_between(table, 0, op->axis + 1), count_between(table, op->axis + 1, std::ssize(table))});
  return reshape(r, r.add(Gather{}, {flat, places}), r.type(node.output()).shape());
}

ValueId expand_broadcast(Rewriter& r, const Node& node) {
  if (node.op.is<Select>()) return broadcast_select(r, node);
  if (!node.op.is<Broadcast>()) return kNone;
  ValueId x = node.inputs[0];
  const Type &from = r.type(x), &to = r.type(node.output());
  Dims dims = from.dims;
  dims.insert(dims.begin(), to.dims.size() - dims.size(), 1);
  Shape repeats;
  for (int axis = 0; axis < to.rank(); ++axis) {
    repeats.push_back(dims[axis] == to.dims[axis] ? 1 : dims[axis] == 1 ? to.shape()[axis] : kOpen);
  }
  if (std::ranges::count(repeats, kOpen) == 0) {
    while (r.type(x).rank() < to.rank()) x = unsqueeze(r, x, 0);
    return r.add(Tile{}, {x, r.ints(repeats)});
  }
  const bool multiplies = !from.quantized() && (from.dtype == DataType::Float32 || from.dtype == DataType::Int32);
  if (!multiplies || from.rank() == 0) return kNone;
  return r.binary(Binary::Mul, r.add(Broadcast{}, {r.scalar_like(x, 1), node.inputs[1]}), x);
}

ValueId tile_by_concats(Rewriter& r, const Node& node) {
  if (!node.op.is<Tile>() || !r.is_constant(node.inputs[1])) return kNone;
  const Shape repeats = constant_ints(r, node.inputs[1]);
  if (std::ranges::count(repeats, 0) > 0) return kNone;
  ValueId x = node.inputs[0];
  for (int axis = static_cast<int>(repeats.size()) - 1; axis >= 0; --axis) {
    ValueIds parts;
    for (int64_t left = repeats[axis]; left > 0; left /= 2) {
      if (left % 2 != 0) parts.push_back(x);
      if (left > 1) x = concat(r, {x, x}, axis);
    }
    x = concat(r, parts, axis);
  }
  return x;
}

ValueId nest_concats(Rewriter& r, const Node& node) {
  constexpr int64_t kMostParts = 10;
  const int64_t count = std::ssize(node.inputs);
  if (!node.op.is<Concat>() || count <= kMostParts) return kNone;
  ValueIds groups;
  for (int64_t first = 0; first < count; first += kMostParts) {
    const auto part = node.inputs.begin() + first;
    groups.push_back(r.add(node.op, {part, part + std::min(kMostParts, count - first)}));
  }
  return r.add(node.op, groups);
}

ValueId move_blocks_by_transpose(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<BlockMove>();
  const Shape in = r.type(node.inputs[0]).shape(), out = r.type(node.output()).shape();
  if (op == nullptr || op->kind > BlockMove::DepthToSpace || op->block.size() != 2 || in.size() != 4 ||
      std::count(in.begin() + 1, in.end(), kOpen) > 0) {
    return kNone;
  }
  // The rows of a block change places with the blocks of a row.
  const Shape& deep = op->kind == BlockMove::DepthToSpace ? in : out;
  Shape blocks{-1, deep[2], op->block[0], deep[3] / op->block[0]};
  if (op->kind == BlockMove::SpaceToDepth) std::swap(blocks[1], blocks[2]);
  return reshape(r, transpose(r, reshape(r, node.inputs[0], blocks), {0, 2, 1, 3}), out);
}

ValueIds unroll_loop(Rewriter& r, const Node& node) {
  constexpr size_t kMostNodes = 1 << 15;
  const auto* op = node.op.as<Loop>();
  if (op == nullptr || op->stacked() != 0) return {};
  ValueIds values(node.inputs.begin() + 1, node.inputs.end());
  ValueId go_on = node.inputs[0];
  for (size_t nodes = 0;; nodes += op->body().nodes.size() + 1) {
    if (!r.is_constant(go_on) || nodes > kMostNodes) return {};
    if (to_vector<int32_t>(r[go_on].constant)[0] == 0) break;
    const ValueIds next = inline_graph(r, op->body(), values);
    go_on = next[0];
    std::copy(next.begin() + 1, next.end(), values.begin());
  }
  values.resize(op->carried);
  return values;
}

}  // namespace nnferry
