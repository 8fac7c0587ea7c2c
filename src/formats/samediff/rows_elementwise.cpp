// Functions of one element, and arithmetic on two.
#include <algorithm>
#include <limits>
#include <numbers>

#include "formats/samediff/table.h"
#include "ops/formulas.h"

namespace nnferry::samediff {
namespace {

using enum Unary::Kind;
using enum Binary::Kind;
using Formula = ValueId (*)(Builder&, ValueId);

Row same(const char* name, Unary::Kind kind) {
  return {name, [kind](Call& n) { return n.b.unary(kind, n[0]); }, Unary{kind}};
}

Row formula(const char* name, Formula of) {
  return {name, [of](Call& n) { return of(n.b, n[0]); }};
}

/// Operands of two types meet in the one that holds more.
ValueId combined(Builder& b, Binary::Kind kind, ValueId x, ValueId y) {
  const auto reach = [&](ValueId id) {
    const DataType dtype = b.type(id).dtype;
    return std::tuple(is_float(dtype), element_size(dtype), dtype != DataType::Bool);
  };
  const DataType common = b.type(reach(x) < reach(y) ? y : x).dtype;
  return b.binary(kind, cast(b, x, {common}), cast(b, y, {common}));
}

Row same(const char* name, Binary::Kind kind) {
  return {name, [kind](Call& n) { return combined(n.b, kind, n[0], n[1]); }, Binary{kind}};
}

/// Integers it truncates, despite its name.
ValueId read_floor_division(Call& n) {
  const bool has_float = is_float(n.b.type(n[0]).dtype) || is_float(n.b.type(n[1]).dtype);
  return combined(n.b, has_float ? FloorDiv : Div, n[0], n[1]);
}

Row swapped(const char* name, Binary::Kind kind) {
  return {name, [kind](Call& n) { return combined(n.b, kind, n[1], n[0]); }};
}

/// The number that a scalar operator applies. The custom forms of the ReLUs have it among their arguments.
ValueId scalar(Call& n) {
  if (!n.is_legacy()) return n.b.scalar_like(n[0], n.real(0));
  const ValueId given = n.size() > 1 ? n[1] : n.b.constant(n.in.get<Tensor>(kScalar));
  return cast(n.b, reshape(n.b, given, {}), n.b.type(n[0]));
}

Row by_scalar(const char* name, Binary::Kind kind) {
  return {name, [kind](Call& n) { return n.b.binary(kind, n[0], scalar(n)); }};
}

ValueId read_relu(Call& n) {
  const ValueId cutoff = scalar(n);
  const bool is_plain = n.b[cutoff].uniform_value() == 0.0 && is_float(n.b.type(cutoff).dtype);
  return is_plain ? n.b.add(Clamp::relu(), {n[0]}) : n.b.binary(Max, n[0], cutoff);
}

ValueId read_clip(Call& n) {
  const auto bound = [&](size_t i) {
    return n.reals.empty() ? cast(n.b, n[1 + i], n.b.type(n[0])) : n.b.scalar_like(n[0], n.real(i));
  };
  return n.b.binary(Min, n.b.binary(Max, n[0], bound(0)), bound(1));
}

/// Halves go away from zero.
ValueId round_away(Builder& b, ValueId x) {
  if (!is_float(b.type(x).dtype)) return x;
  const ValueId even = b.unary(Round, x), away = b.binary(Add, x, with_number(b, Mul, b.unary(Sign, x), 0.5));
  return b.add(Select{}, {with_number(b, Equal, b.unary(Abs, b.binary(Sub, x, even)), 0.5), away, even});
}

ValueId cube(Builder& b, ValueId x) { return b.binary(Mul, b.binary(Mul, x, x), x); }
ValueId one_minus(Builder& b, ValueId x) { return b.binary(Sub, b.scalar_like(x, 1), x); }
ValueId gated(Builder& b, ValueId x, Unary::Kind gate, ValueId of) { return b.binary(Mul, x, b.unary(gate, of)); }

/// ND4J cubes the product with 0.044715, where everyone else cubes x alone.
ValueId precise_gelu(Builder& b, ValueId x) {
  const ValueId cubic = b.binary(Add, x, cube(b, with_number(b, Mul, x, 0.044715)));
  const ValueId gate = b.unary(Tanh, with_number(b, Mul, cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
  return b.binary(Mul, with_number(b, Mul, x, 0.5), with_number(b, Add, gate, 1));
}

ValueId size_against_infinity(Builder& b, Binary::Kind kind, ValueId x) {
  return with_number(b, kind, b.unary(Abs, x), std::numeric_limits<double>::infinity());
}

Row logical(const char* name, Binary::Kind kind) {
  return {name, [kind](Call& n) {
            if (n.real(0, 0) != 0) refuse("it takes {} for false", n.real(0));
            return n.b.binary(kind, cast(n.b, n[0], {DataType::Bool}), cast(n.b, n[1], {DataType::Bool}));
          }};
}

ValueId read_where(Call& n) {
  if (n.size() != 3) refuse("it is supported with a condition and two values only");
  const ValueId condition = row_condition(n.b, cast(n.b, n[0], {DataType::Bool}), n[1]);
  return n.b.add(Select{}, {condition, n[1], n[2]});
}

Row merging(const char* name, Binary::Kind kind) {
  return {name, [kind](Call& n) {
            ValueId all = n[0];
            for (size_t i = 1; i < n.size(); ++i) all = combined(n.b, kind, all, n[i]);
            return all;
          }};
}

}  // namespace

Rows elementwise_rows() {
  return {
      same("abs", Abs),
      same("neg", Neg),
      same("sign", Sign),
      same("floor", Floor),
      formula("Floor", [](Builder& b, ValueId x) { return b.unary(Floor, x); }),
      same("ceil", Ceil),
      same("rint", Round),
      same("bool_not", Not),
      same("sqrt", Sqrt),
      same("rsqrt", Rsqrt),
      same("exp", Exp),
      same("expm1", Expm1),
      same("log", Log),
      same("log1p", Log1p),
      same("sin", Sin),
      same("cos", Cos),
      same("tan", Tan),
      same("asin", Asin),
      same("acos", Acos),
      same("atan", Atan),
      same("sinh", Sinh),
      same("cosh", Cosh),
      same("asinh", Asinh),
      same("acosh", Acosh),
      same("atanh", Atanh),
      same("erf", Erf),
      same("erfc", Erfc),
      same("tanh", Tanh),
      same("sigmoid", Sigmoid),
      same("swish", Silu),
      formula("softplus", [](Builder& b, ValueId x) { return b.unary(Softplus, x); }),
      formula("boolean_not", [](Builder& b, ValueId x) { return b.unary(Not, x); }),
      formula("round", round_away),
      formula("square", [](Builder& b, ValueId x) { return b.binary(Mul, x, x); }),
      formula("cube", cube),
      formula("oneminus", one_minus),
      formula("timesoneminus", [](Builder& b, ValueId x) { return b.binary(Mul, x, one_minus(b, x)); }),
      formula("Reciprocal", [](Builder& b, ValueId x) { return b.binary(Div, b.scalar_like(x, 1), x); }),
      formula("isnan", [](Builder& b, ValueId x) { return b.binary(NotEqual, x, x); }),
      formula("isinf", [](Builder& b, ValueId x) { return size_against_infinity(b, Equal, x); }),
      formula("isfinite", [](Builder& b, ValueId x) { return size_against_infinity(b, Less, x); }),
      formula("hardtanh",
              [](Builder& b, ValueId x) {
                return b.add(Clamp{-1, 1}, {x});
              }),
      formula("hard_sigmoid", [](Builder& b, ValueId x) { return hard_sigmoid(b, x, 0.2, 0.5); }),
      formula("rectified_tanh", [](Builder& b, ValueId x) { return b.add(Clamp::relu(), {b.unary(Tanh, x)}); }),
      formula("softsign",
              [](Builder& b, ValueId x) { return b.binary(Div, x, with_number(b, Add, b.unary(Abs, x), 1)); }),
      formula("selu", [](Builder& b,
                         ValueId x) { return with_number(b, Mul, elu(b, x, 1.6732632423543772), 1.0507009873554805); }),
      formula("logsigmoid", [](Builder& b, ValueId x) { return b.unary(Neg, b.unary(Softplus, b.unary(Neg, x))); }),
      formula("gelu", [](Builder& b, ValueId x) { return gated(b, x, Sigmoid, with_number(b, Mul, x, 1.702)); }),
      formula("precise_gelu", precise_gelu),
      formula("mish", [](Builder& b, ValueId x) { return gated(b, x, Tanh, b.unary(Softplus, x)); }),
      {"elu", [](Call& n) { return elu(n.b, n[0], n.real(0, 1)); }},
      {"lrelu", [](Call& n) { return with_number(n.b, PRelu, n[0], n.real(0, 0.01)); }},
      {"relu", read_relu},
      {"relu6", [](Call& n) { return with_number(n.b, Min, read_relu(n), 6); }},
      {"step", [](Call& n) { return cast(n.b, n.b.binary(Greater, n[0], scalar(n)), n.b.type(n[0])); }},
      {"clipbyvalue", read_clip},
      {"cast", [](Call& n) { return n[0]; }},  // to the type of its output

      by_scalar("add_scalar", Add),
      by_scalar("sub_scalar", Sub),
      by_scalar("mul_scalar", Mul),
      by_scalar("div_scalar", Div),
      {"rdiv_scalar", [](Call& n) { return n.b.binary(Div, scalar(n), n[0]); }},
      {"rsub_scalar", [](Call& n) { return n.b.binary(Sub, scalar(n), n[0]); }},
      by_scalar("max_scalar", Max),
      by_scalar("scalar_min", Min),
      by_scalar("pow", Pow),
      by_scalar("leakyrelu", PRelu),
      by_scalar("equals_scalar", Equal),
      by_scalar("notequals_scalar", NotEqual),
      by_scalar("lessthan_scalar", Less),
      by_scalar("lessthanorequal_scalar", LessEqual),
      by_scalar("greaterthan_scalar", Greater),
      by_scalar("greaterthanorequal_scalar", GreaterEqual),

      same("add", Add),
      same("subtract", Sub),
      same("multiply", Mul),
      same("divide", Div),
      {"realdiv", [](Call& n) { return combined(n.b, Div, n[0], n[1]); }},
      swapped("reversesubtract", Sub),
      swapped("reversedivide", Div),
      {"floordiv", read_floor_division, Binary{FloorDiv}},
      same("floormod", FloorMod),
      same("Pow", Pow),
      same("maximum", Max),
      same("minimum", Min),
      same("squaredsubtract", SquaredDifference),
      same("equals", Equal),
      same("not_equals", NotEqual),
      same("less", Less),
      same("less_equal", LessEqual),
      same("greater", Greater),
      same("greater_equal", GreaterEqual),
      same("boolean_and", And),
      same("boolean_or", Or),
      logical("and", And),
      logical("or", Or),
      logical("xor", NotEqual),
      merging("mergeadd", Add),
      merging("mergemax", Max),
      {"select", read_where},
      {"Where", read_where},
  };
}

}  // namespace nnferry::samediff
