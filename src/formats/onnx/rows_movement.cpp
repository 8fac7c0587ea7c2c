// Operators that move or pick elements.
#include <algorithm>

#include "formats/onnx/table.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

ValueId read_transpose(Import& n) {
  Ints reversed = axis_range(0, n.b.type(n[0]).rank());
  std::ranges::reverse(reversed);
  return transpose(n.b, n[0], integers(n, "perm", reversed));
}

/// Entry `index` of a list of positions, as an int32. What lies beyond that is beyond any axis too.
ValueId position(Builder& b, ValueId list, int64_t index) {
  // A list with a huge entry is not followed, so its parts are taken from where they were joined.
  const Node* joined = b.producer<Concat>(list);
  const bool in_parts = joined != nullptr &&
                        std::ranges::all_of(joined->inputs, [&](ValueId part) { return b.type(part).dims == Dims{1}; });
  const ValueId at = in_parts ? joined->inputs[index] : entry(b, list, index);
  const ValueId low = with_number(b, Binary::Max, at, -Slice::kFar);
  return cast(b, with_number(b, Binary::Min, low, Slice::kFar), kInt32);
}

ValueId read_slice(Import& n) {
  Builder& b = n.b;
  const auto list = [&](const char* name, int input) { return opset(n) < 10 ? b.ints(n.get<Ints>(name)) : n[input]; };
  const ValueId starts = list("starts", 1), ends = list("ends", 2);
  const size_t count = b[starts].entries().size();
  Ints axes = moved_list(n, "axes", 3, 10), steps = moved_list(n, "steps", 4, 10);
  if (axes.empty()) axes = axis_range(0, static_cast<int64_t>(count));
  if (steps.empty()) steps.assign(count, 1);
  require(axes.size() == count && steps.size() == count && b[ends].entries().size() == count,
          "its starts, ends, axes and steps differ in length");
  if (count == 0) return n[0];
  const int rank = b.type(n[0]).rank();
  Slice slice{Ints(rank, 1)};
  ValueIds begin(rank, b.ints({0})), end(rank, b.ints({Slice::kFar}));
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int axis = normalized_axis(axes[i], rank);
    slice.steps[axis] = std::clamp(steps[i], -Slice::kFar, Slice::kFar);
    begin[axis] = position(b, starts, i);
    end[axis] = position(b, ends, i);
    if (steps[i] > 0) continue;
    if (b[end[axis]].uniform_value() == Slice::kFar)
      refuse("runtimes disagree on stepping back to the largest integer");
    // Unlike in Python, a start before the first element is the first element.
    if (b[begin[axis]].uniform_value().value_or(-2) < -1) {
      begin[axis] = b.binary(Binary::Max, begin[axis], b.unary(Unary::Neg, size_of(b, n[0], axis)));
    }
  }
  return b.add(slice, {n[0], concat(b, begin, 0), concat(b, end, 0)});
}

ValueIds read_split(Import& n) {
  const int axis = axis_of(n, 0);
  const auto parts = static_cast<int64_t>(n.output_count());
  Ints sizes = moved_list(n, "split", 1, 13);
  require(parts > 0 && integer(n, "num_outputs", parts) == parts && (sizes.empty() || std::ssize(sizes) == parts),
          "its parts and its {} outputs differ in number", parts);
  if (!sizes.empty()) return split(n.b, n[0], axis, sizes);
  const Dim whole = n.b.type(n[0]).dims[axis];
  if (opset(n) < 18 || !whole.known()) return split_evenly(n.b, n[0], axis, parts);
  sizes.assign(parts, ceil_div(whole.value(), parts));
  sizes.back() = -1;
  return split(n.b, n[0], axis, sizes);
}

