// Operators on the bits of elements.
#pragma once

#include "ops/builder.h"

namespace nnferry {

/// The same bytes as elements of another type. Narrower ones get a new last axis, and wider ones use one up.
struct Bitcast {
  DataType dtype;

  static std::string name() { return "Bitcast"; }
  Type infer(const Operands& in) const;
  static void evaluate(Inputs in, const Tensor& out);
};

ValueId with_bits_flipped(Builder& b, ValueId x);
/// A shift that stops one bit short of the width of the type, as in TensorFlow and TFLite.
ValueId shift_within_width(Builder& b, Binary::Kind kind, ValueId x, ValueId bits);

}  // namespace nnferry
