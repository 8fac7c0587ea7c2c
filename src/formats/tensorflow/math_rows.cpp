// Activations, arithmetic, comparisons and reductions.
#include "formats/tensorflow/export.h"
#include "ops/formulas.h"
#include "ops/idioms.h"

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

/// Kernels broadcast over at most five axes, once they have merged the neighbours that broadcast alike.
void expect_few_broadcast_axes(const Export& e) {
  constexpr int kMost = 5;
  const Dims& result = e.result().dims;
  std::vector<bool> previous;
  int runs = 0;
  for (size_t from_end = 1; from_end <= result.size(); ++from_end) {
    const Dim size = result[result.size() - from_end];
    if (size == 1) continue;
    std::vector<bool> whole;
    bool is_certain = true;
    for (const ValueId id : e.operands()) {
      const Dims& dims = e.type(id).dims;
      const Dim own = from_end <= dims.size() ? dims[dims.size() - from_end] : Dim(1);
      whole.push_back(own == size);
      is_certain &= own == size || own == 1;
    }
    runs += whole != previous || !is_certain ? 1 : 0;
    previous = is_certain ? whole : std::vector<bool>();
  }
  if (runs > kMost) refuse("TensorFlow broadcasts over up to {} axes, not {}", kMost, runs);
}

template <class T>
Writing writing_of(T op, Types types) {
  return {[op](Export& e) {
            if (e.op<T>() == nullptr || !(*e.op<T>() == op)) return false;
            expect_few_broadcast_axes(e);
            return e.emit(e.operands());
          },
          types};
}

/// Like `as`, and that core op is written as this operator.
template <class T>
Mapping same(T op, Types types) {
  return {as(op), writing_of(op, types)};
}
Mapping same(Unary::Kind kind, Types types) { return same(Unary{kind}, types); }
Mapping same(Binary::Kind kind, Types types) { return same(Binary{kind}, types); }

Mapping softmax(bool log) {
  const auto write = [=](Export& e) {
    return e.op<Softmax>() != nullptr && e.op<Softmax>()->log == log && e.emit(e.operands());
  };
  return {as(Softmax{log}), {write, kReals}};
}

ValueId read_leaky_relu(Import& n) { return with_number(n.b, PRelu, n[0], n.get<float>("alpha")); }

/// The rules leave only those with one slope.
bool write_leaky_relu(Export& e) {
  if (e.op<Binary>() == nullptr || e.op<Binary>()->kind != PRelu) return false;
  return e.emit({e.operand(0)}, {{"alpha", to_vector<float>(e[e.operand(1)].constant).at(0)}});
}

ValueId read_selu(Import& n) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return with_number(n.b, Mul, elu(n.b, n[0], kAlpha), kScale);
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

ValueId read_truncate_mod(Import& n) { return truncated_remainder(n.b, n[0], n[1]); }

