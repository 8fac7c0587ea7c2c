// Activations, arithmetic, comparisons and reductions.
#include "formats/tensorflow/operators.h"

namespace nnferry::tensorflow {
namespace {

using enum Unary::Kind;
using enum Binary::Kind;

/// An operator that is one core op on the same operands.
Reader as(const Op& op) {
  return [op](Import& n) { return ValueIds{n.b.add(op, n.inputs())}; };
}
Reader as(Unary::Kind kind) { return as(Unary{kind}); }
Reader as(Binary::Kind kind) { return as(Binary{kind}); }

ValueId with_number(Builder& b, Binary::Kind kind, ValueId x, double number) {
  return b.binary(kind, x, b.scalar_like(x, number));
}

ValueId read_leaky_relu(Import& n) { return with_number(n.b, PRelu, n[0], n.get<float>("alpha")); }

ValueId read_selu(Import& n) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return with_number(n.b, Mul, with_number(n.b, PRelu, n.b.unary(Elu, n[0]), kAlpha), kScale);
}

ValueId read_softsign(Import& n) { return n.b.binary(Div, n[0], with_number(n.b, Add, n.b.unary(Abs, n[0]), 1)); }
ValueId read_square(Import& n) { return n.b.binary(Mul, n[0], n[0]); }
ValueId read_reciprocal(Import& n) { return n.b.binary(Div, n.b.scalar_like(n[0], 1), n[0]); }
ValueId read_is_nan(Import& n) { return n.b.binary(NotEqual, n[0], n[0]); }
ValueId read_clip(Import& n) { return n.b.binary(Max, n.b.binary(Min, n[0], n[2]), n[1]); }

Reader compare_size_with_infinity(Binary::Kind kind) {
  return [=](Import& n) { return ValueIds{with_number(n.b, kind, n.b.unary(Abs, n[0]), Clamp::kNoBound)}; };
}

/// Zero wherever the second operand is.
Reader guarded(Binary::Kind kind) {
  return [=](Import& n) {
    const ValueId is_zero = with_number(n.b, Equal, n[1], 0);
    return ValueIds{n.b.add(Select{}, {is_zero, n.b.scalar_like(n[0], 0), n.b.binary(kind, n[0], n[1])})};
  };
}

ValueId read_truncate_div(Import& n) {
  const ValueId quotient = n.b.binary(Div, n[0], n[1]);
  if (!is_float(n.b.type(quotient).dtype)) return quotient;
  return n.b.binary(Mul, n.b.unary(Floor, n.b.unary(Abs, quotient)), n.b.unary(Sign, quotient));
}

/// The remainder that has the sign of the dividend.
ValueId read_truncate_mod(Import& n) {
  Builder& b = n.b;
  if (!is_float(b.type(n[0]).dtype)) return b.binary(Sub, n[0], b.binary(Mul, b.binary(Div, n[0], n[1]), n[1]));
  return b.binary(Mul, b.binary(FloorMod, b.unary(Abs, n[0]), b.unary(Abs, n[1])), b.unary(Sign, n[0]));
}

Reader equality(Binary::Kind kind) {
  return [=](Import& n) {
    n.ignore("incompatible_shape_error");  // shapes that do not broadcast are an error here either way
    return ValueIds{n.b.binary(kind, n[0], n[1])};
  };
}

ValueId read_add_n(Import& n) {
  ValueId sum = n[0];
  for (size_t i = 1; i < n.inputs().size(); ++i) sum = n.b.binary(Add, sum, n[i]);
  return sum;
}

ValueId read_select(Import& n) { return n.b.add(Select{}, {row_condition(n.b, n[0], n[1]), n[1], n[2]}); }

ValueId read_cast(Import& n) {
  const DataType from = n.get<DataType>("SrcT"), to = n.get<DataType>("DstT");
  if (n.get<bool>("Truncate") && is_float(from) && is_float(to) && from != to &&
      element_size(to) <= element_size(from)) {
    refuse("truncating floats instead of rounding them is not supported");
  }
  return cast(n.b, n[0], {to});
}

Reader reduce(Reduce::Kind kind) {
  return
      [=](Import& n) { return ValueIds{n.b.add(reduction(n.b, kind, n[0], n[1], n.get<bool>("keep_dims")), {n[0]})}; };
}

Reader search(bool greatest) {
  return [=](Import& n) {
    const int axis = normalized_axis(constant_int(n.b, n[1]), n.b.type(n[0]).rank());
    return ValueIds{n.b.add(ArgReduce{greatest, axis, n.get<DataType>("output_type")}, {n[0]})};
  };
}

}  // namespace

