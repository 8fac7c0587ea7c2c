#include "passes/normalization.h"

#include "ops/reduce.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

ValueId unary_of(const Builder& b, ValueId id, Unary::Kind kind) {
  const Node* node = b.producer<Unary>(id);
  return node != nullptr && node->op.as<Unary>()->kind == kind ? node->inputs[0] : kNone;
}

struct Mean {
  ValueId x = kNone;
  std::vector<int> axes;
  bool operator==(const Mean&) const = default;
};

Mean mean_of(const Builder& b, ValueId id) {
  const Node* node = b.producer<Reduce>(id);
  if (node == nullptr || b.type(id).dtype != DataType::Float32) return {};
  const Reduce& op = *node->op.as<Reduce>();
  return op.kind == Reduce::Mean && op.keep_dims && !op.axes.empty() ? Mean{node->inputs[0], op.axes} : Mean{};
}

/// Of `id` as x - mean(x), or as the square of that.
Mean centring_of(const Builder& b, ValueId id, Binary::Kind kind = Sub) {
  const Node* node = binary_of(b, id, kind);
  return node != nullptr && mean_of(b, node->inputs[1]).x == node->inputs[0] ? mean_of(b, node->inputs[1]) : Mean{};
}

/// Of `id` as variance(x) + epsilon.
Standardizing spread_of(const Builder& b, ValueId id) {
  const auto [variance, epsilon] = with_scalar(b, id, Add);
  const Mean outer = mean_of(b, variance);
  const Node* square = binary_of(b, outer.x, Mul);
  const ValueId squared = square != nullptr && square->inputs[0] == square->inputs[1] ? square->inputs[0] : kNone;
  const Mean inner = squared != kNone ? centring_of(b, squared) : centring_of(b, outer.x, SquaredDifference);
  const bool centres = inner.axes == outer.axes;
  return {centres ? inner.x : squared, outer.axes, epsilon, centres};
}

Standardizing deviation_of(const Builder& b, ValueId id) { return spread_of(b, unary_of(b, id, Unary::Sqrt)); }

Standardizing inverse_deviation_of(const Builder& b, ValueId id) {
  const Node* quotient = binary_of(b, id, Div);
  if (quotient == nullptr) return spread_of(b, unary_of(b, id, Unary::Rsqrt));
  const bool inverts = b[quotient->inputs[0]].uniform_value() == 1 && b.type(id) == b.type(quotient->inputs[1]);
  return inverts ? deviation_of(b, quotient->inputs[1]) : Standardizing{};
}

/// `how`, if `id` is what it divides.
Standardizing applied_to(const Builder& b, ValueId id, const Standardizing& how) {
  const bool fits = how.centres ? centring_of(b, id) == Mean{how.x, how.axes} : id == how.x;
  return fits ? how : Standardizing{};
}

/// Keras spells it x * factor + (bias - mean * factor), with the scale inside the factor.
Standardizing distributed(const Builder& b, const Node& sum) {
  const auto [scaled, offset] = parted(&sum, [&](ValueId id) { return binary_of(b, id, Sub) != nullptr; });
  if (offset == kNone) return {};
  const ValueIds& terms = b.producer(offset)->inputs;
  const auto [factor, mean] =
      parted(binary_of(b, terms[1], Mul), [&](ValueId id) { return mean_of(b, id).x != kNone; });
  const auto [root, scale] = parted(binary_of(b, factor, Mul), [&](ValueId id) { return b.is_constant(id); });
  Standardizing how = inverse_deviation_of(b, scale == kNone ? factor : root);
  const ValueId x = parted(binary_of(b, scaled, Mul), [wanted = factor](ValueId id) { return id == wanted; }).first;
  how.scale = scale;
  how.bias = terms[0];
  return how.centres && x == how.x && mean_of(b, mean) == Mean{how.x, how.axes} ? how : Standardizing{};
}

}  // namespace

const Node* binary_of(const Builder& b, ValueId id, Binary::Kind kind) {
  const Node* node = b.producer<Binary>(id);
  return node != nullptr && node->op.as<Binary>()->kind == kind && !b.type(id).quantized() ? node : nullptr;
}

std::pair<ValueId, double> with_scalar(const Builder& b, ValueId id, Binary::Kind kind) {
  const auto [x, number] = parted(binary_of(b, id, kind), [&](ValueId v) { return b[v].uniform_value().has_value(); });
  if (x == kNone || b.type(x).dims != b.type(id).dims) return {kNone, 0};
  return {x, *b[number].uniform_value()};
}

ValueId Standardizing::scaled(Builder& b, ValueId standardized) const {
  const ValueId y = scale == kNone ? standardized : b.binary(Mul, standardized, scale);
  return bias == kNone ? y : b.binary(Add, y, bias);
}

std::optional<Standardizing> find_standardizing(const Builder& b, const Node& node) {
  if (!node.op.is<Binary>() || b.type(node.output()).dtype != DataType::Float32) return {};
  const Binary::Kind kind = node.op.as<Binary>()->kind;
  Standardizing how;
  if (kind == Div) how = applied_to(b, node.inputs[0], deviation_of(b, node.inputs[1]));
  for (int i = 0; kind == Mul && i < 2 && how.x == kNone; ++i)
    how = applied_to(b, node.inputs[i], inverse_deviation_of(b, node.inputs[1 - i]));
  if (kind == Add) how = distributed(b, node);
  return how.x != kNone && b.type(how.x).dtype == DataType::Float32 ? std::optional(how) : std::nullopt;
}

}  // namespace nnferry
