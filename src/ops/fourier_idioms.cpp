// What readers compose of the ops on complex numbers.
#include <numeric>

#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

ValueId part_of(Builder& b, ValueId x, ComplexPart::Kind kind) {
  const Node* made = b.producer<MakeComplex>(x);
  return made != nullptr ? made->inputs[kind] : b.add(ComplexPart{kind}, {x});
}

ValueId cut_or_padded(Builder& b, ValueId x, int64_t size) {
  const int last = b.type(x).rank() - 1;
  const Dim given = b.type(x).dims[last];
  if (given == size) return x;
  if (is_complex(b.type(x).dtype) && (!given.known() || given.value() < size)) {
    return make_complex(b, cut_or_padded(b, real_part(b, x), size), cut_or_padded(b, imaginary_part(b, x), size));
  }
  std::vector<int64_t> amounts(2 * last + 2);
  amounts.back() = given.known() ? size - given.value() : size;
  if (amounts.back() > 0) x = pad(b, x, amounts);
  return b.type(x).dims[last] == size ? x : slice_axis(b, x, last, 0, size);
}

}  // namespace

ValueId real_part(Builder& b, ValueId x) { return is_complex(b.type(x).dtype) ? part_of(b, x, ComplexPart::Real) : x; }

ValueId imaginary_part(Builder& b, ValueId x) {
  return is_complex(b.type(x).dtype) ? part_of(b, x, ComplexPart::Imaginary) : fill_like(b, x, 0);
}

ValueId make_complex(Builder& b, ValueId real, ValueId imaginary) {
  if (b.type(real).dims == b.type(imaginary).dims) return b.add(MakeComplex{}, {real, imaginary});
  return b.add(MakeComplex{}, {b.binary(Binary::Add, real, fill_like(b, imaginary, 0)),
                               b.binary(Binary::Add, imaginary, fill_like(b, real, 0))});
}

ValueId to_pairs(Builder& b, ValueId x) { return stack(b, {real_part(b, x), imaginary_part(b, x)}, -1); }

ValueId from_pairs(Builder& b, ValueId pairs) {
  const ValueIds parts = unstack(b, pairs, -1, 2);
  return b.add(MakeComplex{}, parts);
}

ValueId complex_arithmetic(Builder& b, Binary::Kind kind, ValueId left, ValueId right) {
  using enum Binary::Kind;
  const ValueId p = real_part(b, left), q = imaginary_part(b, left), r = real_part(b, right),
                s = imaginary_part(b, right);
  if (kind == Add || kind == Sub) return b.add(MakeComplex{}, {b.binary(kind, p, r), b.binary(kind, q, s)});
  const ValueId real = b.binary(kind == Mul ? Sub : Add, b.binary(Mul, p, r), b.binary(Mul, q, s));
  const ValueId imaginary = b.binary(kind == Mul ? Add : Sub, b.binary(Mul, q, r), b.binary(Mul, p, s));
  if (kind == Mul) return b.add(MakeComplex{}, {real, imaginary});
  // Twice by the magnitude, whose square might leave the range of floats.
  const ValueId size = b.add(ComplexPart{ComplexPart::Magnitude}, {right});
  const auto divided = [&](ValueId x) { return b.binary(Div, b.binary(Div, x, size), size); };
  return b.add(MakeComplex{}, {divided(real), divided(imaginary)});
}

ValueId transform(Builder& b, const Fourier& op, ValueId x, int axis) {
  require(op.length > 0, "its length is {}", op.length);
  const int rank = b.type(x).rank();
  std::vector<int64_t> order = axis_range(0, rank);
  std::swap(order[normalized_axis(axis, rank)], order.back());
  const auto swapped = [&](ValueId y) { return order.back() == rank - 1 ? y : transpose(b, y, order); };
  return swapped(b.add(op, {cut_or_padded(b, swapped(x), op.input_size())}));
}

ValueId transform_last_axes(Builder& b, ValueId x, const Shape& lengths, bool inverse, bool real) {
  const int count = static_cast<int>(lengths.size());
  require(count > 0 && count <= b.type(x).rank(), "{} has no {} axes to transform", b.type(x).dims, count);
  for (int step = 0; step < count; ++step) {
    const int i = inverse ? step : count - 1 - step;
    const bool is_trivial = i < count - 1 && lengths[i] == 1 && b.type(x).dims.end()[i - count] == 1;
    if (!is_trivial) x = transform(b, {lengths[i], inverse, real && i == count - 1}, x, i - count);
  }
  return x;
}

/// Gathers pieces as long as can be: those that both the size and the step are made of.
ValueId frames(Builder& b, ValueId x, int64_t size, int64_t step) {
  using enum Binary::Kind;
  require(size > 0 && step > 0 && std::max(size, step) <= Slice::kFar, "it has windows of {} at steps of {}", size,
          step);
  const int last = b.type(x).rank() - 1;
  const int64_t piece = std::gcd(size, step);
  const auto number = [&](int64_t value) { return b.constant(Tensor::scalar(static_cast<int32_t>(value))); };
  const ValueId length = size_of(b, x, last), outer = slice_axis(b, b.add(ShapeOf{}, {x}), 0, 0, last);
  const ValueId pieces = with_number(b, FloorDiv, length, static_cast<double>(piece));
  const ValueId count =
      b.binary(Max, b.binary(FloorDiv, b.binary(Add, length, number(step - size)), number(step)), number(0));
  const ValueId starts =
      b.binary(Mul, b.add(Range{}, {number(0), reshape(b, count, {}), number(1)}), number(step / piece));
  const ValueId indices =
      b.binary(Add, unsqueeze(b, starts, 1), b.add(Range{}, {number(0), number(size / piece), number(1)}));
  const ValueId ends =
      concat(b, {b.ints(std::vector<int64_t>(last, Slice::kFar)), b.binary(Mul, pieces, number(piece))}, 0);
  const ValueId whole = b.add(Slice{Shape(last + 1, 1)}, {x, b.ints(Shape(last + 1, 0)), ends});
  const ValueId table = b.add(Reshape{}, {whole, concat(b, {outer, pieces, b.ints({piece})}, 0)});
  return b.add(Reshape{}, {b.add(Gather{last}, {table, indices}), concat(b, {outer, count, b.ints({size})}, 0)});
}

}  // namespace nnferry