/// The edges repeated, or the other end wrapped around, by a look-up.
ValueId pad_by_index(Builder& b, ValueId x, int axis, int64_t before, int64_t after, bool wrap) {
  if (before == 0 && after == 0) return x;
  const ValueId size = reshape(b, size_of(b, x, axis), {});
  const ValueId at =
      b.add(Range{}, {b.scalar_like(size, -before), with_number(b, Binary::Add, size, after), b.scalar_like(size, 1)});
  const ValueId inside =
      wrap ? b.binary(Binary::FloorMod, at, size)
           : b.binary(Binary::Min, with_number(b, Binary::Max, at, 0), with_number(b, Binary::Sub, size, 1));
  return b.add(Gather{axis}, {x, inside});
}

/// `amounts` has what goes before and after each axis.
ValueId crop(Builder& b, ValueId x, const Ints& amounts) {
  for (int axis = 0; axis < b.type(x).rank(); ++axis) {
    const int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    if (before + after > 0) x = slice_axis(b, x, axis, before, after > 0 ? -after : Slice::kFar);
  }
  return x;
}

ValueId read_pad(Import& n) {
  Builder& b = n.b;
  ValueId x = n[0];
  const int rank = b.type(x).rank();
  const std::string mode = text(n, "mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") refuse("it has the mode {}", mode);
  const ValueId pads = opset(n) < 11 ? b.ints(n.get<Ints>("pads")) : n[1];
  const Ints axes = n.optional_input(3) == kNone ? axis_range(0, rank) : constant_ints(b, n[3]);
  require(b[pads].entries().size() == 2 * axes.size() && rank > 0, "its pads do not fit {} axes", axes.size());
  ValueIds amounts(2 * rank, b.ints({0}));
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int axis = normalized_axis(axes[i], rank);
    amounts[2 * axis] = position(b, pads, i);
    amounts[2 * axis + 1] = position(b, pads, i + std::ssize(axes));
  }
  // A negative amount crops. One that is only known at run time is an error then.
  Ints crops;
  for (ValueId& amount : amounts) {
    crops.push_back(static_cast<int64_t>(std::max(0.0, -b[amount].uniform_value().value_or(0))));
    if (crops.back() > 0) amount = b.ints({0});
  }
  const ValueId list = reshape(b, concat(b, amounts, 0), {rank, 2});
  const ValueId fill = n.optional_input(2) == kNone ? b.scalar_like(x, real(n, "value", 0)) : n[2];
  if (mode == "constant") return crop(b, pad(b, x, list, reshape(b, fill, {})), crops);
  x = crop(b, x, crops);
  if (mode == "reflect") return b.add(Pad{Pad::Reflect}, {x, list});
  const Ints known = constant_ints(b, list);
  for (int axis = 0; axis < rank; ++axis) {
    x = pad_by_index(b, x, axis, known[2 * axis], known[2 * axis + 1], mode == "wrap");
  }
  return x;
}

ValueId read_gather(Import& n) {
  const int axis = axis_of(n, 0);
  if (!n.b.is_constant(n[1])) return n.b.add(Gather{.axis = axis, .from_end = true}, {n[0], n[1]});
  return n.b.add(Gather{axis}, {n[0], from_start(n.b, n[1], length_of(n.b, n[0], axis))});
}

ValueId read_gather_nd(Import& n) {
  const int batch_dims = normalized_axis(integer(n, "batch_dims", 0), n.b.type(n[0]).rank());
  return gather_nd_in_batches(n.b, {.from_end = true}, n[0], n[1], batch_dims);
}

/// Channels, taken as a matrix with so many rows, column by column.
ValueId shuffle_channels(Builder& b, ValueId x, int64_t rows) {
  const int64_t channels = b.type(x).dims[3].value();
  require(rows > 0 && channels % rows == 0, "its {} channels do not fit its blocks", channels);
  const ValueId zero = b.constant(Tensor::scalar(int32_t{0}));
  const ValueId all = b.add(Range{}, {zero, b.scalar_like(zero, channels), b.scalar_like(zero, 1)});
  return b.add(Gather{3}, {x, reshape(b, transpose(b, reshape(b, all, {rows, -1}), {1, 0}), {-1})});
}