Mapping equality(Binary::Kind kind, Types types) {
  const auto read = [=](Import& n) {
    n.ignore("incompatible_shape_error");  // shapes that do not broadcast are an error here either way
    return ValueIds{n.b.binary(kind, n[0], n[1])};
  };
  return {read, writing_of(Binary{kind}, types)};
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

Mapping reduce(Reduce::Kind kind, Types types) {
  const auto read = [=](Import& n) {
    return ValueIds{n.b.add(reduction(n.b, kind, n[0], n[1], n.get<bool>("keep_dims")), {n[0]})};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Reduce>();
    return op != nullptr && op->kind == kind &&
           e.emit({e.operand(0), e.ints({op->axes.begin(), op->axes.end()})}, {{"keep_dims", op->keep_dims}});
  };
  return {read, {write, types}};
}

Mapping search(bool greatest, Types types) {
  const auto read = [=](Import& n) {
    const int axis = normalized_axis(constant_int(n.b, n[1]), n.b.type(n[0]).rank());
    return ValueIds{n.b.add(ArgReduce{greatest, axis, n.get<DataType>("output_type")}, {n[0]})};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<ArgReduce>();
    if (op == nullptr || op->greatest != greatest) return false;
    if (!kIndices.has(op->dtype)) refuse("positions must be int32 or int64, not {}", op->dtype);
    e.expect_rank_up_to(7);
    return e.emit({e.operand(0), e.constant(Tensor::scalar<int32_t>(op->axis))});
  };
  return {read, {write, types}};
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
      {"Relu", activation, same(Clamp::relu(), kNumbers)},
      {"Relu6", activation, same(Clamp::relu6(), kNumbers)},
      {"LeakyRelu",
       activation + "; alpha: float = 0.2; T: type = float32",
       read_leaky_relu,
       {write_leaky_relu, kFloat32}},
      {"Elu", activation, same(Elu, kReals)},
      {"Selu", activation, read_selu},
      {"Softplus", activation, same(Softplus, kReals)},
      {"Softsign", activation, read_softsign},
      {"Softmax", "logits: T -> softmax: T", softmax(false)},
      {"LogSoftmax", "logits: T -> logsoftmax: T", softmax(true)},

      {"Abs", unary, same(Abs, kSigned)},
      {"Neg", unary, same(Neg, kSigned)},
      {"Sign", unary, same(Sign, kSigned)},
      {"Floor", unary, same(Floor, kReals)},
      {"Ceil", unary, same(Ceil, kReals)},
      {"Round", unary, same(Round, kReals)},
      {"Rint", unary, as(Round)},
      {"Square", unary, read_square},
      {"Reciprocal", unary, read_reciprocal},
      {"Inv", unary, read_reciprocal},
      {"Sqrt", unary, same(Sqrt, kReals)},
      {"Rsqrt", unary, same(Rsqrt, kReals)},
      {"Exp", unary, same(Exp, kReals)},
      {"Expm1", unary, same(Expm1, kReals)},
      {"Log", unary, same(Log, kReals)},
      {"Log1p", unary, same(Log1p, kReals)},
      {"Sin", unary, same(Sin, kReals)},
      {"Cos", unary, same(Cos, kReals)},
      {"Tan", unary, same(Tan, kReals)},
      {"Asin", unary, same(Asin, kReals)},
      {"Acos", unary, same(Acos, kReals)},
      {"Atan", unary, same(Atan, kReals)},
      {"Sinh", unary, same(Sinh, kReals)},
      {"Cosh", unary, same(Cosh, kReals)},
      {"Asinh", unary, same(Asinh, kReals)},
      {"Acosh", unary, same(Acosh, kReals)},
      {"Atanh", unary, same(Atanh, kReals)},
      {"Tanh", unary, same(Tanh, kReals)},
      {"Sigmoid", unary, same(Sigmoid, kReals)},
      {"Erf", unary, same(Erf, kReals)},
      {"Erfc", unary, same(Erfc, kReals)},
      {"IsNan", test, read_is_nan},
      {"IsInf", test, compare_size_with_infinity(Equal)},
      {"IsFinite", test, compare_size_with_infinity(Less)},
      {"Cast", "x: SrcT -> y: DstT; Truncate: bool = false", read_cast, {write_plainly<Cast>}},

      {"Add", binary, as(Add)},
      {"AddV2", binary, same(Add, kNumbers)},
      {"AddN", "inputs: N * T -> sum: T", read_add_n},
      {"Sub", binary, same(Sub, kNumbers)},
      {"Mul", binary, same(Mul, kNumbers)},
      {"MulNoNan", binary, guarded(Mul)},
      {"RealDiv", binary, same(Div, kReals)},
      {"Div", binary, same(Div, kNumbers)},
      {"DivNoNan", binary, guarded(Div)},
      {"FloorDiv", binary, same(FloorDiv, kNumbers)},
      {"FloorMod", binary, same(FloorMod, kNumbers)},
      {"TruncateDiv", binary, read_truncate_div},
      {"TruncateMod", binary, read_truncate_mod},
      {"Mod", binary, read_truncate_mod},
      {"Pow", binary, same(Pow, kSigned)},
      {"Maximum", binary, same(Max, kNumbers)},
      {"Minimum", binary, same(Min, kNumbers)},
      {"SquaredDifference", binary, same(SquaredDifference, kWide)},
      {"Atan2", "y: T, x: T -> z: T", same(Atan2, kReals)},
      {"BitwiseAnd", binary, same(BitAnd, kNumbers)},
      {"BitwiseOr", binary, same(BitOr, kNumbers)},
      {"BitwiseXor", binary, same(BitXor, kNumbers)},
      {"ClipByValue", "t: T, clip_value_min: T, clip_value_max: T -> output: T", read_clip},

      {"Equal", equal, equality(Equal, kAny)},
      {"NotEqual", equal, equality(NotEqual, kAny)},
      {"Less", comparison, same(Less, kNumbers)},
      {"LessEqual", comparison, same(LessEqual, kNumbers)},
      {"Greater", comparison, same(Greater, kNumbers)},
      {"GreaterEqual", comparison, same(GreaterEqual, kNumbers)},
      {"LogicalAnd", logic, same(And, kBool)},
      {"LogicalOr", logic, same(Or, kBool)},
      {"LogicalNot", "x: bool -> y: bool", same(Not, kBool)},
      {"Select", select, read_select},
      {"SelectV2", select, same(Select{}, kAny)},

      {"Sum", numbers, reduce(Reduce::Sum, kNumbers)},
      {"Mean", numbers, reduce(Reduce::Mean, kNumbers)},
      {"Prod", numbers, reduce(Reduce::Product, kNumbers)},
      {"Max", numbers, reduce(Reduce::Max, kNumbers)},
      {"Min", numbers, reduce(Reduce::Min, kNumbers)},
      {"All", truths, reduce(Reduce::All, kBool)},
      {"Any", truths, reduce(Reduce::Any, kBool)},
      {"ArgMax", position, search(true, kAny)},
      {"ArgMin", position, search(false, kAny)},
  };
}

}  // namespace nnferry::tensorflow
