// Ops that pick or place elements by index. One out of range is an error, and so is a negative one unless the op says
// `from_end`: writers for runtimes that have no such indices need to know.
#pragma once

#include "graph/op.h"

namespace nnferry {

/// Operands: a table, and indices along its `axis`. The first `batch_dims` axes of the two are shared.
struct Gather {
  int axis = 0, batch_dims = 0;
  bool from_end = false;

  static std::string name() { return "Gather"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Operands: a table, and indices whose last axis holds positions along the first axes of the table.
struct GatherNd {
  bool from_end = false;

  static std::string name() { return "GatherNd"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
  bool operator==(const GatherNd&) const = default;
};

/// Operands: a table, indices as for GatherNd, and updates shaped like what that would pick. The result is the table
/// with each update combined into its place, one after the other.
struct ScatterNd {
  enum Kind { Replace, Sum, Product, Max, Min };
  Kind kind = Replace;
  bool from_end = false;

  static std::string name() { return "ScatterNd"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry
