// Arithmetic, logic, activations, casts and reductions.
#include "formats/ascend/messages.h"
#include "formats/ascend/table.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"

namespace nnferry::ascend {
namespace {

using enum Binary::Kind;

Row unary(const char* name, const Op& op) {
  return {name, [op](Import& n) { return n.b.add(op, {required(n, 0)}); }, op};
}

Row unary(const char* name, Unary::Kind kind) { return unary(name, Unary{kind}); }

Row binary(const char* name, Binary::Kind kind) {
  return {name, [kind](Import& n) { return n.b.binary(kind, required(n, 0), required(n, 1)); }, Binary{kind}};
}

/// Caffe's form of the function: of scale * x + shift, to a base of which -1 stands for e.
Row with_base(const char* name, Unary::Kind kind) {
  const auto read = [kind](Import& n) {
    expect(n, "base", -1);
    const ValueId scaled = with_number(n.b, Mul, required(n, 0), real(n, "scale", 1));
    return n.b.unary(kind, with_number(n.b, Add, scaled, real(n, "shift", 0)));
  };
  return {name, read, Unary{kind}};
}

Translation by_value(Binary::Kind kind) {
  return [kind](Import& n) { return with_number(n.b, kind, required(n, 0), real(n, "value", kind == Mul ? 1 : 0)); };
}

ValueId read_square(Import& n) {
  const ValueId x = required(n, 0);
  return n.b.binary(Mul, x, x);
}

ValueId read_reciprocal(Import& n) {
  const ValueId x = required(n, 0);
  return n.b.binary(Div, n.b.scalar_like(x, 1), x);
}

Translation dividing(bool floats) {
  return [floats](Import& n) {
    if (is_float(n.b.type(n[0]).dtype) != floats) refuse("it is not supported for {}", n.b.type(n[0]).dtype);
    return n.b.binary(Div, required(n, 0), required(n, 1));
  };
}

ValueId fold(Builder& b, Binary::Kind kind, const ValueIds& terms) {
  ValueId result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) result = b.binary(kind, result, terms[i]);
  return result;
}

ValueId read_add_n(Import& n) {
  n.ignore("N");
  return fold(n.b, Add, operands(n));
}

ValueId read_eltwise(Import& n) {
  n.ignore("N");
  ValueIds terms = operands(n);
  const int64_t mode = integer(n, "mode", 1);
  if (mode < 0 || mode > 2) refuse("its mode {} is not supported", mode);
  if (n.has("coeff") && std::holds_alternative<std::vector<float>>(n.op().attributes.at("coeff"))) {
    const auto& values = n.get<std::vector<float>>("coeff");
    require(mode == 1 && values.size() == terms.size(), "its coefficients do not fit its inputs");
    for (size_t i = 0; i < terms.size(); ++i) terms[i] = with_number(n.b, Mul, terms[i], values[i]);
  } else {
    expect(n, "coeff", 1);
  }
  return fold(n.b, mode == 0 ? Mul : mode == 1 ? Add : Max, terms);
}

ValueId read_clip(Import& n) {
  return n.b.binary(Min, n.b.binary(Max, required(n, 0), required(n, 1)), required(n, 2));
}

ValueId read_leaky_relu(Import& n) {
  const float slope = real(n, "negative_slope", 0);
  return slope == 0 ? n.b.add(Clamp::relu(), {required(n, 0)}) : with_number(n.b, PRelu, required(n, 0), slope);
}

/// A vector of slopes lies along the channels.
ValueId read_prelu(Import& n) {
  const ValueId x = required(n, 0), slopes = required(n, 1);
  if (n.b.type(slopes).rank() != 1 || n.b.type(x).rank() < 2) return n.b.binary(PRelu, x, slopes);
  const bool channels_last = n.b.type(x).rank() == 4 && text(n, order_key(0)) == "NHWC";
  return n.b.binary(PRelu, x, along_axis(n.b, slopes, x, channels_last ? -1 : 1));
}

ValueId read_elu(Import& n) {
  for (const char* factor : {"scale", "input_scale"}) expect(n, factor, 1);
  return elu(n.b, required(n, 0), real(n, "alpha", 1));
}

ValueId read_hard_sigmoid(Import& n) {
  return hard_sigmoid(n.b, required(n, 0), real(n, "alpha", 1.0F / 6), real(n, "beta", 0.5F));
}

ValueId read_swish(Import& n) {
  expect(n, "scale", 1);
  return n.b.unary(Unary::Silu, required(n, 0));
}

ValueId read_cast(Import& n) {
  expect(n, "truncate", 0);
  n.ignore("DstT");  // TensorFlow's name for the same
  return cast_to(n, n.get<int64_t>("dst_type"));
}

ValueId read_select(Import& n) {
  const ValueId condition = n.op().name() == "Select" ? row_condition(n.b, n[0], n[1]) : n[0];
  return n.b.add(Select{}, {condition, required(n, 1), required(n, 2)});
}

Translation reducing(Reduce::Kind kind) {
  return [kind](Import& n) {
    const ValueId x = required(n, 0);
    const Ints axes = list_operand(n, 1, "axes");
    n.ignore("noop_with_empty_axes");
    if (axes.empty()) refuse("versions of it disagree on an empty list of axes");
    return n.b.add(Reduce{kind, normalized_axes(axes, n.b.type(x).rank()), flag(n, "keep_dims")}, {x});
  };
}

Translation arg_reducing(bool greatest) {
  return [greatest](Import& n) {
    const ValueId x = required(n, 0);
    const Ints axis = list_operand(n, 1, "dimension");
    const DataType dtype = n.has("dtype") ? from_attribute(n.get<int64_t>("dtype")) : n.declared().dtype;
    require(axis.size() == 1, "it takes one axis, not {}", axis.size());
    return n.b.add(ArgReduce{greatest, normalized_axis(axis[0], n.b.type(x).rank()), dtype}, {x});
  };
}

Translation cumulating(Cumulate::Kind kind) {
  return [kind](Import& n) {
    const int axis = normalized_axis(constant_int(n.b, n[1]), n.b.type(n[0]).rank());
    return n.b.add(Cumulate{kind, axis, flag(n, "exclusive"), flag(n, "reverse")}, {required(n, 0)});
  };
}

Translation softmax_reader(bool log) {
  return [log](Import& n) {
    expect(n, "half_to_float", 0);
    const Ints axes = integers(n, "axes", {-1});
    if (axes.size() != 1) refuse("it is supported along one axis only");
    return softmax_along(n.b, required(n, 0), axes[0], log);
  };
}

}  // namespace

