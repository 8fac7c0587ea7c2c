// Activations, broadcasting arithmetic and changes of encoding.
#include <algorithm>

#include "formats/tflite/export.h"
#include "ops/numeric.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

template <class T>
Row unary(Code code, T op, std::vector<Takes> types) {
  const auto read = [op](Import& in) { return ValueIds{computed(in, op, {in[0]})}; };
  const auto write = [op](Export& e) { return e.op<T>() != nullptr && *e.op<T>() == op && e.emit(e.operands()); };
  return {code, Options::NONE, read, types.empty() ? Writer() : write, {std::move(types)}};
}

Row unary(Code code, Unary::Kind kind, std::vector<Takes> types) { return unary(code, Unary{kind}, std::move(types)); }

/// For a row whose kernel takes these quantised types too, but does not compute with their real numbers.
Row refusing(std::vector<Dtype> quantized, Row row) {
  row.read = [quantized = std::move(quantized), read = row.read](Import& in) {
    const Type& type = in.b.type(in[0]);
    if (type.quantized() && std::ranges::count(quantized, type.dtype) > 0)
      refuse("it is not supported on quantised {}", type.dtype);
    return read(in);
  };
  return row;
}

ValueIds read_gelu(Import& in) {
  return {computed(in, Unary{in.get<bool>("approximate") ? Unary::GeluTanh : Unary::Gelu}, {in[0]})};
}

bool write_gelu(Export& e) {
  const auto* op = e.op<Unary>();
  if (op == nullptr || (op->kind != Unary::Gelu && op->kind != Unary::GeluTanh)) return false;
  return e.emit(e.operands(), {{"approximate", op->kind == Unary::GeluTanh}});
}

ValueIds read_leaky_relu(Import& in) {
  const Dtype dtype = in.b.type(in[0]).quantized() ? Dtype::Float32 : in.b.type(in[0]).dtype;
  const ValueId slope = in.b.constant(Tensor::scalar(in.get<float>("alpha")).converted(dtype));
  return {computed(in, Binary{Binary::PRelu}, {in[0], slope})};
}

bool is_binary(const Export& e, Binary::Kind kind) { return e.op<Binary>() != nullptr && e.op<Binary>()->kind == kind; }

bool write_leaky_relu(Export& e) {
  if (!is_binary(e, Binary::PRelu) || e.operand_type(1).quantized()) return false;
  const std::optional<double> slope = e[e.operand(1)].uniform_value();
  return slope && e.operand_type().dims == e.result().dims &&
         e.emit({e.operand(0)}, {{"alpha", static_cast<float>(*slope)}});
}

/// The kernels' limits on the rank hold only where they broadcast.
bool emit_binary(Export& e, Attributes attributes = {}) {
  const Type &a = e.operand_type(0), &b = e.operand_type(1);
  if (a.dtype != b.dtype || a.quantized() != b.quantized()) refuse("TFLite cannot mix {} and {}", a.dtype, b.dtype);
  if (a.dims == b.dims) e.allow_any_rank();
  return e.emit(e.operands(), std::move(attributes));
}

Row binary(Code code, Binary::Kind kind, Kernel kernel) {
  const auto read = [kind](Import& in) { return ValueIds{computed(in, Binary{kind}, {in[0], in[1]})}; };
  const auto write = [kind](Export& e) {
    if (!is_binary(e, kind)) return false;
    if (kind == Binary::PRelu && e.operand_type().shape() != e.result().shape()) refuse("its slopes outgrow its input");
    return emit_binary(e);
  };
  return {code, Options::NONE, read, write, std::move(kernel)};
}

