// Decompositions of the rarer elementwise functions. Those of real numbers keep their precision near zero.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Tan, Erf, Erfc, Expm1, Log1p, and the inverse and hyperbolic functions, in terms of Sin, Cos, Tanh, Exp, Log and
/// Atan2. Erf and Erfc are polynomials good for float32, and are left alone in float64.
ValueId expand_function(Rewriter& r, const Node& node);
/// Atan2 in terms of Atan.
ValueId expand_atan2(Rewriter& r, const Node& node);
/// A shift as a product with, or a division by, a power of two in int64.
ValueId expand_shift(Rewriter& r, const Node& node);
/// BitAnd and BitOr of up to 32 bits, in terms of BitXor and ShiftRight.
ValueId expand_bit_logic(Rewriter& r, const Node& node);

}  // namespace nnferry
