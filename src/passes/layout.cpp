// Spatial ops are channels-last, so a channels-first model arrives with a transpose on both sides of each.
// These rules carry a transpose through the ops in between, until it meets its inverse.
#include <algorithm>
#include <numeric>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

const Permutation& order_of(const Node& transpose) { return transpose.op.as<Transpose>()->order; }

ValueId merge_transposes(Rewriter& r, const Node& node) {
  const Node* inner = node.op.is<Transpose>() ? r.producer<Transpose>(node.inputs[0]) : nullptr;
  if (inner == nullptr) return kNone;
  Permutation order = order_of(node);
  for (int& axis : order) axis = order_of(*inner)[axis];
  return r.add(Transpose{order}, inner->inputs);
}

/// Whether the elements stay in their order, because only axes of size 1 move.
bool moves_only_ones(const Dims& dims, Permutation order) {
  std::erase_if(order, [&](int axis) { return dims[axis] == 1; });
  return std::ranges::is_sorted(order);
}

bool is_free(const Rewriter& r, const Node& transpose) {
  return moves_only_ones(r.type(transpose.inputs[0]).dims, order_of(transpose));
}

/// Between channels-first and channels-last, in either direction.
bool moves_channels(const Permutation& order) {
  if (order.size() < 3) return false;
  Permutation to_last(order.size());
  std::iota(to_last.begin(), to_last.end(), 0);
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  return order == to_last || order == inverse(to_last);
}

/// The operand as it would be before a transpose by `order`, or kNone if that would take work at run time.
ValueId untransposed(Rewriter& r, ValueId operand, const Node& sinking) {
  const Permutation& order = order_of(sinking);
  if (const Node* transpose = r.producer<Transpose>(operand)) {
    return order_of(*transpose) == order ? transpose->inputs[0] : kNone;
  }
  if (r.type(operand).rank() == 0) return operand;
  // A free transpose makes way for a real one, as the gate of a squeeze-and-excite block needs.
  Dims dims = r.type(operand).dims;
  dims.insert(dims.begin(), order.size() - dims.size(), 1);
  if (!r.is_constant(operand) && (is_free(r, sinking) || !moves_only_ones(dims, inverse(order)))) return kNone;
  while (r.type(operand).rank() < std::ssize(order)) operand = unsqueeze(r, operand, 0);
  return r.add(Transpose{inverse(order)}, {operand});
}

/// For the operands that hold one entry per axis.
ValueId reordered(Rewriter& r, ValueId list, const Permutation& order) {
  const Permutation back = inverse(order);
  return r.add(Gather{}, {list, r.ints({back.begin(), back.end()})});
}

ValueId sink_through_reduce(Rewriter& r, const Node& node, const Node& transpose) {
  const Permutation& order = order_of(transpose);
  Reduce reduce = *node.op.as<Reduce>();
  for (int& axis : reduce.axes) axis = order[axis];
  std::ranges::sort(reduce.axes);
  Permutation rest;
  for (const int axis : order) {
    const auto dropped_before = std::ranges::lower_bound(reduce.axes, axis) - reduce.axes.begin();
    if (reduce.keep_dims) {
      rest.push_back(axis);
    } else if (!std::ranges::binary_search(reduce.axes, axis)) {
      rest.push_back(axis - static_cast<int>(dropped_before));
    }
  }
  return r.add(Transpose{rest}, {r.add(reduce, transpose.inputs, r.type(node.output()))});
}

ValueId sink_transpose(Rewriter& r, const Node& node) {
  // A reduction leaves less to transpose, so it pays even if the transpose has other uses.
  if (const Node* transpose = node.op.is<Reduce>() ? r.producer<Transpose>(node.inputs[0]) : nullptr) {
    return sink_through_reduce(r, node, *transpose);
  }
  const bool all_are_data = is_elementwise(node.op) || node.op.is<Concat, Reinterpret>();
  if (!all_are_data && !node.op.is<Pad, Slice>()) return kNone;
  const auto data = std::span(node.inputs).first(all_are_data ? node.inputs.size() : 1);
  // Where every transposed operand has other uses too, sinking adds a transpose and removes none. That pays only for
  // those of the channels, whose inverse waits at the next spatial op on each branch.
  const auto found = std::ranges::find_if(data, [&](ValueId id) {
    const Node* transpose = r.producer<Transpose>(id);
    return transpose != nullptr && (r.has_one_use(id) || moves_channels(order_of(*transpose)));
  });
  if (found == data.end()) return kNone;
  const Node& transpose = *r.producer(*found);
  const Permutation& order = order_of(transpose);
  if (r.type(node.output()).rank() != std::ssize(order) || r.type(node.output()).quantization.per_channel())
    return kNone;

  ValueIds inputs = node.inputs;
  for (size_t i = 0; i < data.size(); ++i) {
    if ((inputs[i] = untransposed(r, inputs[i], transpose)) == kNone) return kNone;
  }
  Op op = node.op;
  if (const auto* concat = node.op.as<Concat>()) op = Concat{order[concat->axis]};
  if (node.op.is<Pad, Slice>()) inputs[1] = reordered(r, inputs[1], order);
  if (const auto* slice = node.op.as<Slice>()) {
    Slice moved;
    for (const int axis : inverse(order)) moved.steps.push_back(slice->steps[axis]);
    op = moved;
    inputs[2] = reordered(r, inputs[2], order);
  }
  return r.add(transpose.op, {r.add(op, inputs, r.type(node.output()))});
}

