// Constants, shapes and views.
#include <algorithm>

#include "formats/onnx/table.h"
#include "graph/limits.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

ValueId read_constant(Import& n) {
  if (n.has("value_float")) return n.b.constant(Tensor::scalar(n.get<float>("value_float")));
  if (n.has("value_int")) return n.b.constant(Tensor::scalar(n.get<int64_t>("value_int")));
  if (n.has("value_ints")) return n.b.constant(Tensor::of(n.get<Ints>("value_ints")));
  if (n.has("value_floats")) return n.b.constant(Tensor::of(n.get<std::vector<float>>("value_floats")));
  if (n.has("value_string")) return n.b.constant(Tensor::of_strings({n.get<std::string>("value_string")}, {}));
  if (n.has("value_strings")) {
    const auto& texts = n.get<std::vector<std::string>>("value_strings");
    return n.b.constant(Tensor::of_strings(texts, {std::ssize(texts)}));
  }
  if (!n.has("value")) n.expect_all_consumed();
  return n.b.constant(n.get<Tensor>("value"));
}

ValueId read_constant_of_shape(Import& n) {
  const Tensor value = n.has("value") ? n.get<Tensor>("value") : Tensor::scalar(0.0f);
  return n.b.add(Broadcast{}, {reshape(n.b, n.b.constant(value), {}), n[0]});
}

ValueId read_shape(Import& n) {
  const ValueId shape = n.b.add(ShapeOf{DataType::Int64}, {n[0]});
  if (!n.has("start") && !n.has("end")) return shape;
  const auto bound = [&](const char* name, int64_t absent) {
    return std::clamp(integer(n, name, absent), -Slice::kFar, Slice::kFar);
  };
  return slice_axis(n.b, shape, 0, bound("start", 0), bound("end", Slice::kFar));
}

ValueId read_size(Import& n) {
  return n.b.add(Reduce{Reduce::Product, {0}}, {n.b.add(ShapeOf{DataType::Int64}, {n[0]})});
}

/// A size of 0 stands for that of the same axis of the input.
ValueId read_reshape(Import& n) {
  Builder& b = n.b;
  const Dims asked = b[n[1]].entries();
  const bool is_followed = b.is_constant(n[1]) || b[n[1]].tracked;
  if (flag(n, "allowzero") || asked.empty() || (is_followed && std::ranges::count(asked, Dim(0)) == 0)) {
    return b.add(Reshape{}, {n[0], n[1]});
  }
  ValueIds sizes;
  for (int i = 0; i < std::ssize(asked); ++i) {
    ValueId size = cast(b, entry(b, n[1], i), kInt32);
    if (i < b.type(n[0]).rank() && asked[i].may_equal(0)) {
      const ValueId own = size_of(b, n[0], i);
      if (asked[i].known()) size = own;
      if (!is_followed) size = b.add(Select{}, {with_number(b, Binary::Equal, size, 0), own, size});
    }
    sizes.push_back(size);
  }
  return b.add(Reshape{}, {n[0], concat(b, sizes, 0)});
}

ValueId read_flatten(Import& n) {
  const int rank = n.b.type(n[0]).rank();
  return flatten(n.b, n[0], integer(n, "axis", 1) == rank ? rank : axis_of(n, 1));
}

ValueId read_unsqueeze(Import& n) {
  const Ints axes = moved_list(n, "axes", 1, 13);
  require(std::ssize(axes) <= limit(Limit::Rank), "it adds {} axes", axes.size());
  ValueId x = n[0];
  for (const int axis : normalized_axes(axes, n.b.type(x).rank() + static_cast<int>(axes.size()))) {
    x = unsqueeze(n.b, x, axis);
  }
  return x;
}

/// Either side may have the 1 that gives way.
ValueId read_expand(Import& n) {
  Builder& b = n.b;
  const Dims &own = b.type(n[0]).dims, asked = b[n[1]].entries();
  ValueIds sizes;
  for (int64_t back = std::max(std::ssize(own), std::ssize(asked)); back > 0; --back) {
    const int64_t i = std::ssize(own) - back, k = std::ssize(asked) - back;
    const auto kept = [&] { return size_of(b, n[0], static_cast<int>(i)); };
    if (k < 0 || (i >= 0 && (asked[k] == 1 || asked[k] == own[i]))) {
      sizes.push_back(kept());
      continue;
    }
    const ValueId size = cast(b, entry(b, n[1], k), kInt32);
    const bool decides = i < 0 || own[i] == 1 || asked[k].known();
    sizes.push_back(decides ? size : b.add(Select{}, {with_number(b, Binary::Equal, size, 1), kept(), size}));
  }
  return sizes.empty() ? n[0] : b.add(Broadcast{}, {n[0], concat(b, sizes, 0)});
}

/// Steps that lead away from the limit give no elements.
ValueId read_range(Import& n) {
  Builder& b = n.b;
  if (is_float(b.type(n[0]).dtype) && element_size(b.type(n[0]).dtype) == 2) refuse("16-bit floats are not supported");
  n.ignore("stash_type");
  // Exporters also give vectors of one element.
  const auto scalar = [&](size_t input) { return b.type(n[input]).rank() == 1 ? squeeze(b, n[input], {0}) : n[input]; };
  const ValueId start = scalar(0), end = scalar(1), step = scalar(2);
  const ValueId rises = with_number(b, Binary::Greater, step, 0);
  const ValueId limit = b.add(Select{}, {rises, b.binary(Binary::Max, start, end), b.binary(Binary::Min, start, end)});
  return b.add(Range{}, {start, limit, step});
}

}  // namespace

Rows shape_rows() {
  return {
      {"Constant", read_constant},
      {"ConstantOfShape", read_constant_of_shape},
      {"Expand", read_expand},
      {"Flatten", read_flatten},
      {"Range", read_range, Range{}},
      {"Reshape", read_reshape},
      {"Shape", read_shape},
      {"Size", read_size},
      {"Squeeze", [](Import& n) { return squeeze(n.b, n[0], moved_list(n, "axes", 1, 13)); }},
      {"Unsqueeze", read_unsqueeze},
  };
}

}  // namespace nnferry::onnx
