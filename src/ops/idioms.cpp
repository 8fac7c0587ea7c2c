#include "ops/idioms.h"

#include <cmath>
#include <numeric>

#include "ops/shape.h"

namespace nnferry {

std::vector<int64_t> axis_range(int64_t first, int64_t end) {
  std::vector<int64_t> axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

ValueId entry(Builder& b, ValueId list, int64_t index) { return slice_axis(b, list, 0, index, index + 1); }

ValueId size_of(Builder& b, ValueId x, int axis) { return entry(b, b.add(ShapeOf{}, {x}), axis); }

ValueId with_number(Builder& b, Binary::Kind kind, ValueId x, double number) {
  const bool scales = kind == Binary::Mul || kind == Binary::Div, shifts = kind == Binary::Add || kind == Binary::Sub;
  if ((scales && number == 1) || (shifts && number == 0)) return x;
  if (!is_float(b.type(x).dtype) && number != std::trunc(number)) refuse("it applies {} to integers", number);
  return b.binary(kind, x, b.scalar_like(x, number));
}

ValueId along_axis(Builder& b, ValueId vector, ValueId x, int axis) {
  Shape shape(b.type(x).rank() - normalized_axis(axis, b.type(x).rank()), 1);
  shape[0] = -1;
  return reshape(b, vector, shape);
}

ValueId flatten(Builder& b, ValueId x, int axis) {
  const Dims& dims = b.type(x).dims;
  const Dim rows = element_count(Dims(dims.begin(), dims.begin() + axis));
  const Dim columns = element_count(Dims(dims.begin() + axis, dims.end()));
  if ((rows.known() || columns.known()) && rows != 0 && columns != 0) return reshape(b, x, to_shape({rows, columns}));
  const auto count = [&](int first, int end) {
    ValueId total = first < end ? size_of(b, x, first) : b.ints({1});
    for (int i = first + 1; i < end; ++i) total = b.binary(Binary::Mul, total, size_of(b, x, i));
    return total;
  };
  return b.add(Reshape{}, {x, concat(b, {count(0, axis), count(axis, b.type(x).rank())}, 0)});
}

Shape kernel_of(const Type& weights) {
  require(weights.rank() > 2, "its weights {} have no window", weights.dims);
  Shape sizes;
  for (int i = 2; i < weights.rank(); ++i) sizes.push_back(weights.dims[i].value());
  return sizes;
}

ValueId transposed_weights(Builder& b, ValueId weights, int64_t groups) {
  Shape shape = kernel_of(b.type(weights));
  const int64_t inputs = b.type(weights).dims[0].value(), outputs = b.type(weights).dims[1].value();
  require(groups > 0 && inputs % groups == 0, "{} channels do not make {} groups", inputs, groups);
  const ValueId grouped = reshape(b, weights, {groups, inputs / groups, outputs, product(shape)});
  shape.insert(shape.begin(), groups * outputs);
  shape.push_back(inputs / groups);
  return reshape(b, transpose(b, grouped, {0, 2, 3, 1}), shape);
}

int64_t overhang(const WindowAxis& axis, Dim size) {
  int64_t after = std::min(axis.after + axis.stride, axis.span()) - 1;
  if (size.known()) after -= std::max<int64_t>(size.value() + axis.before + after - axis.span(), 0) % axis.stride;
  return std::max<int64_t>(after - axis.after, 0);
}

}  // namespace nnferry
