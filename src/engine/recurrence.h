// Recurrent layers as the engine runs them: one dense layer over all steps, and one step for the recurrence.
#pragma once

#include "engine/selection.h"
#include "passes/recurrent.h"

namespace nnferry {

/// A Recurrent on real operands whose input holds the sums of all steps, and that has no weights or bias for them.
/// So that a plan can hold it, it has one result: the last states follow the sequence as further steps.
/// Its rows are as wide as the wider state, and what pads the other is not set.
struct Recurrence {
  Recurrent layer;
  std::vector<Encoding> states;

  std::string name() const { return layer.name(); }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Makes a Recurrence of a layer that the kernel serves, and simpler ops of the others.
ValueIds hoist_input_sums(Rewriter& r, const Node& node);

StepPtr recurrent_step(const Site& site);

}  // namespace nnferry
