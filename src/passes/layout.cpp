// Spatial ops are channels-last, so a channels-first model arrives with a transpose on both sides of each.
// These rules carry a transpose through the ops in between, until it meets its inverse.
#include <algorithm>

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

/// The operand as it would be before a transpose by `order`, or kNone if that would take work at run time.
ValueId untransposed(Rewriter& r, ValueId operand, const Permutation& order) {
  if (const Node* transpose = r.producer<Transpose>(operand)) {
    return order_of(*transpose) == order ? transpose->inputs[0] : kNone;
  }
  if (r.type(operand).rank() == 0) return operand;
  if (!r.is_constant(operand)) return kNone;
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
  const bool all_are_data = is_elementwise(node.op) || node.op.is<Concat>();
  if (!all_are_data && !node.op.is<Pad, Slice>()) return kNone;
  const auto data = std::span(node.inputs).first(all_are_data ? node.inputs.size() : 1);
  // Where every transposed operand has other uses too, sinking would add a transpose and remove none.
  const auto found = std::ranges::find_if(data, [&](ValueId id) { return r.sole_producer<Transpose>(id) != nullptr; });
  if (found == data.end()) return kNone;
  const Node& transpose = *r.producer(*found);
  const Permutation& order = order_of(transpose);
  if (r.type(node.output()).rank() != std::ssize(order) || r.type(node.output()).quantization.per_channel())
    return kNone;

  ValueIds inputs = node.inputs;
  for (size_t i = 0; i < data.size(); ++i) {
    if ((inputs[i] = untransposed(r, inputs[i], order)) == kNone) return kNone;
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

}  // namespace

Rules layout_rules() { return {merge_transposes, sink_transpose}; }

}  // namespace nnferry
