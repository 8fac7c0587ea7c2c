#pragma once

#include <optional>
#include <string>

#include "graph/type.h"

namespace nnferry {

/// An edge of the graph: an input, a constant or the result of a node.
struct Value {
  std::string name;
  Type type;
  Tensor constant;
  /// The elements of a small integer tensor of which only some are known, such as a shape with an open batch.
  std::optional<Dims> tracked;

  static Value of(Tensor tensor) { return {"", Type::of(tensor), std::move(tensor), {}}; }

  /// What is known of the elements of an operand that lists sizes or positions.
  Dims entries() const;
  /// The real number that every element of a constant has, if they all have the same.
  std::optional<double> uniform_value() const;
};

}  // namespace nnferry
