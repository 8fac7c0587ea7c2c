// Operators as their files have them.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "graph/op.h"

namespace nnferry {

/// An attribute of a kind that nothing here reads. It is refused if an operator that must run depends on it.
struct Opaque {
  std::string what;
};

/// A shape, or none where the rank is unknown.
struct ShapeAttribute {
  std::optional<Shape> shape;
};

using Ints = std::vector<int64_t>;
using Attribute =
    std::variant<bool, int64_t, float, std::string, DataType, Ints, std::vector<DataType>, ShapeAttribute, Tensor,
                 Opaque, std::vector<float>, std::vector<std::string>, std::vector<ShapeAttribute>, Subgraph>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// The op of a node that has not been translated into core ops, or has been translated out of them for writing.
struct Foreign {
  std::string operator_name;
  Attributes attributes;
  int version = 1;
  /// Why the node cannot be run whatever its attributes, such as an operand that the codec cannot read. Else empty.
  std::string obstacle = {};

  std::string name() const { return operator_name; }
  [[noreturn]] Type infer(const Operands& /*in*/) const { refuse("{} cannot be computed", operator_name); }
};

}  // namespace nnferry