/// The kernels rescale 8-bit operands, but compare int16 ones as they are stored.
Row comparison(Code code, Binary::Kind kind, std::vector<Takes> types) {
  const auto read = [kind](Import& in) {
    const Type& first = in.b.type(in[0]);
    const ValueId second = first.dtype == Dtype::Int16 ? reinterpret(in.b, in[1], first.quantization) : in[1];
    return ValueIds{computed(in, Binary{kind}, {in[0], second})};
  };
  const auto write = [kind](Export& e) {
    if (!is_binary(e, kind)) return false;
    const Encoding& first = e.operand_type();
    if (first.dtype == Dtype::Int16 && first != e.operand_type(1).encoding())
      refuse("its int16 inputs differ in scale");
    return emit_binary(e);
  };
  return {code, Options::NONE, read, write, {std::move(types), 4}};
}

/// A binary operator with a fused activation.
Row arithmetic(Code code, Options options, Binary::Kind kind, Kernel kernel) {
  const auto read = [kind](Import& in) {
    in.ignore("pot_scale_int16");  // picks a faster kernel for the same sum
    return ValueIds{activated(in, computed(in, Binary{kind}, {in[0], in[1]}))};
  };
  const auto write = [kind](Export& e) {
    if (!is_binary(e, kind)) return false;
    Attributes attributes{{"fused_activation_function", e.fuse_activation()}};
    if (e.result().dtype == Dtype::Int16 && (kind == Binary::Add || kind == Binary::Sub))
      attributes["pot_scale_int16"] = false;
    const auto scale = [](const Type& type) { return type.quantized() ? type.quantization.scales[0] : 0; };
    const float product = scale(e.operand_type(0)) * scale(e.operand_type(1));
    if (kind == Binary::Mul && product > 0 && product / scale(e.result()) >= 1) e.since(3);
    return emit_binary(e, attributes);
  };
  return {code, options, read, write, std::move(kernel)};
}

/// A binary operator whose kernel compares stored elements, whatever their scales.
Row extreme(Code code, Binary::Kind kind) {
  const auto read = [kind](Import& in) {
    return ValueIds{in.b.binary(kind, as_declared(in, in[0]), as_declared(in, in[1]))};
  };
  const auto write = [kind](Export& e) {
    if (!is_binary(e, kind)) return false;
    e.expect_same_scale(e.operands());
    return emit_binary(e);
  };
  return {code, Options::NONE, read, write, {{f32, i32, i64, u8, i8(2), i16(4)}, 5, 3}};
}

/// A binary operator whose kernel divides stored elements, whatever their scales.
Row flooring(Code code, Binary::Kind kind, Kernel kernel) {
  const auto read = [kind](Import& in) {
    return ValueIds{as_declared(in, in.b.binary(kind, reinterpret(in.b, in[0], {}), reinterpret(in.b, in[1], {})))};
  };
  const auto write = [kind](Export& e) { return is_binary(e, kind) && !e.result().quantized() && emit_binary(e); };
  return {code, Options::NONE, read, write, std::move(kernel)};
}

ValueIds read_square(Import& in) { return {computed(in, Binary{Binary::Mul}, {in[0], in[0]})}; }

ValueIds read_add_n(Import& in) {
  ValueId sum = in[0];
  for (size_t i = 1; i < in.inputs().size(); ++i) sum = computed(in, Binary{Binary::Add}, {sum, in[i]});
  return {sum};
}

template <bool kPicksRows>
ValueIds read_select(Import& in) {
  const ValueId condition = kPicksRows ? row_condition(in.b, in[0], in[1]) : in[0];
  return {in.b.add(Select{}, {condition, as_declared(in, in[1]), as_declared(in, in[2])})};
}

/// SELECT does not broadcast, and is for the releases that lack SELECT_V2.
template <bool kIsFirst>
bool write_select(Export& e) {
  if (e.op<Select>() == nullptr) return false;
  const auto is_whole = [&](ValueId id) { return e.type(id).dims == e.result().dims; };
  if (kIsFirst && !(e.runtime().is_before(202) && std::ranges::all_of(e.operands(), is_whole))) return false;
  e.expect_same_scale({e.operand(1), e.operand(2)});
  e.expect_type(e.result());
  return e.emit(e.operands());
}

