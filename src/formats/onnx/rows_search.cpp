// Operators that sort or search elements, or draw them at random.
#include <bit>

#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "ops/indexing.h"
#include "ops/random.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueIds read_top_k(Import& n) {
  Builder& b = n.b;
  n.ignore("sorted");  // without it, any order will do
  const int axis = axis_of(n, -1), last = b.type(n[0]).rank() - 1;
  const auto ordered = [&](ValueId x) { return flag(n, "largest", true) ? x : in_opposite_order(b, x); };
  const ValueId k = opset(n) < 10 ? b.ints({n.get<int64_t>("k")}) : n[1];
  const ValueIds top = b.add_all(TopK{}, {move_axis(b, ordered(n[0]), axis, last), k});
  return {ordered(move_axis(b, top[0], last, axis)), move_axis(b, cast(b, top[1], kInt64), last, axis)};
}

ValueId read_non_zero(Import& n) {
  if (n.b.type(n[0]).rank() == 0) refuse("runtimes disagree on the shape of its result for a scalar");
  return transpose(n.b, n.b.add(NonZero{}, {n[0]}), {1, 0});
}

ValueIds read_unique(Import& n) {
  Builder& b = n.b;
  const int axis = n.has("axis") ? axis_of(n, 0) : 0;
  const ValueId parts = n.has("axis") ? move_axis(b, n[0], axis, 0) : reshape(b, n[0], {-1});
  const ValueIds found = b.add_all(Unique{flag(n, "sorted", true)}, {parts});
  const ValueId beyond = filled(b, size_of(b, found[0], 0), b.ints({Slice::kFar}));
  const ValueId first =
      b.add(ScatterNd{ScatterNd::Min}, {beyond, unsqueeze(b, found[1], 1), positions_along(b, found[1], 0)});
  return {move_axis(b, found[0], 0, axis), cast(b, first, kInt64), cast(b, found[1], kInt64),
          cast(b, occurrences(b, found[0], found[1]), kInt64)};
}

DataType stated_type(Import& n, DataType absent) {
  return n.has("dtype") ? element_type(n.get<int64_t>("dtype")) : absent;
}

/// Every seed counts here, 0 too.
Random seeded(Import& n, Random::Kind kind, DataType dtype) {
  if (!n.has("seed")) return {kind, dtype};
  return {kind, dtype, std::bit_cast<uint32_t>(n.get<float>("seed")), 1};
}

/// Shaped like its input, if it has one.
Row random(const char* name, Random::Kind kind) {
  return {name, [kind](Import& n) {
            Builder& b = n.b;
            const bool is_alike = !n.inputs().empty();
            const Random op = seeded(n, kind, stated_type(n, is_alike ? b.type(n[0]).dtype : DataType::Float32));
            const ValueId drawn = b.add(op, {is_alike ? b.add(ShapeOf{}, {n[0]}) : b.ints(n.get<Ints>("shape"))});
            const double shift = real(n, kind == Random::Normal ? "mean" : "low", 0);
            const double scale = kind == Random::Normal ? real(n, "scale", 1) : real(n, "high", 1) - shift;
            return with_number(b, Add, with_number(b, Mul, drawn, scale), shift);
          }};
}

ValueId read_bernoulli(Import& n) {
  Builder& b = n.b;
  const ValueId drawn = b.add(seeded(n, Random::Uniform, DataType::Float32), {b.add(ShapeOf{}, {n[0]})});
  return cast(b, b.binary(Less, drawn, cast(b, n[0], kFloat32)), {stated_type(n, b.type(n[0]).dtype)});
}

ValueId read_multinomial(Import& n) {
  return draw_classes(n.b, seeded(n, Random::Uniform, DataType::Float32), n[0],
                      n.b.ints({integer(n, "sample_size", 1)}), stated_type(n, DataType::Int32));
}

}  // namespace

Rows search_rows() {
  return {
      {"Bernoulli", read_bernoulli},
      {"Multinomial", read_multinomial},
      {"NonZero", read_non_zero},
      random("RandomNormal", Random::Normal),
      random("RandomNormalLike", Random::Normal),
      random("RandomUniform", Random::Uniform),
      random("RandomUniformLike", Random::Uniform),
      {"TopK", read_top_k},
      {"Unique", read_unique},
  };
}

}  // namespace nnferry::onnx