/// In the mode CRD, the position within a block is the less significant part of the channel.
ValueId move_blocks(Import& n, BlockMove::Kind kind) {
  Builder& b = n.b;
  const int64_t side = n.get<int64_t>("blocksize"), area = checked_product(side, side);
  const std::string mode = text(n, "mode", "DCR");
  require(b.type(n[0]).rank() == 4 && side > 0, "{} has no blocks of size {}", b.type(n[0]).dims, side);
  require(mode == "DCR" || mode == "CRD", "there is no mode {}", mode);
  ValueId x = channels_to_last(b, n[0]);
  if (mode == "CRD" && kind == BlockMove::DepthToSpace) x = shuffle_channels(b, x, b.type(x).dims[3].value() / area);
  x = b.add(BlockMove{kind, {side, side}}, {x});
  if (mode == "CRD" && kind == BlockMove::SpaceToDepth) x = shuffle_channels(b, x, area);
  return channels_to_first(b, x);
}

ValueId read_trilu(Import& n) {
  Builder& b = n.b;
  const ValueId diagonal = n.optional_input(1) == kNone ? b.ints({0}) : position(b, reshape(b, n[1], {1}), 0);
  const Binary::Kind side = flag(n, "upper", true) ? Binary::GreaterEqual : Binary::LessEqual;
  const ValueId kept = b.binary(side, diagonal_offsets(b, n[0]), diagonal);
  return b.add(Select{}, {kept, n[0], b.scalar_like(n[0], 0)});
}

/// An odd element is cropped from the end, or added to it.
ValueId read_center_crop_pad(Import& n) {
  Builder& b = n.b;
  const int rank = b.type(n[0]).rank();
  const Ints axes = integers(n, "axes", axis_range(0, rank));
  require(b[n[1]].entries().size() == axes.size(), "its shape does not fit {} axes", axes.size());
  ValueIds begins(rank, b.ints({0})), ends(rank, b.ints({Slice::kFar})), amounts(2 * rank, b.ints({0}));
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int axis = normalized_axis(axes[i], rank);
    const ValueId wanted = position(b, n[1], i), surplus = b.binary(Binary::Sub, size_of(b, n[0], axis), wanted);
    const ValueId cropped = with_number(b, Binary::Max, surplus, 0), added = b.binary(Binary::Sub, cropped, surplus);
    begins[axis] = with_number(b, Binary::Div, cropped, 2);
    ends[axis] = b.binary(Binary::Add, begins[axis], wanted);
    amounts[2 * axis] = with_number(b, Binary::Div, added, 2);
    amounts[2 * axis + 1] = b.binary(Binary::Sub, added, amounts[2 * axis]);
  }
  const ValueId centre = b.add(Slice{Ints(rank, 1)}, {n[0], concat(b, begins, 0), concat(b, ends, 0)});
  return pad(b, centre, reshape(b, concat(b, amounts, 0), {rank, 2}));
}

ValueId read_concat(Import& n) {
  for (size_t i = 0; i < n.inputs().size(); ++i) require(n.inputs()[i] != kNone, "its input {} is missing", i);
  return concat(n.b, n.inputs(), n.get<int64_t>("axis"));
}

}  // namespace

Rows movement_rows() {
  return {
      {"CenterCropPad", read_center_crop_pad},
      {"Concat", read_concat},
      {"DepthToSpace", [](Import& n) { return move_blocks(n, BlockMove::DepthToSpace); }},
      {"Gather", read_gather},
      {"GatherND", read_gather_nd},
      {"Pad", read_pad},
      {"Slice", read_slice},
      {"SpaceToDepth", [](Import& n) { return move_blocks(n, BlockMove::SpaceToDepth); }},
      {"Split", read_split},
      {"Tile",
       [](Import& n) {
         return n.b.add(Tile{}, {n[0], n[1]});
       }},
      {"Transpose", read_transpose},
      {"Trilu", read_trilu},
  };
}

}  // namespace nnferry::onnx
