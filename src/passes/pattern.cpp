#include "passes/pattern.h"

#include <cmath>

namespace nnferry::pattern {
namespace {

template <class... T>
bool same_op(const Op& a, const Op& b) {
  return ((a.is<T>() && b.is<T>() && *a.as<T>() == *b.as<T>()) || ...);
}

Pattern binary(Binary::Kind kind, Pattern a, Pattern b) { return {Binary{kind}, {std::move(a), std::move(b)}}; }

}  // namespace

Pattern Pattern::variable(int index) {
  Pattern pattern;
  pattern.variable_ = index;
  return pattern;
}

Pattern::Pattern(double number) : number_(number) {}

Pattern::Pattern(Op op, std::vector<Pattern> operands) : op_(std::move(op)), operands_(std::move(operands)) {}

std::vector<Bindings> Pattern::match(const Builder& b, ValueId id, Bindings bindings) const {
  if (b.type(id).dtype != DataType::Float32) return {};
  if (variable_ >= 0) {
    const ValueId bound = std::exchange(bindings[variable_], id);
    return bound == kNone || bound == id ? std::vector{bindings} : std::vector<Bindings>();
  }
  if (!op_) {
    const auto value = b[id].uniform_value();
    const bool fits = value && std::abs(*value - number_) <= 2e-7 * std::abs(number_);
    return fits ? std::vector{bindings} : std::vector<Bindings>();
  }
  const Node* node = b.producer(id);
  if (node == nullptr || !same_op<Unary, Binary, Clamp>(*op_, node->op)) return {};
  if (operands_.size() == 1) return operands_[0].match(b, node->inputs[0], bindings);
  std::vector<Bindings> found;
  for (int swapped = 0; swapped <= static_cast<int>(op_->as<Binary>()->commutes()); ++swapped) {
    for (const Bindings& left : operands_[0].match(b, node->inputs[swapped], bindings)) {
      for (const Bindings& both : operands_[1].match(b, node->inputs[1 - swapped], left)) found.push_back(both);
    }
  }
  return found;
}

Pattern operator+(Pattern a, Pattern b) { return binary(Binary::Add, std::move(a), std::move(b)); }
Pattern operator-(Pattern a, Pattern b) { return binary(Binary::Sub, std::move(a), std::move(b)); }
Pattern operator*(Pattern a, Pattern b) { return binary(Binary::Mul, std::move(a), std::move(b)); }
Pattern operator/(Pattern a, Pattern b) { return binary(Binary::Div, std::move(a), std::move(b)); }
Pattern operator-(Pattern a) { return {Unary{Unary::Neg}, {std::move(a)}}; }

Rule rule(Pattern pattern, Replacement replace) {
  return [pattern = std::move(pattern), replace = std::move(replace)](Rewriter& r, const Node& node) {
    for (const auto [x, y] : pattern.match(r, node.output(), {kNone, kNone})) {
      // A constant in the pattern may have broadcast the result to more than the replacement gives.
      const ValueId result = replace(r, x, y);
      if (result != kNone && r.type(result) == r.type(node.output())) return result;
    }
    return kNone;
  };
}

}  // namespace nnferry::pattern
