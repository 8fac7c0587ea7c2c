// Recognising normalisations in the arithmetic that exporters spell them in.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, in float32.
struct Standardizing {
  ValueId x = kNone;
  std::vector<int> axes;
  double epsilon = 0;
  bool centres = true;                  ///< Else the mean counts as 0, as in an RMSNorm.
  ValueId scale = kNone, bias = kNone;  ///< Only where the spelling has them inside.

  /// The whole, given the value of its first part.
  ValueId scaled(Builder& b, ValueId standardized) const;
};

/// What the node is the last step of, if anything.
std::optional<Standardizing> find_standardizing(const Builder& b, const Node& node);

// For rules that look at arithmetic.

/// The node that computes `id`, if it is of this kind.
const Node* binary_of(const Builder& b, ValueId id, Binary::Kind kind);
/// Of `id` as x + number or x * number, with a number that does not broadcast x. Else x is kNone.
std::pair<ValueId, double> with_scalar(const Builder& b, ValueId id, Binary::Kind kind);

/// The other operand of a commuting node with an operand of which `is_such` holds, and that operand.
template <class Test>
std::pair<ValueId, ValueId> parted(const Node* node, Test is_such) {
  for (size_t i = 0; node != nullptr && i < 2; ++i) {
    if (is_such(node->inputs[1 - i])) return {node->inputs[i], node->inputs[1 - i]};
  }
  return {kNone, kNone};
}

}  // namespace nnferry