Rows math_rows() {
  const std::string activation = "features: T -> activations: T", unary = "x: T -> y: T", test = "x: T -> y: bool";
  const std::string binary = "x: T, y: T -> z: T", comparison = "x: T, y: T -> z: bool";
  const std::string equal = comparison + "; incompatible_shape_error: bool = true";
  const std::string logic = "x: bool, y: bool -> z: bool", select = "condition: bool, t: T, e: T -> output: T";
  const std::string along_axes = "; keep_dims: bool = false; Tidx: type = int32";
  const std::string numbers = "input: T, reduction_indices: Tidx -> output: T" + along_axes;
  const std::string truths = "input: bool, reduction_indices: Tidx -> output: bool" + along_axes;
  const std::string position =
      "input: T, dimension: Tidx -> output: output_type; Tidx: type = int32; output_type: type = int64";
  return {
      {"Relu", activation, as(Clamp::relu())},
      {"Relu6", activation, as(Clamp::relu6())},
      {"LeakyRelu", activation + "; alpha: float = 0.2; T: type = float32", read_leaky_relu},
      {"Elu", activation, as(Elu)},
      {"Selu", activation, read_selu},
      {"Softplus", activation, as(Softplus)},
      {"Softsign", activation, read_softsign},
      {"Softmax", "logits: T -> softmax: T", as(Softmax{})},
      {"LogSoftmax", "logits: T -> logsoftmax: T", as(Softmax{.log = true})},

      {"Abs", unary, as(Abs)},
      {"Neg", unary, as(Neg)},
      {"Sign", unary, as(Sign)},
      {"Floor", unary, as(Floor)},
      {"Ceil", unary, as(Ceil)},
      {"Round", unary, as(Round)},
      {"Rint", unary, as(Round)},
      {"Square", unary, read_square},
      {"Reciprocal", unary, read_reciprocal},
      {"Inv", unary, read_reciprocal},
      {"Sqrt", unary, as(Sqrt)},
      {"Rsqrt", unary, as(Rsqrt)},
      {"Exp", unary, as(Exp)},
      {"Expm1", unary, as(Expm1)},
      {"Log", unary, as(Log)},
      {"Log1p", unary, as(Log1p)},
      {"Sin", unary, as(Sin)},
      {"Cos", unary, as(Cos)},
      {"Tan", unary, as(Tan)},
      {"Tanh", unary, as(Tanh)},
      {"Sigmoid", unary, as(Sigmoid)},
      {"Erf", unary, as(Erf)},
      {"Erfc", unary, as(Erfc)},
      {"IsNan", test, read_is_nan},
      {"IsInf", test, compare_size_with_infinity(Equal)},
      {"IsFinite", test, compare_size_with_infinity(Less)},
      {"Cast", "x: SrcT -> y: DstT; Truncate: bool = false", read_cast},

      {"Add", binary, as(Add)},
      {"AddV2", binary, as(Add)},
      {"AddN", "inputs: N * T -> sum: T", read_add_n},
      {"Sub", binary, as(Sub)},
      {"Mul", binary, as(Mul)},
      {"MulNoNan", binary, guarded(Mul)},
      {"Div", binary, as(Div)},
      {"RealDiv", binary, as(Div)},
      {"DivNoNan", binary, guarded(Div)},
      {"FloorDiv", binary, as(FloorDiv)},
      {"FloorMod", binary, as(FloorMod)},
      {"TruncateDiv", binary, read_truncate_div},
      {"TruncateMod", binary, read_truncate_mod},
      {"Mod", binary, read_truncate_mod},
      {"Pow", binary, as(Pow)},
      {"Maximum", binary, as(Max)},
      {"Minimum", binary, as(Min)},
      {"SquaredDifference", binary, as(SquaredDifference)},
      {"ClipByValue", "t: T, clip_value_min: T, clip_value_max: T -> output: T", read_clip},

      {"Equal", equal, equality(Equal)},
      {"NotEqual", equal, equality(NotEqual)},
      {"Less", comparison, as(Less)},
      {"LessEqual", comparison, as(LessEqual)},
      {"Greater", comparison, as(Greater)},
      {"GreaterEqual", comparison, as(GreaterEqual)},
      {"LogicalAnd", logic, as(And)},
      {"LogicalOr", logic, as(Or)},
      {"LogicalNot", "x: bool -> y: bool", as(Not)},
      {"Select", select, read_select},
      {"SelectV2", select, as(Select{})},

      {"Sum", numbers, reduce(Reduce::Sum)},
      {"Mean", numbers, reduce(Reduce::Mean)},
      {"Prod", numbers, reduce(Reduce::Product)},
      {"Max", numbers, reduce(Reduce::Max)},
      {"Min", numbers, reduce(Reduce::Min)},
      {"All", truths, reduce(Reduce::All)},
      {"Any", truths, reduce(Reduce::Any)},
      {"ArgMax", position, search(true)},
      {"ArgMin", position, search(false)},
  };
}

}  // namespace nnferry::tensorflow