/// CAST converts stored elements, whatever their scales.
ValueIds read_cast(Import& in) {
  in.ignore("in_data_type");  // the tensors say the same
  in.ignore("out_data_type");
  return {as_declared(in, cast(in.b, reinterpret(in.b, in[0], {}), {in.declared().dtype}))};
}

ValueIds read_rescaling(Import& in) {
  for (const Type* type : {&in.b.type(in[0]), &in.declared()}) {
    if (!is_real(*type)) refuse("its {} tensor has no scale", type->dtype);
  }
  return {cast(in.b, in[0], in.declared())};
}

bool write_quantize(Export& e) {
  if (e.op<Cast>() == nullptr || !e.result().quantized()) return false;
  const Type &from = e.operand_type(), &to = e.result();
  e.expect_type(to);
  // What the kernel cannot requantise in one step goes through float.
  const bool has_kernel = from.dtype == Dtype::Int8 || from.dtype == Dtype::UInt8 ||
                          (from.dtype == Dtype::Int16 && to.dtype != Dtype::UInt8);
  const bool direct = has_kernel && from.quantization.scales.size() == 1 && !to.quantization.per_channel();
  if (to.quantization.per_channel()) e.since(3);
  return e.emit({direct ? e.operand(0) : cast(e, e.operand(0), {Dtype::Float32})});
}

bool write_dequantize(Export& e) {
  const Type& from = e.operand_type();
  if (e.op<Cast>() == nullptr || e.result().dtype != Dtype::Float32) return false;
  if (from.quantization.per_channel()) e.since(5);
  return (from.quantized() || (from.dtype == Dtype::Float16 && e.is_constant(e.operand(0)))) && e.emit(e.operands());
}

bool write_cast(Export& e) {
  if (e.op<Cast>() == nullptr) return false;
  ValueId x = e.operand_type().quantized() ? cast(e, e.operand(0), {Dtype::Float32}) : e.operand(0);
  // The kernel ignores scales, so it needs no operator to take one off.
  const ValueId scaled = e.source_through<Reinterpret>(x);
  if (scaled != kNone && e.type(scaled).dtype == e.type(x).dtype) x = scaled;
  e.expect_type(e.type(x));
  e.expect_type(e.result());
  return e.emit({x});
}

}  // namespace

