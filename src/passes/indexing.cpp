#include "passes/indexing.h"

#include <algorithm>

#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

/// Whether integers are positions by their making. It looks back over `reach` nodes at most.
bool is_never_negative(const Builder& b, ValueId id, int reach = 8) {
  const Type& type = b.type(id);
  if (!is_integer(type.dtype) || type.quantized()) return false;
  if (b.is_constant(id)) return std::ranges::none_of(constant_ints(b, id), [](int64_t value) { return value < 0; });
  const Node* node = b.producer(id);
  if (node == nullptr || reach == 0) return false;
  const Op& op = node->op;
  const auto holds = [&](ValueId operand) { return is_never_negative(b, operand, reach - 1); };
  if (op.is<ArgReduce, NonZero, ShapeOf>() || (op.is<TopK, Unique>() && id != node->output())) return true;
  if (op.is<Cast>()) return element_size(type.dtype) >= 4 && holds(node->inputs[0]);
  if (op.is<Reshape, Transpose, Slice, Tile, Broadcast, Gather, GatherNd>()) return holds(node->inputs[0]);
  if (op.is<Range>()) return holds(node->inputs[0]) && holds(node->inputs[2]);
  const auto* binary = op.as<Binary>();
  const bool keeps_sign = binary != nullptr && binary->kind <= FloorMod && binary->kind != Sub;
  return (keeps_sign || op.is<Concat>()) && std::ranges::all_of(node->inputs, holds);
}

template <class T>
ValueId without_from_end(Rewriter& r, const Node& node) {
  if (!node.op.is<T>() || !node.op.as<T>()->from_end) return kNone;
  T op = *node.op.as<T>();
  op.from_end = false;
  ValueIds inputs = node.inputs;
  if (!is_never_negative(r, inputs[1])) {
    if constexpr (std::is_same_v<T, Gather>) {
      inputs[1] = from_start(r, inputs[1], length_of(r, inputs[0], op.axis));
    } else {
      const auto depth = static_cast<int>(r.type(inputs[1]).dims.back().value());
      inputs[1] = from_start(r, inputs[1], sizes_of(r, inputs[0], 0, depth));
    }
  }
  return r.add(op, inputs);
}

}  // namespace

ValueId count_from_start(Rewriter& r, const Node& node) {
  if (node.op.is<Gather>()) return without_from_end<Gather>(r, node);
  return node.op.is<GatherNd>() ? without_from_end<GatherNd>(r, node) : without_from_end<ScatterNd>(r, node);
}

bool scatters_rows(const Builder& b, const Node& scatter) {
  const Dims& indices = b.type(scatter.inputs[1]).dims;
  return indices.size() == 2 && indices[1] == 1;
}

ValueId flatten_scatter(Rewriter& r, const Node& node) {
  if (!node.op.is<ScatterNd>() || scatters_rows(r, node)) return kNone;
  if (node.op.as<ScatterNd>()->from_end) return count_from_start(r, node);
  const ValueId table = node.inputs[0];
  const int last = r.type(node.inputs[1]).rank() - 1;
  const auto depth = static_cast<int>(r.type(node.inputs[1]).dims[last].value());
  if (depth == 0) refuse("indices of no axes are not supported");
  const ValueId indices = merge_leading_axes(r, cast(r, node.inputs[1], {DataType::Int32}), last);
  ValueId rows = slice_axis(r, indices, 1, 0, 1);
  for (int axis = 1; axis < depth; ++axis) {
    rows = r.binary(Add, r.binary(Mul, rows, size_of(r, table, axis)), slice_axis(r, indices, 1, axis, axis + 1));
  }
  const ValueId updates = merge_leading_axes(r, node.inputs[2], last);
  return reshape_to(r, r.add(node.op, {merge_leading_axes(r, table, depth), rows, updates}),
                    {r.add(ShapeOf{}, {table})});
}

ValueIds sort_after_unique(Rewriter& r, const Node& node) {
  if (!node.op.is<Unique>() || !node.op.as<Unique>()->sorted || r.type(node.inputs[0]).rank() != 1) return {};
  const ValueIds found = r.add_all(Unique{}, node.inputs);
  const ValueId order = r.add_all(TopK{}, {in_opposite_order(r, found[0]), size_of(r, found[0], 0)})[1];
  return {r.add(Gather{}, {found[0], order}), r.add(Gather{}, {inverse_order(r, order), found[1]})};
}

ValueId expand_running_product(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Cumulate>();
  return op != nullptr && op->kind == Cumulate::Product ? expand_cumulation(r, node) : kNone;
}

ValueId expand_cumulation(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Cumulate>();
  if (op == nullptr) return kNone;
  const bool sums = op->kind == Cumulate::Sum;
  ValueId x = node.inputs[0];
  const Dim size = r.type(x).dims[op->axis];
  if (!size.known()) return kNone;
  const auto delayed = [&](int64_t distance) {
    Shape amounts(2 * r.type(x).dims.size());
    amounts[2 * op->axis + (op->reverse ? 1 : 0)] = distance;
    const ValueId padded = pad(r, x, reshape(r, r.ints(amounts), {-1, 2}), r.scalar_like(x, sums ? 0 : 1));
    const int64_t first = op->reverse ? distance : 0;
    return slice_axis(r, padded, op->axis, first, first + size.value());
  };
  if (op->exclusive) x = delayed(1);
  for (int64_t distance = 1; distance < size.value(); distance *= 2)
    x = r.binary(sums ? Add : Mul, x, delayed(distance));
  return x;
}

}  // namespace nnferry
