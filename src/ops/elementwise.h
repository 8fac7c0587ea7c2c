// Ops that compute each element from the elements at the same place, with NumPy's broadcasting.
#pragma once

#include <limits>

#include "graph/op.h"

namespace nnferry {

struct Unary {
  enum Kind {
    Abs,
    Neg,
    Sign,
    Floor,
    Ceil,
    Round,
    Not,
    // These need real numbers.
    Sqrt,
    Rsqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Tanh,
    Sigmoid,
    Silu,
    HardSwish,
    Elu,
    Softplus,
    Gelu,
    GeluTanh,
  };
  Kind kind;

  std::string name() const;
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
  bool operator==(const Unary&) const = default;
};

/// ReLU and its bounded relatives. A NaN stays one.
struct Clamp {
  static constexpr float kNoBound = std::numeric_limits<float>::infinity();
  float low = -kNoBound, high = kNoBound;

  static constexpr Clamp relu() { return {0, kNoBound}; }
  static constexpr Clamp relu6() { return {0, 6}; }

  static std::string name() { return "Clamp"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
  bool operator==(const Clamp&) const = default;
};

struct Binary {
  /// On integers Div truncates. PRelu is `a < 0 ? a * b : a`.
  enum Kind {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    FloorMod,
    Pow,
    Max,
    Min,
    SquaredDifference,
    PRelu,
    Atan2,
    // These need integers. A shift is by 0 to 63 bits, and to the right it keeps the sign.
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    // These give bool.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
  };
  Kind kind;

  bool commutes() const;
  std::string name() const;
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
  bool operator==(const Binary&) const = default;
};

/// Operands: condition, value where true, value where false.
struct Select {
  static std::string name() { return "Select"; }
  static Type infer(const Operands& in);
  static void evaluate(Inputs in, const Tensor& out);
  bool operator==(const Select&) const = default;
};

/// The same real numbers in another encoding: a cast, a quantisation, a dequantisation or a requantisation.
struct Cast {
  Encoding to;

  static std::string name() { return "Cast"; }
  Type infer(const Operands& in) const;
  static void evaluate(Inputs in, const Tensor& out);
};

inline bool is_elementwise(const Op& op) { return op.is<Unary, Clamp, Binary, Select, Cast>(); }

/// Strides with which an operand of shape `from` is read along the axes of `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);

}  // namespace nnferry