Rows elementwise_rows() {
  Rows rows{
      unary("Abs", Unary::Abs),
      unary("Neg", Unary::Neg),
      unary("Sign", Unary::Sign),
      unary("Floor", Unary::Floor),
      unary("Ceil", Unary::Ceil),
      unary("Round", Unary::Round),
      unary("LogicalNot", Unary::Not),
      unary("Sqrt", Unary::Sqrt),
      unary("Rsqrt", Unary::Rsqrt),
      with_base("Exp", Unary::Exp),
      unary("Expm1", Unary::Expm1),
      with_base("Log", Unary::Log),
      unary("Log1p", Unary::Log1p),
      unary("Sin", Unary::Sin),
      unary("Cos", Unary::Cos),
      unary("Tan", Unary::Tan),
      unary("Asin", Unary::Asin),
      unary("Acos", Unary::Acos),
      unary("Atan", Unary::Atan),
      unary("Sinh", Unary::Sinh),
      unary("Cosh", Unary::Cosh),
      unary("Asinh", Unary::Asinh),
      unary("Acosh", Unary::Acosh),
      unary("Atanh", Unary::Atanh),
      unary("Erf", Unary::Erf),
      unary("Erfc", Unary::Erfc),
      {"Square", read_square},
      {"Reciprocal", read_reciprocal},

      unary("Relu", Clamp::relu()),
      unary("Relu6", Clamp::relu6()),
      unary("Tanh", Unary::Tanh),
      unary("Sigmoid", Unary::Sigmoid),
      unary("HardSwish", Unary::HardSwish),
      unary("Softplus", Unary::Softplus),
      {"Elu", read_elu, Unary{Unary::Elu}},
      {"Swish", read_swish, Unary{Unary::Silu}},
      {"HardSigmoid", read_hard_sigmoid},
      {"LeakyRelu", read_leaky_relu},
      {"PRelu", read_prelu},
      {"ClipByValue", read_clip},

      binary("Add", Add),
      binary("Sub", Sub),
      binary("Mul", Mul),
      {"RealDiv", dividing(true)},
      {"TruncateDiv", dividing(false)},
      binary("FloorDiv", FloorDiv),
      binary("FloorMod", FloorMod),
      binary("Pow", Pow),
      binary("Maximum", Max),
      binary("Minimum", Min),
      binary("SquaredDifference", SquaredDifference),
      binary("Atan2", Atan2),
      binary("BitwiseAnd", BitAnd),
      binary("BitwiseOr", BitOr),
      binary("BitwiseXor", BitXor),
      binary("Equal", Equal),
      binary("NotEqual", NotEqual),
      binary("Less", Less),
      binary("LessEqual", LessEqual),
      binary("Greater", Greater),
      binary("GreaterEqual", GreaterEqual),
      binary("LogicalAnd", And),
      binary("LogicalOr", Or),
      {"AddV2", binary("Add", Add).read},
      {"Div", dividing(true)},
      {"Adds", by_value(Add)},
      {"Muls", by_value(Mul)},
      {"AddN", read_add_n},
      {"Eltwise", read_eltwise},
      {"Select", read_select},
      {"SelectV2", read_select, Select{}},
      {"Cast", read_cast},

      {"ArgMaxV2", arg_reducing(true)},
      {"ArgMaxD", arg_reducing(true)},
      {"ArgMin", arg_reducing(false)},
      {"ArgMinD", arg_reducing(false)},
      {"Cumsum", cumulating(Cumulate::Sum)},
      {"Cumprod", cumulating(Cumulate::Product)},
      {"SoftmaxV2", softmax_reader(false)},
      {"LogSoftmaxV2", softmax_reader(true)},
  };
  for (const auto& [name, kind] : reductions()) {
    rows.emplace_back(name, reducing(kind));
    rows.emplace_back(name + "D", reducing(kind));
  }
  return rows;
}

ValueId cast_to(Import& n, int64_t type_number) {
  const DataType dtype = from_attribute(type_number);
  if (dtype == DataType::Unknown) refuse("the type {} is not supported", type_number);
  return cast(n.b, required(n, 0), {dtype == DataType::Float16 && n.has(kNarrowed) ? DataType::Float32 : dtype});
}

const std::map<std::string, Reduce::Kind>& reductions() {
  static const std::map<std::string, Reduce::Kind> kinds{{"ReduceSum", Reduce::Sum},      {"ReduceMean", Reduce::Mean},
                                                         {"ReduceProd", Reduce::Product}, {"ReduceMax", Reduce::Max},
                                                         {"ReduceMin", Reduce::Min},      {"ReduceAll", Reduce::All},
                                                         {"ReduceAny", Reduce::Any}};
  return kinds;
}

}  // namespace nnferry::ascend
