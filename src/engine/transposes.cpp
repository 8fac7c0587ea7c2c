#include "engine/transposes.h"

#include <algorithm>
#include <numeric>

#include "ops/compose.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// An axis of a view of a dense array.
struct Axis {
  int64_t size, stride;
};
using View = std::vector<Axis>;

/// Without axes of size 1, and with neighbours in memory as one.
View merged(const View& view) {
  View result;
  for (const Axis& axis : view) {
    if (axis.size == 1) continue;
    const bool joins = !result.empty() && result.back().stride == axis.stride * axis.size;
    joins ? void(result.back() = {result.back().size * axis.size, axis.stride}) : result.push_back(axis);
  }
  return result;
}

/// For each axis of a new shape, the pieces of the view that it is made of. Nothing if one would end within a piece.
std::optional<std::vector<View>> regrouped(View view, const Shape& shape) {
  std::vector<View> groups;
  auto next = view.begin();
  for (int64_t size : shape) {
    for (View& group = groups.emplace_back(); size > 1; size /= group.back().size) {
      const int64_t taken = std::min(size, next->size);
      if (size % taken != 0 || next->size % taken != 0) return {};
      next->size /= taken;
      group.push_back({taken, next->stride * next->size});
      if (next->size == 1) ++next;
    }
  }
  return groups;
}

/// Transpose(Reshape(Transpose(x))) as one transpose between reshapes.
ValueId join_across_reshape(Rewriter& r, const Node& node) {
  const Node* between = node.op.is<Transpose>() ? r.sole_producer<Reshape>(node.inputs[0]) : nullptr;
  const Node* first = between != nullptr ? r.sole_producer<Transpose>(between->inputs[0]) : nullptr;
  if (first == nullptr) return kNone;
  const Type &source = r.type(first->inputs[0]), &result = r.type(node.output());
  if (!source.is_static() || !result.is_static() || source.count() == 0 || source.quantization.per_channel())
    return kNone;
  const Shape shape = source.shape(), strides = strides_of(shape);
  View view;
  for (const int axis : first->op.as<Transpose>()->order) view.push_back({shape[axis], strides[axis]});
  const auto groups = regrouped(merged(view), r.type(between->output()).shape());
  if (!groups) return kNone;
  view.clear();
  for (const int axis : node.op.as<Transpose>()->order)
    view.insert(view.end(), (*groups)[axis].begin(), (*groups)[axis].end());
  view = merged(view);
  if (std::ssize(view) > kMaxRank) return kNone;
  Permutation in_memory(view.size());
  std::iota(in_memory.begin(), in_memory.end(), 0);
  std::ranges::sort(in_memory, std::greater(), [&](int axis) { return view[axis].stride; });
  Shape pieces;
  for (const int axis : in_memory) pieces.push_back(view[axis].size);
  ValueId x = first->inputs[0];
  if (view.size() > 1) x = r.add(Transpose{inverse(in_memory)}, {reshape(r, x, pieces)});
  return reshape(r, x, result.shape());
}

/// A reshape of the leading axes goes in front of a transpose of the last two, as exporters put one around the keys
/// of an attention. Sizes may be open.
ValueId reshape_before_matrix_transpose(Rewriter& r, const Node& node) {
  const Node* turn = node.op.is<Reshape>() ? r.sole_producer<Transpose>(node.inputs[0]) : nullptr;
  if (turn == nullptr || r.producer<Reshape>(turn->inputs[0]) == nullptr) return kNone;
  const auto swapping_last = [](size_t rank) {
    Permutation order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank - 2], order[rank - 1]);
    return order;
  };
  const Type &before = r.type(node.inputs[0]), &after = r.type(node.output());
  if (std::min(before.rank(), after.rank()) < 3 || before.quantization.per_channel() ||
      turn->op.as<Transpose>()->order != swapping_last(before.rank()) ||
      !std::equal(before.dims.end() - 2, before.dims.end(), after.dims.end() - 2))
    return kNone;
  const Permutation order = swapping_last(after.rank());
  const ValueId sizes = gather(r, node.inputs[1], r.ints({order.begin(), order.end()}), 0, 0);
  return r.add(Transpose{order}, {r.add(Reshape{}, {turn->inputs[0], sizes})});
}

}  // namespace

Rules transpose_rules() { return {join_across_reshape, reshape_before_matrix_transpose, transpose_as_reshape}; }

}  // namespace nnferry
