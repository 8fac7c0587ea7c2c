#include "passes/functions.h"

#include <numbers>

#include "ops/gather.h"
#include "ops/idioms.h"

namespace nnferry {
namespace {

using enum Unary::Kind;
using enum Binary::Kind;

/// A value on which arithmetic adds nodes, so that a formula reads as one.
class Term {
 public:
  Term(Builder& b, ValueId id) : b_(&b), id_(id) {}

  ValueId id() const { return id_; }
  Term number(double value) const { return {*b_, b_->scalar_like(id_, value)}; }
  Term of(Unary::Kind kind) const { return {*b_, b_->unary(kind, id_)}; }
  Term with(Binary::Kind kind, Term other) const { return {*b_, b_->binary(kind, id_, other.id_)}; }
  Term with(Binary::Kind kind, double other) const { return with(kind, number(other)); }
  Term picks(Term if_true, Term if_false) const { return {*b_, b_->add(Select{}, {id_, if_true.id_, if_false.id_})}; }

  Term operator+(auto other) const { return with(Add, other); }
  Term operator-(auto other) const { return with(Sub, other); }
  Term operator*(auto other) const { return with(Mul, other); }
  Term operator/(auto other) const { return with(Div, other); }
  Term operator<(auto other) const { return with(Less, other); }

