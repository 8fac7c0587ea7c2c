// Operators that combine the elements along axes.
#include "formats/tflite/export.h"

namespace nnferry::tflite {
namespace {

const Encoding kFloat{Dtype::Float32};

Row reduce(Code code, Reduce::Kind kind, std::vector<Takes> types) {
  const bool rescales = kind != Reduce::Max && kind != Reduce::Min;
  const auto read = [=](Import& in) {
    const Reduce op = reduction(in.b, kind, in[0], in[1], in.get<bool>("keep_dims"));
    return ValueIds{rescales ? computed(in, op, {in[0]}) : as_declared(in, in.b.add(op, {in[0]}))};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Reduce>();
    if (op == nullptr || op->kind != kind) return false;
    if (!rescales) e.expect_same_scale(e.operands());
    return e.emit({e.operand(0), e.ints({op->axes.begin(), op->axes.end()})}, {{"keep_dims", op->keep_dims}});
  };
  return {code, Options::Reducer, read, write, {std::move(types)}};
}

Row arg_reduce(Code code, Options options, bool greatest) {
  const auto read = [=](Import& in) {
    const int axis = normalized_axis(constant_int(in.b, in[1]), in.b.type(in[0]).rank());
    const Dtype dtype = DataType::Deserialize(static_cast<int>(in.get<int64_t>("output_type")));
    return ValueIds{in.b.add(ArgReduce{greatest, axis, dtype}, {in[0]})};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<ArgReduce>();
    if (op == nullptr || op->greatest != greatest) return false;
    if (op->dtype != Dtype::Int32 && op->dtype != Dtype::Int64) refuse("TFLite gives no positions in {}", op->dtype);
    return e.emit({e.operand(0), e.ints({op->axis})}, {{"output_type", int64_t{DataType::Serialize(op->dtype)}}});
  };
  return {code, options, read, write, {{f32, i32, u8, i8(2), boolean(3)}}};
}

ValueIds read_softmax(Import& in) { return {computed(in, Softmax{false, in.get<float>("beta")}, {in[0]})}; }
ValueIds read_log_softmax(Import& in) { return {computed(in, Softmax{true}, {in[0]})}; }

bool write_softmax(Export& e) {
  const auto* op = e.op<Softmax>();
  return op != nullptr && !op->log && e.emit(e.operands(), {{"beta", op->beta}});
}

bool write_log_softmax(Export& e) {
  const auto* op = e.op<Softmax>();
  return op != nullptr && op->log && op->beta == 1 && e.emit(e.operands());
}

ValueIds read_l2_normalization(Import& in) {
  constexpr float kLeastNorm = 1e-6f;
  Builder& b = in.b;
  const ValueId x = cast(b, in[0], kFloat);
  const Reduce along_last{Reduce::Sum, {normalized_axis(-1, b.type(x).rank())}, true};
  const ValueId norm = b.unary(Unary::Sqrt, b.add(along_last, {b.binary(Binary::Mul, x, x)}));
  return {activated(in, cast(b, b.binary(Binary::Div, x, b.add(Clamp{kLeastNorm}, {norm})), in.declared()))};
}

/// x * (bias + alpha * the sum of squares over the channels within the radius) ^ -beta
ValueIds read_local_response_normalization(Import& in) {
  constexpr int64_t kMaxRadius = 128;
  Builder& b = in.b;
  const ValueId x = in[0];
  const int64_t radius = in.get<int64_t>("radius");
  if (radius < 0 || radius > kMaxRadius) refuse("its radius must be between 0 and {}", kMaxRadius);
  if (b.type(x).encoding() != kFloat) refuse("it is not supported on {}", b.type(x).dtype);
  const ValueId squares = pad(b, b.binary(Binary::Mul, x, x), {0, 0, 0, 0, 0, 0, radius, radius});
  ValueId sum = slice_axis(b, squares, 3, 2 * radius, Slice::kFar);
  for (int64_t i = 0; i < 2 * radius; ++i)
    sum = b.binary(Binary::Add, sum, slice_axis(b, squares, 3, i, i - 2 * radius));
  const ValueId scaled = b.binary(Binary::Mul, sum, b.scalar_like(x, in.get<float>("alpha")));
  const ValueId base = b.binary(Binary::Add, scaled, b.scalar_like(x, in.get<float>("bias")));
  return {b.binary(Binary::Mul, x, b.binary(Binary::Pow, base, b.scalar_like(x, -in.get<float>("beta"))))};
}

}  // namespace

Rows reduction_rows() {
  using enum Code;
  return {
      reduce(MEAN, Reduce::Mean, {f32, i32, i64, qu8, q8(2), q16(3)}),
      reduce(SUM, Reduce::Sum, {f32, i32, i64, qu8, q8(2), q16(2)}),
      reduce(REDUCE_PROD, Reduce::Product, {f32, i32, i64, q8(2), q16(2)}),
      reduce(REDUCE_MAX, Reduce::Max, {f32, i32, i64, u8, i8(2), i16(3)}),
      reduce(REDUCE_MIN, Reduce::Min, {f32, i32, i64, u8, i8(2), i16(3)}),
      reduce(REDUCE_ALL, Reduce::All, {boolean}),
      reduce(REDUCE_ANY, Reduce::Any, {boolean}),
      arg_reduce(ARG_MAX, Options::ArgMax, true),
      arg_reduce(ARG_MIN, Options::ArgMin, false),
      {SOFTMAX, Options::Softmax, read_softmax, write_softmax, {{f32, qu8, q8(2), q16(3)}}},
      {LOG_SOFTMAX, Options::NONE, read_log_softmax, write_log_softmax, {{f32, qu8, q8(2)}}},
      {L2_NORMALIZATION, Options::L2Norm, read_l2_normalization},
      {LOCAL_RESPONSE_NORMALIZATION, Options::LocalResponseNormalization, read_local_response_normalization},
  };
}

}  // namespace nnferry::tflite
