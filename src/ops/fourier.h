// Complex numbers and their Fourier transforms. Other ops only move complex elements.
#pragma once

#include "ops/builder.h"

namespace nnferry {

bool is_complex(DataType dtype);

/// Operands: the real and the imaginary parts, of one shape.
struct MakeComplex {
  static std::string name() { return "Complex"; }
  static Type infer(const Operands& in);
  static void evaluate(Inputs in, const Tensor& out);
  bool operator==(const MakeComplex&) const = default;
};

struct ComplexPart {
  enum Kind { Real, Imaginary, Magnitude };
  Kind kind;

  std::string name() const { return kind == Real ? "Real" : kind == Imaginary ? "Imag" : "ComplexAbs"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// The discrete transform along the last axis. The inverse divides by the length.
struct Fourier {
  int64_t length;
  bool inverse = false;
  /// The signal is real, and its spectrum has only the first length / 2 + 1 bins.
  bool real = false;

  int64_t bins() const { return real ? length / 2 + 1 : length; }
  int64_t input_size() const { return inverse ? bins() : length; }
  int64_t output_size() const { return inverse ? length : bins(); }

  std::string name() const { return message("{}{}FFT", inverse ? "I" : "", real ? "R" : ""); }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// A real value is its own real part, and has zeros for the other.
ValueId real_part(Builder& b, ValueId x);
ValueId imaginary_part(Builder& b, ValueId x);
/// The parts may broadcast.
ValueId make_complex(Builder& b, ValueId real, ValueId imaginary);
/// Between complex elements and a last axis of size 2.
ValueId to_pairs(Builder& b, ValueId x);
ValueId from_pairs(Builder& b, ValueId pairs);
/// Add, Sub, Mul or Div.
ValueId complex_arithmetic(Builder& b, Binary::Kind kind, ValueId left, ValueId right);
/// Along any axis, which is first cut, or padded with zeros, to the size that the transform takes.
ValueId transform(Builder& b, const Fourier& op, ValueId x, int axis);
/// Over the last axes, one per length. If `real`, the very last is the real one.
ValueId transform_last_axes(Builder& b, ValueId x, const Shape& lengths, bool inverse, bool real);
/// Overlapping windows of the last axis, along a new one before it.
ValueId frames(Builder& b, ValueId x, int64_t size, int64_t step);

}  // namespace nnferry