 private:
  Builder* b_;
  ValueId id_;
};

/// The coefficients begin with that of the highest power.
Term polynomial(Term x, std::initializer_list<double> coefficients) {
  Term sum = x.number(*coefficients.begin());
  for (const double coefficient : std::span(coefficients).subspan(1)) sum = sum * x + coefficient;
  return sum;
}

/// A least-squares fit of atanh(erf(x)) up to 4, where erf is 1 in float32. Its relative error is 1e-7.
Term erf(Term x) {
  const Term bound = x.number(4), near = (bound < x.of(Abs)).picks(x.of(Sign) * bound, x);
  const Term odd = near * polynomial(near * near, {1.44334238e-07, -5.70730914e-06, 8.78430567e-05, -0.0006202329,
                                                   -0.00019144281, 0.10276895, 1.12837928});
  return odd.of(Tanh);
}

/// A least-squares fit of what remains of its logarithm beside the decay. Its relative error is 1e-6.
Term erfc(Term x) {
  const Term t = x.number(1) / (x.of(Abs) * 0.5 + 1);
  const Term rest = polynomial(t, {0.0641360107, -0.488146328, 1.34376994, -1.63992145, 0.76004607, -0.199172883,
                                   0.430408886, 0.994134399, -1.26525529});
  const Term tail = t * (rest - x * x).of(Exp);
  return (x < 0).picks(x.number(2) - tail, tail);
}

/// Near zero, the series of 2 atanh(x / (x + 2)). XNNPACK would cancel a correction by the rounding error of x + 1.
Term log1p(Term x) {
  const Term s = x / (x + 2);
  const Term series = s * polynomial(s * s, {2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2});
  return (x.of(Abs) < 0.125).picks(series, (x + 1).of(Log));
}

/// From the root of e^|x|, which overflows no sooner than the result.
Term cosh(Term x) {
  const Term root = (x.of(Abs) * 0.5).of(Exp);
  return root * (root * 0.5) + x.number(0.5) / (root * root);
}

/// For both inverse functions: `near` where the square of x is safe, and their common limit beyond.
Term or_log_of_double(Term x, Term near) { return (x < 1e9).picks(near, x.of(Log) + std::numbers::ln2); }

Term asinh(Term x) {
  const Term size = x.of(Abs), square = x * x;
  return x.of(Sign) * or_log_of_double(size, (size + square / ((square + 1).of(Sqrt) + 1)).of(Log1p));
}

Term acosh(Term x) { return or_log_of_double(x, (x - 1 + (x - 1).of(Sqrt) * (x + 1).of(Sqrt)).of(Log1p)); }

Term other_leg(Term x) { return ((x.number(1) - x) * (x + 1)).of(Sqrt); }

std::optional<Binary::Kind> binary_kind(const Node& node) {
  return node.op.is<Binary>() ? std::optional(node.op.as<Binary>()->kind) : std::nullopt;
}

}  // namespace

ValueId expand_function(Rewriter& r, const Node& node) {
  const DataType dtype = r.type(node.output()).dtype;
  if (!node.op.is<Unary>() || !is_float(dtype)) return kNone;
  const Term x(r, node.inputs[0]);
  switch (node.op.as<Unary>()->kind) {
    case Expm1: return ((x * 0.5).of(Tanh) * (x.of(Exp) + 1)).id();
    case Log1p: return log1p(x).id();
    case Erf: return dtype == DataType::Float64 ? kNone : erf(x).id();
    case Erfc: return dtype == DataType::Float64 ? kNone : erfc(x).id();
    case Tan: return (x.of(Sin) / x.of(Cos)).id();
    case Asin: return x.with(Atan2, other_leg(x)).id();
    case Acos: return other_leg(x).with(Atan2, x).id();
    case Atan: return x.with(Atan2, 1).id();
    case Sinh: return (x.of(Tanh) * cosh(x)).id();
    case Cosh: return cosh(x).id();
    case Asinh: return asinh(x).id();
    case Acosh: return acosh(x).id();
    case Atanh: return ((x.of(Log1p) - x.of(Neg).of(Log1p)) * 0.5).id();
    default: return kNone;
  }
}

ValueId expand_atan2(Rewriter& r, const Node& node) {
  if (binary_kind(node) != Atan2) return kNone;
  const Term y(r, node.inputs[0]), x(r, node.inputs[1]);
  const auto has_minus = [](Term value) { return value + value.number(1) / value < 0; };  // true of -0 too
  // Two zeros or two infinities have no quotient.
  const Term angle = y.of(Abs).with(Equal, x.of(Abs)).picks(y.of(Sign) * x.of(Sign), y / x).of(Atan);
  const Term half_turn = has_minus(y).picks(y.number(-std::numbers::pi), y.number(std::numbers::pi));
  return has_minus(x).picks(angle + half_turn, angle).id();
}

ValueId expand_shift(Rewriter& r, const Node& node) {
  if (binary_kind(node) != ShiftLeft && binary_kind(node) != ShiftRight) return kNone;
  const Encoding wide{DataType::Int64};
  const Term x(r, cast(r, node.inputs[0], wide));
  const Term bits = Term(r, cast(r, node.inputs[1], wide)).with(Max, 0).with(Min, 63);
  const auto two_to_the = [&](Term exponent) {
    std::vector<int64_t> powers;
    for (int i = 0; i < 64; ++i) powers.push_back(int64_t{1} << i);
    return Term(r, r.add(Gather{}, {r.constant(Tensor::of(powers)), exponent.id()}));
  };
  const Encoding& result = r.type(node.output());
  if (binary_kind(node) == ShiftLeft) return cast(r, (x * two_to_the(bits)).id(), result);
  // The last power is negative, which a product does not mind.
  const Term most = bits.with(Min, 62), quotient = x.with(FloorDiv, two_to_the(most));
  const Term rest = bits - most;
  return cast(r, r[rest.id()].uniform_value() == 0.0 ? quotient.id() : quotient.with(FloorDiv, rest + 1).id(), result);
}

ValueId expand_bit_logic(Rewriter& r, const Node& node) {
  const Encoding& result = r.type(node.output());
  if ((binary_kind(node) != BitAnd && binary_kind(node) != BitOr) || element_size(result.dtype) > 4) return kNone;
  const Term a(r, cast(r, node.inputs[0], {DataType::Int32})), b(r, cast(r, node.inputs[1], {DataType::Int32}));
  const Term differing = a.with(BitXor, b);
  // a + b = (a ^ b) + 2 (a & b). Halves do not overflow, and leave out only the last bit.
  const auto half = [](Term x) { return x.with(ShiftRight, 1); };
  const Term common = half(a) + half(b) - half(differing) + a.with(FloorMod, 2) * b.with(FloorMod, 2);
  return cast(r, (binary_kind(node) == BitAnd ? common : common.with(BitXor, differing)).id(), result);
}

}  // namespace nnferry
