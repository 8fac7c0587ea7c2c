// Ops about shapes, and views that give the same bytes another type.
#pragma once

#include "graph/op.h"

namespace nnferry {

struct ShapeOf {
  DataType dtype = DataType::Int32;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "Shape"; }
  Type infer(const Operands& in) const;
  static void evaluate(Inputs in, const Tensor& out);
};

/// Operands: the tensor, and its new shape, in which one -1 stands for whatever is left.
struct Reshape {
  static constexpr bool kIsView = true;
  static std::string name() { return "Reshape"; }
  static Type infer(const Operands& in);
};

/// The same stored elements, read with another scale and zero point or with none.
struct Reinterpret {
  Encoding as;

  static constexpr bool kIsView = true;
  static std::string name() { return "Reinterpret"; }
  Type infer(const Operands& in) const;
};

/// Operands: start, limit and step, all scalars.
struct Range {
  static std::string name() { return "Range"; }
  static Type infer(const Operands& in);
  static void evaluate(Inputs in, const Tensor& out);
  bool operator==(const Range&) const = default;
};

}  // namespace nnferry
