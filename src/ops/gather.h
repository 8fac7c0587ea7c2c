// Ops that pick elements by index. An index may count from the end; one out of range is an error.
#pragma once

#include "graph/op.h"

namespace nnferry {

/// Operands: a table, and indices along its `axis`. The first `batch_dims` axes of the two are shared.
struct Gather {
  int axis = 0, batch_dims = 0;

  static std::string name() { return "Gather"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Operands: a table, and indices whose last axis holds positions along the first axes of the table.
struct GatherNd {
  static std::string name() { return "GatherNd"; }
  static Type infer(const Operands& in);
  static void evaluate(Inputs in, const Tensor& out);
  bool operator==(const GatherNd&) const = default;
};

}  // namespace nnferry
