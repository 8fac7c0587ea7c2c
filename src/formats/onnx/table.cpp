#include "formats/onnx/table.h"

#include <cmath>
#include <numeric>

#include "ops/shape.h"

namespace nnferry::onnx {

Row::Row(std::string name, Reader read) : name(std::move(name)), read(std::move(read)) {}

Row::Row(std::string name, const Translation& read, std::optional<Op> same_as)
    : name(std::move(name)), read([read](Import& n) { return ValueIds{read(n)}; }), same_as(std::move(same_as)) {}

const std::map<std::string, Row, std::less<>>& operator_table() {
  static const auto table = [] {
    std::map<std::string, Row, std::less<>> rows;
    for (const auto family :
         {elementwise_rows, movement_rows, network_rows, quantization_rows, reduction_rows, resize_rows, shape_rows}) {
      for (const Row& row : family()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  return table;
}

int64_t integer(Import& n, std::string_view name, int64_t absent) {
  return n.has(name) ? n.get<int64_t>(name) : absent;
}

float real(Import& n, std::string_view name, float absent) { return n.has(name) ? n.get<float>(name) : absent; }

std::string text(Import& n, std::string_view name, const std::string& absent) {
  return n.has(name) ? n.get<std::string>(name) : absent;
}

Ints integers(Import& n, std::string_view name, const Ints& absent) { return n.has(name) ? n.get<Ints>(name) : absent; }

int axis_of(Import& n, int64_t absent) { return normalized_axis(integer(n, "axis", absent), n.b.type(n[0]).rank()); }

Ints moved_list(Import& n, std::string_view name, size_t input, int since) {
  if (opset(n) < since) {
    require(n.optional_input(input) == kNone, "it takes {} as an input only from opset {}", name, since);
    return integers(n, name);
  }
  return n.optional_input(input) == kNone ? Ints() : constant_ints(n.b, n[input]);
}

Ints axis_range(int64_t first, int64_t end) {
  Ints axes(std::max<int64_t>(end - first, 0));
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

}  // namespace nnferry::onnx
