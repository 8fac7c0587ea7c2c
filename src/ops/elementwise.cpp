#include "ops/elementwise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/conversion.h"
#include "ops/element_map.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double gelu_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

/// The one definition of each unary op: calls visit(name, function).
template <class Visitor>
auto define(Unary::Kind kind, Visitor visit) {
  using enum Unary::Kind;
  const auto real = [&](const char* name, double (*function)(double)) { return visit(name, function); };
  const auto rounding = [&](const char* name, double (*round)(double)) {
    return visit(name, [=]<class T>(T x) { return std::is_integral_v<T> ? x : static_cast<T>(round(x)); });
  };
  switch (kind) {
    case Abs: return visit("Abs", [](auto x) { return x <= 0 ? 0 - x : x; });
    case Neg: return visit("Neg", [](auto x) { return -x; });
    case Sign: return visit("Sign", [](auto x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    case Not: return visit("Not", [](auto x) { return x == 0; });
    case Floor: return rounding("Floor", [](double x) { return std::floor(x); });
    case Ceil: return rounding("Ceil", [](double x) { return std::ceil(x); });
    case Round: return rounding("Round", [](double x) { return std::nearbyint(x); });
    case Sqrt: return real("Sqrt", [](double x) { return std::sqrt(x); });
    case Rsqrt: return real("Rsqrt", [](double x) { return 1 / std::sqrt(x); });
    case Exp: return real("Exp", [](double x) { return std::exp(x); });
    case Expm1: return real("Expm1", [](double x) { return std::expm1(x); });
    case Log: return real("Log", [](double x) { return std::log(x); });
    case Log1p: return real("Log1p", [](double x) { return std::log1p(x); });
    case Sin: return real("Sin", [](double x) { return std::sin(x); });
    case Cos: return real("Cos", [](double x) { return std::cos(x); });
    case Tan: return real("Tan", [](double x) { return std::tan(x); });
    case Asin: return real("Asin", [](double x) { return std::asin(x); });
    case Acos: return real("Acos", [](double x) { return std::acos(x); });
    case Atan: return real("Atan", [](double x) { return std::atan(x); });
    case Sinh: return real("Sinh", [](double x) { return std::sinh(x); });
    case Cosh: return real("Cosh", [](double x) { return std::cosh(x); });
    case Asinh: return real("Asinh", [](double x) { return std::asinh(x); });
    case Acosh: return real("Acosh", [](double x) { return std::acosh(x); });
    case Atanh: return real("Atanh", [](double x) { return std::atanh(x); });
    case Erf: return real("Erf", [](double x) { return std::erf(x); });
    case Erfc: return real("Erfc", [](double x) { return std::erfc(x); });
    case Tanh: return real("Tanh", [](double x) { return std::tanh(x); });
    case Sigmoid: return real("Sigmoid", sigmoid);
    case Silu: return real("Silu", [](double x) { return x * sigmoid(x); });
    case HardSwish: return real("HardSwish", [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; });
    case Elu: return real("Elu", [](double x) { return x < 0 ? std::expm1(x) : x; });
    case Softplus: return real("Softplus", [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); });
    case Gelu: return real("Gelu", [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); });
    case GeluTanh: return real("GeluTanh", gelu_tanh);
  }
  fail("there is no elementwise op of the kind {}", static_cast<int>(kind));
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "integer division by zero");
    if (b == -1) return -a;
  }
  return a / b;
}

