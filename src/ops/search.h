// Ops that search the elements of a tensor. What they find decides their results, and mostly the sizes of those too.
#pragma once

#include "graph/op.h"

namespace nnferry {

/// Operands: a tensor, and k as an integer of one element. Results: the k greatest along the last axis, descending,
/// and their positions as int32. Of equal elements the earlier comes first. NaN is the greatest of all.
struct TopK {
  static std::string name() { return "TopK"; }
  static std::vector<Type> infer(const Operands& in);
  static std::vector<Tensor> results(Inputs in);
};

/// The positions of the elements that are not zero, in row-major order, as int64 of [count, rank].
struct NonZero {
  static std::string name() { return "NonZero"; }
  static std::vector<Type> infer(const Operands& in);
  static std::vector<Tensor> results(Inputs in);
};

/// Results: the distinct parts along the first axis, and for each part of the input its position among those, as int32.
/// They are in the order of their first appearance, or ascending. No NaN equals another.
struct Unique {
  bool sorted = false;

  static std::string name() { return "Unique"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
};

}  // namespace nnferry
