#include "engine/normalization.h"

#include <algorithm>
#include <cstring>

#include "ops/idioms.h"
#include "ops/recurrent.h"
#include "passes/normalization.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

ValueId fuse_normalization(Rewriter& r, const Node& node) {
  const std::optional<Standardizing> how = find_standardizing(r, node);
  if (!how) return kNone;
  const std::vector<int>& axes = how->axes;
  const Dims& dims = r.type(how->x).dims;
  const auto gap = std::ranges::adjacent_find(axes, [](int a, int b) { return b != a + 1; });
  const auto grouped = static_cast<int>(gap == axes.end() ? 0 : axes.end() - gap - 1);
  if (grouped > 0 && gap[1] + grouped != std::ssize(dims)) return kNone;
  Normalize op{axes[0], axes.rbegin()[grouped] + 1, grouped, how->centres, static_cast<float>(how->epsilon)};
  return how->scaled(r, r.add(op, {how->x, kNone, kNone}));
}

/// A constant factor or summand behind it, if that varies only as a scale may.
ValueId absorb_term(Rewriter& r, const Node& node) {
  const bool scales = binary_of(r, node.output(), Mul) != nullptr;
  if (!scales && binary_of(r, node.output(), Add) == nullptr) return kNone;
  const auto [y, term] = parted(&node, [&](ValueId id) { return r.is_constant(id); });
  const Node* norm = r.sole_producer<Normalize>(y);
  if (norm == nullptr || r.type(node.output()) != r.type(y)) return kNone;
  ValueIds inputs = norm->inputs;
  if (inputs[Normalize::kBias] != kNone || (scales && inputs[Normalize::kScale] != kNone)) return kNone;
  const Normalize& op = *norm->op.as<Normalize>();
  const Dims& dims = r.type(y).dims;
  Shape shape = r.type(term).shape();
  while (!shape.empty() && shape[0] == 1) shape.erase(shape.begin());
  const int first = op.first_term_axis(r.type(y).rank());
  // The kernel takes lines with nothing behind them for rows, along which it would read the terms.
  const Dim behind = element_count(Dims(dims.begin() + op.end_axis, dims.end()));
  if (std::ssize(shape) > std::ssize(dims) - first || (first == op.end_axis && behind.may_equal(1))) return kNone;
  inputs[scales ? Normalize::kScale : Normalize::kBias] = reshape(r, term, shape);
  return r.add(norm->op, inputs);
}

}  // namespace

void Normalize::evaluate(Inputs in, const Tensor& out) const {
  Reduce average{Reduce::Mean, {}, true};
  for (int axis = first_axis; axis < out.rank(); ++axis) {
    if (axis < end_axis || axis >= out.rank() - grouped_axes) average.axes.push_back(axis);
  }
  const Tensor result = evaluate_built(in, [&](Builder& b, const ValueIds& operands) {
    const ValueId x = operands[kInput], centred = centres ? b.binary(Sub, x, b.add(average, {x})) : x;
    const ValueId spread = with_number(b, Add, b.add(average, {b.binary(Mul, centred, centred)}), epsilon);
    const Standardizing terms{.scale = operands[kScale], .bias = operands[kBias]};
    return ValueIds{terms.scaled(b, b.binary(Mul, centred, b.unary(Unary::Rsqrt, spread)))};
  })[0];
  std::memcpy(out.buffer().data(), result.buffer().data(), out.buffer().size());
}

Rules normalization_rules() { return {fuse_normalization, absorb_term}; }

}  // namespace nnferry