/// Asking for its shape must not keep a transpose alive.
ValueId shape_before_transpose(Rewriter& r, const Node& node) {
  const Node* transpose = node.op.is<ShapeOf>() ? r.producer<Transpose>(node.inputs[0]) : nullptr;
  return transpose != nullptr ? reordered(r, r.add(node.op, transpose->inputs), inverse(order_of(*transpose))) : kNone;
}

/// A look-up by a list of indices leaves every axis in its place.
ValueId sink_through_gather(Rewriter& r, const Node& node) {
  const auto* gather = node.op.as<Gather>();
  const Node* transpose = gather != nullptr ? r.producer<Transpose>(node.inputs[0]) : nullptr;
  if (transpose == nullptr || gather->batch_dims != 0 || r.type(node.inputs[1]).rank() != 1 ||
      !moves_channels(order_of(*transpose))) {
    return kNone;
  }
  const Gather moved{.axis = order_of(*transpose)[gather->axis], .from_end = gather->from_end};
  return r.add(transpose->op, {r.add(moved, {transpose->inputs[0], node.inputs[1]})});
}

}  // namespace

Rules layout_rules() { return {merge_transposes, sink_transpose, shape_before_transpose, sink_through_gather}; }

ValueId transpose_as_reshape(Rewriter& r, const Node& node) {
  if (!node.op.is<Transpose>() || !is_free(r, node) || r.type(node.output()).quantization.per_channel()) return kNone;
  const Shape shape = r.type(node.output()).shape();
  if (std::ranges::count(shape, kOpen) > 1 || std::ranges::count(shape, 0) > 0) return kNone;
  return reshape(r, node.inputs[0], shape);
}

ValueId join_transposes(Rewriter& r, const Node& node) {
  const Node* between = node.op.is<Transpose>() ? r.sole_producer<Reshape>(node.inputs[0]) : nullptr;
  const Node* first = between != nullptr ? r.sole_producer<Transpose>(between->inputs[0]) : nullptr;
  const Type& result = r.type(node.output());
  if (first == nullptr || result.quantization.per_channel()) return kNone;
  const auto without_ones = [](Dims dims) { return std::erase(dims, Dim(1)), dims; };
  const Dims &start = r.type(first->inputs[0]).dims, &middle = r.type(between->output()).dims;
  Shape shape = result.shape();
  if (without_ones(r.type(first->output()).dims) != without_ones(middle) || std::ranges::count(shape, kOpen) > 1 ||
      std::ranges::count(shape, 0) > 0) {
    return kNone;
  }
  // For the axes that count: which of the first operand each is, in the middle and at the end.
  Permutation moved = order_of(*first), origin(middle.size()), places;
  std::erase_if(moved, [&](int axis) { return start[axis] == 1; });
  for (size_t axis = 0, next = 0; axis < middle.size(); ++axis) origin[axis] = middle[axis] == 1 ? 0 : moved[next++];
  Permutation order(middle.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::copy_if(order, std::back_inserter(places), [&](int axis) { return result.dims[axis] != 1; });
  std::ranges::sort(moved);
  for (size_t i = 0; i < places.size(); ++i) {
    shape[places[i]] = to_shape(start)[moved[i]];
    order[places[i]] = places[std::ranges::find(moved, origin[order_of(node)[places[i]]]) - moved.begin()];
  }
  return r.add(Transpose{order}, {reshape(r, first->inputs[0], shape)});
}

}  // namespace nnferry
