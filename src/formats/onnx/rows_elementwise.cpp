// Arithmetic, logic, activations and casts.
#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "ops/formulas.h"
#include "ops/text.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

Row unary(const char* name, const Op& op) {
  return {name, [op](Import& n) { return n.b.add(op, {n[0]}); }, op};
}

Row binary(const char* name, Binary::Kind kind) {
  return {name, [kind](Import& n) { return n.b.binary(kind, n[0], n[1]); }, Binary{kind}};
}

ValueId fold(Import& n, Binary::Kind kind) {
  ValueId result = n[0];
  for (size_t i = 1; i < n.inputs().size(); ++i) result = n.b.binary(kind, result, n[i]);
  return result;
}

ValueId read_pow(Import& n) {
  Builder& b = n.b;
  const Encoding base = b.type(n[0]), exponent = b.type(n[1]);
  if (is_float(base.dtype) && b[n[1]].uniform_value() == 2.0 && b.type(n[1]).rank() <= b.type(n[0]).rank() &&
      b.type(n[1]).count() == 1) {
    return b.binary(Mul, n[0], n[0]);
  }
  const Encoding common = is_integer(base.dtype) && is_float(exponent.dtype) ? Encoding{DataType::Float64} : base;
  return cast(b, b.binary(Pow, cast(b, n[0], common), cast(b, n[1], common)), base);
}

ValueId read_mod(Import& n) {
  return !flag(n, "fmod") ? n.b.binary(FloorMod, n[0], n[1]) : truncated_remainder(n.b, n[0], n[1]);
}

ValueId read_clip(Import& n) {
  ValueId x = n[0];
  for (const auto& [name, input, kind] : {std::tuple{"min", 1, Max}, std::tuple{"max", 2, Min}}) {
    if (opset(n) < 11 && n.has(name)) x = with_number(n.b, kind, x, n.get<float>(name));
    if (n.optional_input(input) != kNone) x = n.b.binary(kind, x, reshape(n.b, n[input], {}));
  }
  return x;
}

/// `x` where it is above `threshold`, else `other`.
ValueId above(Builder& b, ValueId x, double threshold, ValueId other) {
  return b.add(Select{}, {with_number(b, Greater, x, threshold), x, other});
}

ValueId read_selu(Import& n) {
  return with_number(n.b, Mul, elu(n.b, n[0], real(n, "alpha", 1.67326319f)), real(n, "gamma", 1.05070102f));
}

ValueId read_celu(Import& n) {
  const float alpha = real(n, "alpha", 1);
  if (alpha <= 0) refuse("an alpha of {} is not supported", alpha);
  return with_number(n.b, Mul, n.b.unary(Unary::Elu, with_number(n.b, Div, n[0], alpha)), alpha);
}

ValueId read_hard_sigmoid(Import& n) { return hard_sigmoid(n.b, n[0], real(n, "alpha", 0.2f), real(n, "beta", 0.5f)); }

ValueId read_gelu(Import& n) {
  const std::string form = text(n, "approximate", "none");
  require(form == "none" || form == "tanh", "there is no approximation \"{}\"", form);
  return n.b.unary(form == "none" ? Unary::Gelu : Unary::GeluTanh, n[0]);
}

ValueId swish(Import& n, float usual_alpha) {
  return n.b.binary(Mul, n[0], n.b.unary(Unary::Sigmoid, with_number(n.b, Mul, n[0], real(n, "alpha", usual_alpha))));
}

Translation biased(Unary::Kind kind) {
  return
      [kind](Import& n) { return n.b.unary(kind, n.optional_input(1) == kNone ? n[0] : n.b.binary(Add, n[0], n[1])); };
}

ValueId read_mish(Import& n) { return n.b.binary(Mul, n[0], n.b.unary(Unary::Tanh, n.b.unary(Unary::Softplus, n[0]))); }

ValueId read_softsign(Import& n) {
  return n.b.binary(Div, n[0], with_number(n.b, Add, n.b.unary(Unary::Abs, n[0]), 1));
}

ValueId read_shrink(Import& n) {
  Builder& b = n.b;
  const float bias = real(n, "bias", 0), threshold = real(n, "lambd", 0.5f);
  const ValueId x = is_float(b.type(n[0]).dtype) ? n[0] : cast(b, n[0], {DataType::Float64});
  const ValueId upper =
      b.add(Select{}, {with_number(b, Greater, x, threshold), with_number(b, Sub, x, bias), b.scalar_like(x, 0)});
  return cast(b, b.add(Select{}, {with_number(b, Less, x, -threshold), with_number(b, Add, x, bias), upper}),
              b.type(n[0]));
}

ValueId read_is_inf(Import& n) {
  // Nothing equals NaN.
  const auto equals = [&](const char* wanted, float bound) {
    return with_number(n.b, Equal, n[0], integer(n, wanted, 1) != 0 ? bound : std::numeric_limits<float>::quiet_NaN());
  };
  const ValueId positive = equals("detect_positive", Clamp::kNoBound);
  return n.b.binary(Or, positive, equals("detect_negative", -Clamp::kNoBound));
}

ValueId cast_to(Import& n, DataType dtype) {
  n.ignore("saturate");  // both are for 8-bit floats
  n.ignore("round_mode");
  if (dtype == DataType::String && is_integer(n.b.type(n[0]).dtype)) return n.b.add(FormatInteger{}, {n[0]});
  return wrapping_cast(n.b, n[0], dtype);
}