Rows elementwise_rows() {
  using enum Code;
  return {
      unary(RELU, Clamp::relu(), {f32, qu8(2), q8(2), q16(3)}),
      unary(RELU6, Clamp::relu6(), {f32, qu8, q8(2), q16(3)}),
      unary(RELU_N1_TO_1, Clamp{-1, 1}, {f32, qu8, q8}),
      unary(RELU_0_TO_1, Clamp{0, 1}, {}),  // older runtimes lack it, so it is written as MAXIMUM and MINIMUM
      unary(LOGISTIC, Unary::Sigmoid, {f32, qu8, q8(2), q16(3)}),
      unary(TANH, Unary::Tanh, {f32, qu8, q8(2), q16(3)}),
      unary(HARD_SWISH, Unary::HardSwish, {f32, qu8, q8}),
      unary(ELU, Unary::Elu, {f32, q8}),
      {GELU, Options::Gelu, read_gelu, write_gelu, {{f32, qu8(2), q8(2)}}},
      {LEAKY_RELU, Options::LeakyRelu, read_leaky_relu, write_leaky_relu, {{f32, qu8, q8, q16(2)}}},
      refusing({Dtype::Int16}, binary(PRELU, Binary::PRelu, {{f32, qu8, q8}, 4})),

      unary(ABS, Unary::Abs, {f32, q8(2), q16(3), i16(4), i32(5)}),
      refusing({Dtype::Int8, Dtype::Int16}, unary(NEG, Unary::Neg, {f32, i32, i64})),
      unary(SIGN, Unary::Sign, {f32, f64, i32(2)}),
      unary(FLOOR, Unary::Floor, {f32}),
      unary(CEIL, Unary::Ceil, {f32}),
      unary(ROUND, Unary::Round, {f32}),
      unary(SQRT, Unary::Sqrt, {f32, q8(2), q16(2)}),
      unary(RSQRT, Unary::Rsqrt, {f32, q8(2), q16(3)}),
      unary(EXP, Unary::Exp, {f32, q8(2), q16(2)}),
      unary(LOG, Unary::Log, {f32, q8(2), q16(2)}),
      unary(SIN, Unary::Sin, {f32}),
      unary(COS, Unary::Cos, {f32}),
      unary(LOGICAL_NOT, Unary::Not, {boolean}),
      {SQUARE, Options::NONE, read_square},

      arithmetic(ADD, Options::Add, Binary::Add, {{f32, i32, qu8, q8(2), q16(3), i64(4), i16(5)}, 6}),
      arithmetic(SUB, Options::Sub, Binary::Sub, {{f32, i32, qu8, q8(2), i64(4), q16(5)}, 6, 3}),
      arithmetic(MUL, Options::Mul, Binary::Mul, {{f32, i32, qu8, q8(2), q16(4), i64(5), i16(7), u32(7)}, 6}),
      arithmetic(DIV, Options::Div, Binary::Div, {{f32, i32, qu8, q8, q16}, 5, 2}),
      {ADD_N, Options::NONE, read_add_n},
      flooring(FLOOR_DIV, Binary::FloorDiv, {{i32, f32(2), i8(3), i16(3)}, 4}),
      flooring(FLOOR_MOD, Binary::FloorMod, {{f32, i32, i64, i8(2), i16(2)}, 4}),
      binary(POW, Binary::Pow, {{f32, i32}, 4}),
      binary(SQUARED_DIFFERENCE, Binary::SquaredDifference, {{f32, i32, q8(2)}, 4}),
      extreme(MAXIMUM, Binary::Max),
      extreme(MINIMUM, Binary::Min),

      comparison(EQUAL, Binary::Equal, {f32, i32, i64, boolean, qu8, q8(2), text(3), i16(5)}),
      comparison(NOT_EQUAL, Binary::NotEqual, {f32, i32, i64, boolean, qu8, q8(2), text(3)}),
      comparison(LESS, Binary::Less, {f32, i32, i64, qu8, q8(2), i16(3)}),
      comparison(LESS_EQUAL, Binary::LessEqual, {f32, i32, i64, qu8, q8(2)}),
      comparison(GREATER, Binary::Greater, {f32, i32, i64, qu8, q8(2)}),
      comparison(GREATER_EQUAL, Binary::GreaterEqual, {f32, i32, i64, qu8, q8(2), i16(3)}),
      binary(LOGICAL_AND, Binary::And, {{boolean}, 4}),
      binary(LOGICAL_OR, Binary::Or, {{boolean}, 4}),
      {SELECT, Options::NONE, read_select<true>, write_select<true>, {{f32, i32, i64, boolean, u8, i16, i8(2)}, 5}},
      {SELECT_V2,
       Options::NONE,
       read_select<false>,
       write_select<false>,
       {{f32, i32, i64, boolean, u8, i8, i16, u32(2)}, 5}},

      {QUANTIZE, Options::NONE, read_rescaling, write_quantize, {{qu8, q8, q16(2)}}},
      {DEQUANTIZE, Options::NONE, read_rescaling, write_dequantize, {{qu8, q8(2), q16(3), f16(3), q4(6)}}},
      {CAST,
       Options::Cast,
       read_cast,
       write_cast,
       {{f32, i32, i64, boolean, u8, i16, u32(2), i8(3), u16(4), f16(5), f64(5)}}},
  };
}

}  // namespace nnferry::tflite
