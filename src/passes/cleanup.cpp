#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

bool is_zero(const Dims& entries) { return std::ranges::count(entries, Dim(0)) == std::ssize(entries); }

/// For a node whose result has the very type of its first operand: whether it has the same elements too.
bool changes_nothing(const Rewriter& r, const Node& node) {
  const Op& op = node.op;
  if (const auto* slice = op.as<Slice>())
    return std::ranges::all_of(slice->steps, [](int64_t step) { return step > 0; });
  if (const auto* transpose = op.as<Transpose>()) return std::ranges::is_sorted(transpose->order);
  if (const auto* clamp = op.as<Clamp>()) return *clamp == Clamp{};
  if (const auto* binary = op.as<Binary>()) {
    const auto other = r[node.inputs[1]].uniform_value();
    const Binary::Kind kind = binary->kind;
    return (other == 0.0 && (kind == Binary::Add || kind == Binary::Sub)) ||
           (other == 1.0 && (kind == Binary::Mul || kind == Binary::Div));
  }
  if (op.is<Pad>()) return is_zero(r[node.inputs[1]].entries());
  return op.is_view() || op.is<Cast, Tile, Broadcast>();
}

ValueId drop_identity(Rewriter& r, const Node& node) {
  const bool same_type = r.type(node.inputs[0]) == r.type(node.output());
  return same_type && changes_nothing(r, node) ? node.inputs[0] : kNone;
}

ValueId merge_reshapes(Rewriter& r, const Node& node) {
  const Node* inner = node.op.is<Reshape>() ? r.producer<Reshape>(node.inputs[0]) : nullptr;
  return inner != nullptr ? r.rebuild(node, {inner->inputs[0], node.inputs[1]}) : kNone;
}

/// A computed shape with one open size is a constant with a -1, and the arithmetic behind it goes.
ValueId fix_reshape_target(Rewriter& r, const Node& node) {
  if (!node.op.is<Reshape>() || r.is_constant(node.inputs[1])) return kNone;
  const Shape shape = r.type(node.output()).shape();
  const auto open = std::ranges::count(shape, kOpen);
  if (open > 1 || (open == 1 && std::ranges::count(shape, 0) > 0)) return kNone;
  // Unless the -1 provably comes to the same size, it would let inputs pass that the computed shape rejects.
  const ValueId fixed = r.rebuild(node, {node.inputs[0], r.ints(shape)});
  return r.type(fixed) == r.type(node.output()) ? fixed : kNone;
}

/// A Reshape that puts back the axes which a reduction dropped.
ValueId keep_reduced_axes(Rewriter& r, const Node& node) {
  const Node* source = node.op.is<Reshape>() ? r.sole_producer<Reduce>(node.inputs[0]) : nullptr;
  if (source == nullptr) return kNone;
  Reduce reduce = *source->op.as<Reduce>();
  reduce.keep_dims = true;
  const ValueId kept = r.add(reduce, source->inputs, r.type(source->output()));
  return r.type(kept) == r.type(node.output()) ? kept : kNone;
}

/// (x * a) * b = x * (a * b), unless that product leaves the range in which floats have their full precision.
ValueId merge_factors(Rewriter& r, const Node& node) {
  const auto scales = [&](const Node* mul) {
    return mul != nullptr && mul->op.is<Binary>() && mul->op.as<Binary>()->kind == Binary::Mul &&
           r.is_constant(mul->inputs[1]) && r.type(mul->inputs[1]).dtype == DataType::Float32 &&
           r.type(mul->output()).dtype == DataType::Float32;
  };
  const Node* first = scales(&node) ? r.sole_producer<Binary>(node.inputs[0]) : nullptr;
  if (!scales(first)) return kNone;
  const ValueId factor = r.binary(Binary::Mul, first->inputs[1], node.inputs[1]);
  const auto is_normal = [](float value) { return std::isnormal(value); };
  if (!r.is_constant(factor) || !std::ranges::all_of(r[factor].constant.values<float>(), is_normal)) return kNone;
  return r.rebuild(node, {first->inputs[0], factor});
}

ValueId merge_clamps(Rewriter& r, const Node& node) {
  const Node* first = node.op.is<Clamp>() ? r.producer<Clamp>(node.inputs[0]) : nullptr;
  if (first == nullptr || r.type(first->output()) != r.type(node.output())) return kNone;
  const Clamp inner = *first->op.as<Clamp>(), outer = *node.op.as<Clamp>();
  const Clamp both{std::clamp(inner.low, outer.low, outer.high), std::clamp(inner.high, outer.low, outer.high)};
  return r.add(both, first->inputs, r.type(node.output()));
}

ValueId square_by_product(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  const ValueId x = node.inputs[0];
  const bool squares = binary != nullptr && binary->kind == Binary::Pow && r[node.inputs[1]].uniform_value() == 2.0;
  return squares && is_float(r.type(x).dtype) && r.type(x) == r.type(node.output()) ? r.binary(Binary::Mul, x, x)
                                                                                    : kNone;
}

ValueId move_constant_right(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || !binary->commutes() || !r.is_constant(node.inputs[0]) || r.is_constant(node.inputs[1]) ||
      r.type(node.inputs[0]).dtype != r.type(node.inputs[1]).dtype) {
    return kNone;
  }
  return r.rebuild(node, {node.inputs[1], node.inputs[0]});
}

}  // namespace

Rules cleanup_rules() {
  return {drop_identity, merge_reshapes, fix_reshape_target, keep_reduced_axes,
          merge_factors, merge_clamps,   square_by_product,  move_constant_right};
}

}  // namespace nnferry
