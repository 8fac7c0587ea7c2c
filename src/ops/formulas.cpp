#include "ops/formulas.h"

#include "ops/idioms.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry {

using enum Binary::Kind;

ValueId elu(Builder& b, ValueId x, double alpha) {
  const ValueId plain = b.unary(Unary::Elu, x);
  return alpha == 1 ? plain : with_number(b, PRelu, plain, alpha);
}

ValueId hard_sigmoid(Builder& b, ValueId x, double slope, double offset) {
  return b.add(Clamp{0, 1}, {with_number(b, Add, with_number(b, Mul, x, slope), offset)});
}

ValueId truncated_remainder(Builder& b, ValueId dividend, ValueId divisor) {
  if (!is_float(b.type(dividend).dtype))
    return b.binary(Sub, dividend, b.binary(Mul, b.binary(Div, dividend, divisor), divisor));
  const ValueId size = b.binary(FloorMod, b.unary(Unary::Abs, dividend), b.unary(Unary::Abs, divisor));
  return b.binary(Mul, size, b.unary(Unary::Sign, dividend));
}

ValueId wrapping_cast(Builder& b, ValueId x, DataType to) {
  const bool may_wrap = is_float(b.type(x).dtype) && is_integer(to) && element_size(to) < 4;
  return cast(b, may_wrap ? cast(b, x, {DataType::Int32}) : x, {to});
}

ValueId bucketize(Builder& b, ValueId x, const std::vector<float>& borders) {
  const Encoding real{b.type(x).dtype == DataType::Float64 ? DataType::Float64 : DataType::Float32};
  const ValueId sorted = cast(b, b.constant(Tensor::of(borders)), real);
  return search_sorted(b, sorted, cast(b, x, real), /*at_most=*/true);
}

ValueId softmax_along(Builder& b, ValueId x, int64_t axis, bool log) {
  const int last = b.type(x).rank() - 1, along = normalized_axis(axis, last + 1);
  return move_axis(b, b.add(Softmax{log}, {move_axis(b, x, along, last)}), last, along);
}

ValueId softmax_from(Builder& b, ValueId x, int axis, bool log) {
  if (axis == b.type(x).rank() - 1) return b.add(Softmax{log}, {x});
  return b.add(Reshape{}, {b.add(Softmax{log}, {flatten(b, x, axis)}), b.add(ShapeOf{}, {x})});
}

}  // namespace nnferry
