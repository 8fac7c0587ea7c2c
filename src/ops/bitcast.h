#pragma once

#include "graph/op.h"

namespace nnferry {

/// The same bytes as elements of another type. Narrower ones get a new last axis, and wider ones use one up.
struct Bitcast {
  DataType dtype;

  static std::string name() { return "Bitcast"; }
  Type infer(const Operands& in) const;
  static void evaluate(Inputs in, const Tensor& out);
};

}  // namespace nnferry
