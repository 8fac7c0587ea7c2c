#pragma once

#include "graph/foreign.h"

namespace nnferry {

/// An operator that cannot be computed, on its way through the core graph into a file of its own format.
/// Operands: a constant that means nothing, since rules rely on a first operand, and then the operator's own.
struct Carried {
  Foreign op;
  std::vector<Type> types;  ///< Of its results, as the file declares them.

  static constexpr bool kIsRandom = true;  // for all that is known
  static constexpr bool kReadsStrings = true;
  std::string name() const { return op.operator_name; }
  std::vector<Type> infer(const Operands& /*in*/) const { return types; }
  [[noreturn]] std::vector<Tensor> results(Inputs /*in*/) const { refuse("{} cannot be computed", name()); }
};

}  // namespace nnferry
