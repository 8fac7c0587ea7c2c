// Operators that place elements by index, or pick them by a pattern.
#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ScatterNd stated_scatter(Import& n) {
  static const std::map<std::string, ScatterNd::Kind> kinds{{"none", ScatterNd::Replace},
                                                            {"add", ScatterNd::Sum},
                                                            {"mul", ScatterNd::Product},
                                                            {"max", ScatterNd::Max},
                                                            {"min", ScatterNd::Min}};
  const std::string name = text(n, "reduction", "none");
  if (!kinds.contains(name)) refuse("the reduction \"{}\" is not supported", name);
  return {kinds.at(name), /*from_end=*/true};
}

ValueId read_scatter_nd(Import& n) { return n.b.add(stated_scatter(n), {n[0], n[1], n[2]}); }
ValueId read_scatter_elements(Import& n) {
  return scatter_elements(n.b, stated_scatter(n), n[0], n[1], n[2], axis_of(n, 0));
}
ValueId read_gather_elements(Import& n) { return gather_elements(n.b, n[0], n[1], axis_of(n, 0), /*from_end=*/true); }

/// Writes the steps of an update into a cache, from a position of its own for each entry of the batch.
ValueId read_tensor_scatter(Import& n) {
  Builder& b = n.b;
  const int axis = axis_of(n, -2);
  const std::string mode = text(n, "mode", "linear");
  require(axis > 0 && (mode == "linear" || mode == "circular"), "it has the axis {} and the mode {}", axis, mode);
  const ValueId cache = move_axis(b, n[0], axis, 1), update = move_axis(b, n[1], axis, 1);
  ValueId steps = count_to(b, size_of(b, update, 1));
  if (n.optional_input(2) != kNone) steps = b.binary(Add, unsqueeze(b, cast(b, n[2], kInt32), 1), steps);
  if (mode == "circular") steps = b.binary(FloorMod, steps, size_of(b, cache, 1));
  ValueIds places{unsqueeze(b, count_to(b, size_of(b, update, 0)), 1), steps};
  for (ValueId& place : places) place = b.add(Broadcast{}, {place, sizes_of(b, update, 0, 2)});
  return move_axis(b, b.add(ScatterNd{}, {cache, stack(b, places, 2), update}), 1, axis);
}

ValueId read_compress(Import& n) {
  const ValueId kept = positions_where(n.b, n[1]);
  return n.has("axis") ? n.b.add(Gather{axis_of(n, 0)}, {n[0], kept})
                       : n.b.add(Gather{}, {reshape(n.b, n[0], {-1}), kept});
}

ValueId read_one_hot(Import& n) {
  Builder& b = n.b;
  const ValueId depth = reshape(b, cast(b, n[1], kInt64), {});
  const ValueId indices = opset(n) < 11 ? cast(b, n[0], kInt64) : from_start(b, n[0], depth);
  return one_hot(b, indices, depth, entry(b, n[2], 1), entry(b, n[2], 0), integer(n, "axis", -1));
}

/// Before opset 13 it spans all axes from the given one on.
ValueId read_hardmax(Import& n) {
  Builder& b = n.b;
  const bool flattens = opset(n) < 13;
  const ValueId x = flattens ? flatten(b, n[0], axis_of(n, 1)) : n[0];
  const int axis = flattens ? 1 : axis_of(n, -1);
  const ValueId best = b.add(ArgReduce{true, axis, DataType::Int32}, {x});
  const ValueId marks = one_hot(b, best, size_of(b, x, axis), b.scalar_like(x, 1), b.scalar_like(x, 0), axis);
  return b.add(Reshape{}, {marks, b.add(ShapeOf{}, {n[0]})});
}

ValueId read_reverse_sequence(Import& n) {
  return reverse_sequences(n.b, n[0], n[1], integer(n, "batch_axis", 1), integer(n, "time_axis", 0));
}

ValueId read_eye_like(Import& n) {
  Builder& b = n.b;
  require(b.type(n[0]).rank() == 2, "its input {} is no matrix", b.type(n[0]).dims);
  const DataType dtype = n.has("dtype") ? element_type(n.get<int64_t>("dtype")) : b.type(n[0]).dtype;
  const auto offset = static_cast<double>(std::clamp(integer(n, "k", 0), -Slice::kFar, Slice::kFar));
  return cast(b, with_number(b, Equal, diagonal_offsets(b, n[0]), offset), {dtype});
}

}  // namespace

Rows indexing_rows() {
  return {
      {"Compress", read_compress},
      {"EyeLike", read_eye_like},
      {"GatherElements", read_gather_elements},
      {"Hardmax", read_hardmax},
      {"OneHot", read_one_hot},
      {"ReverseSequence", read_reverse_sequence},
      {"Scatter", read_scatter_elements},
      {"ScatterElements", read_scatter_elements},
      {"ScatterND", read_scatter_nd},
      {"TensorScatter", read_tensor_scatter},
  };
}

}  // namespace nnferry::onnx
