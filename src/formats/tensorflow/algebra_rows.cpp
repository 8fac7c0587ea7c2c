// Running totals, tensor products, norms, and operators on bits.
#include "formats/tensorflow/export.h"
#include "ops/bits.h"
#include "ops/cumulate.h"
#include "ops/einsum.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

Mapping cumulate(Cumulate::Kind kind) {
  const auto read = [=](Import& n) {
    const int axis = normalized_axis(constant_int(n.b, n[1]), n.b.type(n[0]).rank());
    return ValueIds{n.b.add(Cumulate{kind, axis, n.get<bool>("exclusive"), n.get<bool>("reverse")}, {n[0]})};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Cumulate>();
    return op != nullptr && op->kind == kind &&
           e.emit({e.operand(0), e.constant(Tensor::scalar<int32_t>(op->axis))},
                  {{"exclusive", op->exclusive}, {"reverse", op->reverse}});
  };
  return {read, {write, kNumbers}};
}

ValueId read_einsum(Import& n) { return einsum(n.b, n.get<std::string>("equation"), n.inputs()); }

ValueId read_cross(Import& n) {
  Builder& b = n.b;
  const int last = normalized_axis(-1, b.type(n[0]).rank());
  require(b.type(n[0]).dims[last].may_equal(3), "its last axis must have 3 elements");
  const auto term = [&](ValueId x, ValueId y) {
    return b.binary(Mul, b.add(Gather{last}, {x, b.ints({1, 2, 0})}), b.add(Gather{last}, {y, b.ints({2, 0, 1})}));
  };
  return b.binary(Sub, term(n[0], n[1]), term(n[1], n[0]));
}

ValueId read_l2_loss(Import& n) {
  const ValueId flat = reshape(n.b, n[0], {-1});
  return with_number(n.b, Mul, n.b.add(Reduce{Reduce::Sum, {0}}, {n.b.binary(Mul, flat, flat)}), 0.5);
}

ValueId read_euclidean_norm(Import& n) {
  const Reduce sum = reduction(n.b, Reduce::Sum, n[0], n[1], n.get<bool>("keep_dims"));
  return n.b.unary(Unary::Sqrt, n.b.add(sum, {n.b.binary(Mul, n[0], n[0])}));
}

/// Zero wherever x is, and else x combined with y or with a function of it.
Reader unless_zero(Binary::Kind kind, std::optional<Unary::Kind> function = {}) {
  return [=](Import& n) {
    const ValueId result = n.b.binary(kind, n[0], function ? n.b.unary(*function, n[1]) : n[1]);
    return ValueIds{n.b.add(Select{}, {with_number(n.b, Equal, n[0], 0), n.b.scalar_like(n[0], 0), result})};
  };
}

ValueId read_approximate_equal(Import& n) {
  return with_number(n.b, Less, n.b.unary(Unary::Abs, n.b.binary(Sub, n[0], n[1])), n.get<float>("tolerance"));
}

/// The last point is `stop` itself, unless it is the only one.
ValueId read_lin_space(Import& n) {
  Builder& b = n.b;
  const ValueId at = cast(b, count_to(b, n[2]), b.type(n[0]));
  const ValueId gaps = with_number(b, Max, with_number(b, Sub, cast(b, n[2], b.type(n[0])), 1), 1);
  const ValueId points = b.binary(Add, b.binary(Mul, at, b.binary(Div, b.binary(Sub, n[1], n[0]), gaps)), n[0]);
  return b.add(Select{}, {b.binary(Equal, at, gaps), n[1], points});
}

ValueId read_broadcast_args(Import& n) { return broadcast_shapes(n.b, n[0], n[1]); }
ValueId read_invert(Import& n) { return with_bits_flipped(n.b, n[0]); }
ValueId read_bitcast(Import& n) { return n.b.add(Bitcast{n.get<DataType>("type")}, {n[0]}); }

Mapping shifting(Binary::Kind kind) {
  const auto read = [=](Import& n) { return ValueIds{shift_within_width(n.b, kind, n[0], n[1])}; };
  const auto write = [=](Export& e) {
    return e.op<Binary>() != nullptr && e.op<Binary>()->kind == kind && e.emit(e.operands());
  };
  return {read, {write, kNumbers}};
}

}  // namespace

Rows algebra_rows() {
  const std::string binary = "x: T, y: T -> z: T";
  const std::string running =
      "x: T, axis: Tidx -> out: T; exclusive: bool = false; reverse: bool = false; Tidx: type = int32";
  return {
      {"Cumsum", running, cumulate(Cumulate::Sum)},
      {"Cumprod", running, cumulate(Cumulate::Product)},
      {"Einsum", "inputs: N * T -> output: T; equation: string", read_einsum},
      {"Cross", "a: T, b: T -> product: T", read_cross},
      {"L2Loss", "t: T -> output: T", read_l2_loss},
      {"EuclideanNorm", "input: T, reduction_indices: Tidx -> output: T; keep_dims: bool = false; Tidx: type = int32",
       read_euclidean_norm},
      {"Xdivy", binary, unless_zero(Div)},
      {"Xlogy", binary, unless_zero(Mul, Unary::Log)},
      {"Xlog1py", binary, unless_zero(Mul, Unary::Log1p)},
      {"ApproximateEqual", "x: T, y: T -> z: bool; tolerance: float = 1e-05", read_approximate_equal},
      {"LinSpace", "start: T, stop: T, num: Tidx -> output: T; Tidx: type = int32", read_lin_space},
      {"BroadcastArgs", "s0: T, s1: T -> r0: T; T: type = int32", read_broadcast_args},
      {"Invert", "x: T -> y: T", read_invert},
      {"LeftShift", binary, shifting(ShiftLeft)},
      {"RightShift", binary, shifting(ShiftRight)},
      {"Bitcast", "input: T -> output: type", read_bitcast, {write_plainly<Bitcast>}},
  };
}

}  // namespace nnferry::tensorflow