ValueIds read_dropout(Import& n) {
  n.ignore("ratio");
  n.ignore("seed");
  const ValueId training = n.optional_input(2);
  if (training != kNone && (!n.b.is_constant(training) || to_vector<int64_t>(n.b[training].constant) != Ints{0})) {
    refuse("training mode is not supported; export the model for inference");
  }
  if (n.output_count() == 1 || opset(n) < 12) return {n[0]};  // runtimes disagree on the older mask
  return {n[0], cast(n.b, fill_like(n.b, n[0], 1), {DataType::Bool})};
}

}  // namespace

Rows elementwise_rows() {
  return {
      unary("Abs", Unary{Unary::Abs}),
      unary("Acos", Unary{Unary::Acos}),
      unary("Acosh", Unary{Unary::Acosh}),
      unary("Asin", Unary{Unary::Asin}),
      unary("Asinh", Unary{Unary::Asinh}),
      unary("Atan", Unary{Unary::Atan}),
      unary("Atanh", Unary{Unary::Atanh}),
      unary("Ceil", Unary{Unary::Ceil}),
      unary("Cos", Unary{Unary::Cos}),
      unary("Cosh", Unary{Unary::Cosh}),
      unary("Erf", Unary{Unary::Erf}),
      unary("Exp", Unary{Unary::Exp}),
      unary("Floor", Unary{Unary::Floor}),
      unary("HardSwish", Unary{Unary::HardSwish}),
      unary("Log", Unary{Unary::Log}),
      unary("Neg", Unary{Unary::Neg}),
      unary("Not", Unary{Unary::Not}),
      unary("Relu", Clamp::relu()),
      unary("Round", Unary{Unary::Round}),
      unary("Sigmoid", Unary{Unary::Sigmoid}),
      unary("Sign", Unary{Unary::Sign}),
      unary("Sin", Unary{Unary::Sin}),
      unary("Sinh", Unary{Unary::Sinh}),
      unary("Softplus", Unary{Unary::Softplus}),
      unary("Sqrt", Unary{Unary::Sqrt}),
      unary("Tan", Unary{Unary::Tan}),
      unary("Tanh", Unary{Unary::Tanh}),
      binary("Add", Add),
      binary("And", And),
      binary("Div", Div),
      binary("Equal", Equal),
      binary("Greater", Greater),
      binary("GreaterOrEqual", GreaterEqual),
      binary("Less", Less),
      binary("LessOrEqual", LessEqual),
      binary("Mul", Mul),
      binary("Or", Or),
      binary("PRelu", PRelu),
      binary("Sub", Sub),
      {"Cast", [](Import& n) { return cast_to(n, element_type(n.get<int64_t>("to"))); }},
      {"CastLike", [](Import& n) { return cast_to(n, n.b.type(n[1]).dtype); }},
      {"Celu", read_celu},
      {"Clip", read_clip},
      {"Dropout", read_dropout},
      {"Elu", [](Import& n) { return elu(n.b, n[0], real(n, "alpha", 1)); }, Unary{Unary::Elu}},
      {"Expm1", [](Import& n) { return n.b.unary(Unary::Expm1, n[0]); }},
      {"GeGLU", [](Import& n) { return n.b.binary(Mul, read_gelu(n), n[1]); }},
      {"Gelu", read_gelu, Unary{Unary::Gelu}},
      {"HardSigmoid", read_hard_sigmoid},
      {"Identity", [](Import& n) { return n[0]; }},
      {"IsInf", read_is_inf},
      {"IsNaN", [](Import& n) { return n.b.binary(NotEqual, n[0], n[0]); }},
      {"LeakyRelu", [](Import& n) { return with_number(n.b, PRelu, n[0], real(n, "alpha", 0.01f)); }},
      {"Log1p", [](Import& n) { return n.b.unary(Unary::Log1p, n[0]); }},
      {"Max", [](Import& n) { return fold(n, Max); }, Binary{Max}},
      {"Mean", [](Import& n) { return with_number(n.b, Div, fold(n, Add), n.inputs().size()); }},
      {"Min", [](Import& n) { return fold(n, Min); }, Binary{Min}},
      {"Mish", read_mish},
      {"Mod", read_mod, Binary{FloorMod}},
      {"Pow", read_pow, Binary{Pow}},
      {"Reciprocal", [](Import& n) { return n.b.binary(Div, n.b.scalar_like(n[0], 1), n[0]); }},
      {"Selu", read_selu},
      {"Shrink", read_shrink},
      {"Softsign", read_softsign},
      {"Sum", [](Import& n) { return fold(n, Add); }},
      {"SwiGLU", [](Import& n) { return n.b.binary(Mul, swish(n, 1), n[1]); }},
      {"Swish", [](Import& n) { return swish(n, 1); }},
      {"ThresholdedRelu", [](Import& n) { return above(n.b, n[0], real(n, "alpha", 1), n.b.scalar_like(n[0], 0)); }},
      {"Where",
       [](Import& n) {
         return n.b.add(Select{}, {n[0], n[1], n[2]});
       },
       Select{}},
      {"Xor", [](Import& n) { return n.b.binary(NotEqual, n[0], n[1]); }},
      {"com.microsoft:BiasGelu", biased(Unary::Gelu)},
      {"com.microsoft:FastGelu", biased(Unary::GeluTanh)},
      {"com.microsoft:Gelu", biased(Unary::Gelu)},
      {"com.microsoft:QuickGelu", [](Import& n) { return swish(n, 1.702f); }},
  };
}

}  // namespace nnferry::onnx