template <class T>
T floor_mod(T a, T b) {
  const T rest = std::is_integral_v<T> ? a - divide(a, b) * b : static_cast<T>(std::fmod(a, b));
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T floor_divide(T a, T b) {
  return std::is_integral_v<T> ? divide<T>(a - floor_mod(a, b), b) : static_cast<T>(std::floor(a / b));
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    require(exponent >= 0, "an integer is raised to the negative power {}", exponent);
    T result = 1;
    for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 != 0 ? base : 1;
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

int64_t shift_amount(int64_t bits) { return std::clamp<int64_t>(bits, 0, 63); }

/// The one definition of each binary op: calls visit(name, function).
template <class Visitor>
auto define(Binary::Kind kind, Visitor visit) {
  using enum Binary::Kind;
  const auto bitwise = [&](const char* name, int64_t (*function)(int64_t, int64_t)) {
    return visit(name, [=](auto a, auto b) { return function(static_cast<int64_t>(a), static_cast<int64_t>(b)); });
  };
  switch (kind) {
    case Add: return visit("Add", [](auto a, auto b) { return a + b; });
    case Sub: return visit("Sub", [](auto a, auto b) { return a - b; });
    case Mul: return visit("Mul", [](auto a, auto b) { return a * b; });
    case Div: return visit("Div", [](auto a, auto b) { return divide(a, b); });
    case FloorDiv: return visit("FloorDiv", [](auto a, auto b) { return floor_divide(a, b); });
    case FloorMod: return visit("FloorMod", [](auto a, auto b) { return floor_mod(a, b); });
    case Pow: return visit("Pow", [](auto a, auto b) { return power(a, b); });
    case Max: return visit("Max", [](auto a, auto b) { return a < b || std::isnan(b) ? b : a; });
    case Min: return visit("Min", [](auto a, auto b) { return b < a || std::isnan(b) ? b : a; });
    case SquaredDifference: return visit("SquaredDifference", [](auto a, auto b) { return (a - b) * (a - b); });
    case PRelu: return visit("PRelu", [](auto a, auto b) { return a < 0 ? a * b : a; });
    case Atan2: return visit("Atan2", [](auto a, auto b) { return std::atan2(a, b); });
    case BitAnd: return bitwise("BitAnd", [](int64_t a, int64_t b) { return a & b; });
    case BitOr: return bitwise("BitOr", [](int64_t a, int64_t b) { return a | b; });
    case BitXor: return bitwise("BitXor", [](int64_t a, int64_t b) { return a ^ b; });
    case ShiftLeft: return bitwise("ShiftLeft", [](int64_t a, int64_t b) { return a << shift_amount(b); });
    case ShiftRight: return bitwise("ShiftRight", [](int64_t a, int64_t b) { return a >> shift_amount(b); });
    case Equal: return visit("Equal", [](auto a, auto b) { return a == b; });
    case NotEqual: return visit("NotEqual", [](auto a, auto b) { return a != b; });
    case Less: return visit("Less", [](auto a, auto b) { return a < b; });
    case LessEqual: return visit("LessEqual", [](auto a, auto b) { return a <= b; });
    case Greater: return visit("Greater", [](auto a, auto b) { return a > b; });
    case GreaterEqual: return visit("GreaterEqual", [](auto a, auto b) { return a >= b; });
    case And: return visit("And", [](auto a, auto b) { return a != 0 && b != 0; });
    case Or: return visit("Or", [](auto a, auto b) { return a != 0 || b != 0; });
  }
  fail("there is no elementwise op of the kind {}", static_cast<int>(kind));
}

template <class T>
void map_stretch(const Unary& op, Stretch<T> s) {
  define(op.kind, [=](const char* /*name*/, auto function) {
    for (int64_t i = 0; i < s.size; ++i) s.to[i] = static_cast<T>(function(s.from[0][i]));
  });
}

template <class T>
void map_stretch(Clamp op, Stretch<T> s) {
  for (int64_t i = 0; i < s.size; ++i) {
    const T x = s.from[0][i];
    s.to[i] = x < op.low ? static_cast<T>(op.low) : x > op.high ? static_cast<T>(op.high) : x;
  }
}

template <class T>
void map_stretch(const Binary& op, Stretch<T> s) {
  define(op.kind, [=](const char* /*name*/, auto function) {
    for (int64_t i = 0; i < s.size; ++i) s.to[i] = function(s.from[0][i * s.steps[0]], s.from[1][i * s.steps[1]]);
  });
}

template <class T>
void map_stretch(Select /*op*/, Stretch<T> s) {
  for (int64_t i = 0; i < s.size; ++i) {
    const T yes = s.from[1][i * s.steps[1]], no = s.from[2][i * s.steps[2]];
    s.to[i] = s.from[0][i * s.steps[0]] != 0 ? yes : no;
  }
}

void expect_alike(const Type& a, const Type& b, bool admits_strings) {
  if (!admits_strings || a.dtype != DataType::String) expect_numeric(a);
  require(a.dtype == b.dtype || (a.quantized() && is_real(b)), "its inputs are {} and {}, and must have one type",
          a.dtype, b.dtype);
}

constexpr auto kName = [](const char* name, auto /*function*/) { return name; };

}  // namespace

template <class T>
void compute_stretch(const Elementwise& op, const Stretch<T>& stretch) {
  std::visit([&](const auto& which) { map_stretch(which, stretch); }, op);
}

template void compute_stretch(const Elementwise&, const Stretch<float>&);
template void compute_stretch(const Elementwise&, const Stretch<double>&);
template void compute_stretch(const Elementwise&, const Stretch<int64_t>&);

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides = strides_of(from);
  for (size_t axis = 0; axis < from.size(); ++axis) strides[axis] *= from[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

std::string Unary::name() const { return define(kind, kName); }

Type Unary::infer(const Operands& in) const {
  kind >= Sqrt ? expect_real(in[0]) : expect_numeric(in[0]);
  return in[0];
}

void Unary::evaluate(Inputs in, const Tensor& out) const { evaluate_elementwise(*this, in, out); }

Type Clamp::infer(const Operands& in) const {
  expect_numeric(in[0]);
  require(low <= high, "its bounds {} and {} are out of order", low, high);
  return in[0];
}

void Clamp::evaluate(Inputs in, const Tensor& out) const { evaluate_elementwise(*this, in, out); }

bool Binary::commutes() const { return kind == Add || kind == Mul || kind == Max || kind == Min; }

std::string Binary::name() const { return define(kind, kName); }

Type Binary::infer(const Operands& in) const {
  expect_alike(in[0], in[1], /*admits_strings=*/kind == Equal || kind == NotEqual);
  if (kind == Atan2) expect_real(in[0]);
  require(kind < BitAnd || kind > ShiftRight || !is_real(in[0]),
          "it works on the bits of integers, not on real numbers");
  return {kind >= Equal ? Encoding{DataType::Bool} : inherited(in[0]), broadcast(in[0].dims, in[1].dims)};
}

void Binary::evaluate(Inputs in, const Tensor& out) const { evaluate_elementwise(*this, in, out); }

Type Select::infer(const Operands& in) {
  require(in[0].dtype == DataType::Bool, "its condition is {}, not bool", in[0].dtype);
  expect_alike(in[1], in[2], /*admits_strings=*/true);
  return {inherited(in[1]), broadcast(in[0].dims, broadcast(in[1].dims, in[2].dims))};
}

void Select::evaluate(Inputs in, const Tensor& out) { evaluate_elementwise(Select{}, in, out); }

Type Cast::infer(const Operands& in) const {
  for (const DataType dtype : {in[0].dtype, to.dtype}) {
    if (dtype != DataType::UInt64) expect_numeric({{dtype}, {}});
  }
  return {to, in[0].dims};
}

void Cast::evaluate(Inputs in, const Tensor& out) { convert_into(in[0], out); }

}  // namespace nnferry
