#pragma once

#include "graph/op.h"

namespace nnferry {

/// Running sums or products along an axis.
struct Cumulate {
  enum Kind { Sum, Product };
  Kind kind = Sum;
  int axis = 0;
  bool exclusive = false;  ///< An element does not count at its own place.
  bool reverse = false;

  std::string name() const { return kind == Sum ? "CumSum" : "CumProduct"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry
