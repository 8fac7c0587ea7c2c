// Running sums, angles and operators on bits. The kernels of two operands take no scales.
#include "formats/tflite/export.h"
#include "ops/bits.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

ValueIds read_cumsum(Import& in) {
  const int axis = normalized_axis(constant_int(in.b, in[1]), in.b.type(in[0]).rank());
  return {computed(in, Cumulate{Cumulate::Sum, axis, in.get<bool>("exclusive"), in.get<bool>("reverse")}, {in[0]})};
}

bool write_cumsum(Export& e) {
  const auto* op = e.op<Cumulate>();
  return op != nullptr && op->kind == Cumulate::Sum &&
         e.emit({e.operand(0), e.constant(Tensor::scalar<int32_t>(op->axis))},
                {{"exclusive", op->exclusive}, {"reverse", op->reverse}});
}

bool is_unscaled(const Export& e, Binary::Kind kind) {
  return e.op<Binary>() != nullptr && e.op<Binary>()->kind == kind && !e.result().quantized();
}

ValueIds read_atan2(Import& in) { return {computed(in, Binary{Binary::Atan2}, {in[0], in[1]})}; }

/// The kernel does not broadcast.
bool write_atan2(Export& e) {
  if (!is_unscaled(e, Binary::Atan2)) return false;
  ValueIds inputs = e.operands();
  const ValueId shape = e.result().is_static()
                            ? e.ints(e.result().shape())
                            : broadcast_shapes(e, e.add(ShapeOf{}, {inputs[0]}), e.add(ShapeOf{}, {inputs[1]}));
  for (ValueId& id : inputs) id = e.type(id).dims == e.result().dims ? id : e.add(Broadcast{}, {id, shape});
  return e.emit(inputs);
}

Row bitwise(Code code, Binary::Kind kind) {
  const auto read = [=](Import& in) {
    const ValueId a = reinterpret(in.b, in[0], {}), b = reinterpret(in.b, in[1], {});
    return ValueIds{
        as_declared(in, kind == Binary::BitXor ? in.b.binary(kind, a, b) : shift_within_width(in.b, kind, a, b))};
  };
  const auto write = [=](Export& e) {
    if (!is_unscaled(e, kind)) return false;
    if (e.operand_type(0).dims == e.operand_type(1).dims) e.allow_any_rank();
    return e.emit(e.operands());
  };
  return {code, Options::NONE, read, write, {{i8, u8, i16, u16, i32, u32}, 4}};
}

ValueIds read_bitcast(Import& in) {
  return {as_declared(in, in.b.add(Bitcast{in.declared().dtype}, {reinterpret(in.b, in[0], {})}))};
}

}  // namespace

Rows algebra_rows() {
  using enum Code;
  return {
      {CUMSUM, Options::Cumsum, read_cumsum, write_cumsum, {{f32, i32, i64}}},
      {ATAN2, Options::NONE, read_atan2, write_atan2, {{f32, f64}}},
      bitwise(BITWISE_XOR, Binary::BitXor),
      bitwise(RIGHT_SHIFT, Binary::ShiftRight),
      {BITCAST,
       Options::NONE,
       read_bitcast,
       write_plainly<Bitcast>,
       {{f16, f32, f64, i8, i16, i32, i64, u8, u16, u32}}},
  };
}

}  // namespace nnferry::tflite
