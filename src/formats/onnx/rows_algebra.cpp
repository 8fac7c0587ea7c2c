// Running totals, tensor products, and operators on bits.
#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "ops/bits.h"
#include "ops/cumulate.h"
#include "ops/einsum.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueId cumulate(Import& n, Cumulate::Kind kind) {
  const int axis = normalized_axis(constant_int(n.b, n[1]), n.b.type(n[0]).rank());
  return n.b.add(Cumulate{kind, axis, flag(n, "exclusive"), flag(n, "reverse")}, {n[0]});
}

ValueId read_einsum(Import& n) {
  ValueIds operands;
  for (size_t i = 0; i < n.inputs().size(); ++i) operands.push_back(n[i]);
  return einsum(n.b, n.get<std::string>("equation"), operands);
}

Row bitwise(const char* name, Binary::Kind kind) {
  return {name, [kind](Import& n) { return n.b.binary(kind, n[0], n[1]); }, Binary{kind}, Kernels::Numbers};
}

/// A negative amount, or one of the whole width or more, shifts every bit out.
ValueId read_bit_shift(Import& n) {
  Builder& b = n.b;
  const auto& direction = n.get<std::string>("direction");
  require(direction == "LEFT" || direction == "RIGHT", "there is no direction \"{}\"", direction);
  const DataType dtype = b.type(n[0]).dtype;
  const ValueId asked = cast(b, n[1], kInt64),
                most = b.scalar_like(asked, 8.0 * static_cast<double>(element_size(dtype)) - 1);
  const ValueId inside = b.binary(And, with_number(b, GreaterEqual, asked, 0), b.binary(LessEqual, asked, most));
  const ValueId bits = cast(b, b.add(Select{}, {inside, asked, most}), {dtype});
  const ValueId shifted = b.binary(direction == "LEFT" ? ShiftLeft : ShiftRight, n[0], bits);
  const bool leaves_sign = direction == "RIGHT" && integer_range(dtype).first < 0;
  if (leaves_sign || b[cast(b, inside, kInt32)].uniform_value() == 1.0) return shifted;
  return b.add(Select{}, {inside, shifted, b.scalar_like(shifted, 0)});
}

ValueId read_bit_cast(Import& n) { return n.b.add(Bitcast{element_type(n.get<int64_t>("to"))}, {n[0]}); }

}  // namespace

Rows algebra_rows() {
  return {
      {"BitCast", read_bit_cast},
      {"BitShift", read_bit_shift},
      bitwise("BitwiseAnd", BitAnd),
      {"BitwiseNot", [](Import& n) { return with_bits_flipped(n.b, n[0]); }},
      bitwise("BitwiseOr", BitOr),
      bitwise("BitwiseXor", BitXor),
      {"CumProd", [](Import& n) { return cumulate(n, Cumulate::Product); }},
      {"CumSum", [](Import& n) { return cumulate(n, Cumulate::Sum); }},
      {"Einsum", read_einsum},
  };
}

}  // namespace nnferry::onnx
