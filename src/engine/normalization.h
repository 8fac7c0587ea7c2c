// Layer, RMS, instance and group normalisation as one op.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// A Standardizing over the axes [first_axis, end_axis) and, apart from those, the last `grouped_axes`.
struct Normalize {
  /// Scale and bias are optional constants.
  enum Operand { kInput, kScale, kBias };
  int first_axis, end_axis, grouped_axes;
  bool centres;
  float epsilon;

  /// Scale and bias have the axes from this one on, at most.
  int first_term_axis(int rank) const { return end_axis == rank ? first_axis : end_axis; }

  static std::string name() { return "Normalize"; }
  static Type infer(const Operands& in) { return in[kInput]; }
  void evaluate(Inputs in, const Tensor& out) const;
};

Rules normalization_rules();

}  // namespace nnferry
