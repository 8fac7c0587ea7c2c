// Patterns written as arithmetic, such as `x * sigmoid(x)`, and matched whatever the order of commuting operands.
#pragma once

#include <array>

#include "passes/rewriter.h"

namespace nnferry::pattern {

/// The values that the variables of a pattern stand for.
using Bindings = std::array<ValueId, 2>;

class Pattern {
 public:
  /// Any value, the same wherever the variable appears.
  static Pattern variable(int index);
  /// A constant all of whose elements are this number, to float32 precision.
  Pattern(double number);  // NOLINT(google-explicit-constructor)
  Pattern(Op op, std::vector<Pattern> operands);

  /// Every way in which the pattern fits the value, given the bindings so far.
  std::vector<Bindings> match(const Builder& b, ValueId id, Bindings bindings) const;

 private:
  Pattern() = default;

  int variable_ = -1;
  double number_ = 0;
  std::optional<Op> op_;
  std::vector<Pattern> operands_;
};

Pattern operator+(Pattern a, Pattern b);
Pattern operator-(Pattern a, Pattern b);
Pattern operator*(Pattern a, Pattern b);
Pattern operator/(Pattern a, Pattern b);
Pattern operator-(Pattern a);

using Replacement = std::function<ValueId(Rewriter&, ValueId x, ValueId y)>;

/// Replaces float32 arithmetic that fits the pattern, given its variables 0 and 1. The replacement may decline with
/// kNone. Quantised arithmetic is left alone, since it rounds after every op.
Rule rule(Pattern pattern, Replacement replace);

}  // namespace nnferry::pattern
