// Operators that move, pick or make up elements, and those that frame a graph.
#include <algorithm>

#include "formats/ascend/layout.h"
#include "formats/ascend/messages.h"
#include "formats/ascend/table.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry::ascend {
namespace {

/// The codec deals with these, and leaves a node only where it has an obstacle.
ValueIds read_nothing(Import& /*n*/) { return {}; }

ValueId read_identity(Import& n) { return required(n, 0); }

/// Sizes or positions that may be computed, or an attribute in the operators whose names end in D.
ValueId list_value(Import& n, size_t input, std::string_view name) {
  return n.optional_input(input) != kNone ? n[input] : n.b.ints(n.get<Ints>(name));
}

int64_t one_number(Import& n, size_t input, std::string_view name) {
  const Ints list = list_operand(n, input, name);
  require(list.size() == 1, "its {} has {} entries", name, list.size());
  return list[0];
}

/// Tiling leaves the logical tensor as it is. Only its two ends may order their axes differently.
ValueId read_trans_data(Import& n) {
  for (const char* name : {"src_format", "dst_format", "src_subformat", "dst_subformat", "groups"}) n.ignore(name);
  const ValueId x = required(n, 0);
  const std::string from = text(n, order_key(0)), to = text(n, kResultOrder);
  const Type &input = n.b.type(x), &result = n.declared();
  if (from != to && names_four_axes(from) && names_four_axes(to)) {
    if (input.rank() == 4 && result.rank() == 4) return reorder(n.b, x, from, to);
    if (input.shape() != result.shape()) refuse("it changes both the rank and the order of the axes");
  }
  return input.shape() == result.shape() ? x : reshape(n.b, x, result.shape());
}

/// As in Caffe, the new sizes may replace only some axes, and a 0 copies a size.
ValueId read_reshape(Import& n) {
  n.ignore("shape");  // where the input has it too
  const ValueId shape = list_value(n, 1, "shape");
  const ValueId x = required(n, 0);
  const Dims dims = n.b.type(x).dims;
  const int64_t rank = std::ssize(dims), axis = integer(n, "axis", 0), count = integer(n, "num_axes", -1);
  const int64_t first = axis < 0 ? axis + rank + 1 : axis;
  require(first >= 0 && first <= rank && count >= -1 && count <= rank - first, "its axes lie outside {}", dims);
  const int64_t end = count == -1 ? rank : first + count;
  const Dims sizes = n.b[shape].entries();
  const bool copies = !flag(n, "allowzero") && std::ranges::count(sizes, Dim(0)) > 0;
  if (!copies && first == 0 && end == rank) return n.b.add(Reshape{}, {x, shape});
  const ValueId own = n.b.add(ShapeOf{}, {x}), asked = cast(n.b, reshape(n.b, shape, {-1}), {DataType::Int32});
  ValueIds parts{slice_axis(n.b, own, 0, 0, first)};
  for (int64_t i = 0; i < std::ssize(sizes); ++i)
    parts.push_back(copies && sizes[i] == 0 ? entry(n.b, own, first + i) : entry(n.b, asked, i));
  parts.push_back(slice_axis(n.b, own, 0, end, rank));
  return n.b.add(Reshape{}, {x, concat(n.b, parts, 0)});
}

ValueId read_flatten(Import& n) {
  const int rank = n.b.type(n[0]).rank();
  const int64_t axis = integer(n, "axis", 1);
  return flatten(n.b, required(n, 0), axis == rank ? rank : normalized_axis(axis, rank));
}

ValueId read_flatten_v2(Import& n) {
  const int rank = n.b.type(n[0]).rank(), first = normalized_axis(integer(n, "axis", 1), rank);
  const int last = normalized_axis(integer(n, "end_axis", -1), rank);
  const ValueId own = n.b.add(ShapeOf{}, {n[0]});
  const ValueIds parts{slice_axis(n.b, own, 0, 0, first), n.b.ints({-1}), slice_axis(n.b, own, 0, last + 1, rank)};
  return n.b.add(Reshape{}, {required(n, 0), concat(n.b, parts, 0)});
}

ValueId read_squeeze(Import& n) { return squeeze(n.b, required(n, 0), integers(n, "axis")); }

ValueId read_unsqueeze(Import& n) {
  ValueId x = required(n, 0);
  const Ints axes = list_operand(n, 1, "axes");
  for (const int axis : normalized_axes(axes, n.b.type(x).rank() + static_cast<int>(axes.size())))
    x = unsqueeze(n.b, x, axis);
  return x;
}

ValueId read_transpose(Import& n) { return transpose(n.b, required(n, 0), list_operand(n, 1, "perm")); }

ValueId read_concat(Import& n) {
  n.ignore("N");
  ValueIds parts = operands(n);
  if (n.op().name().ends_with('D')) return concat(n.b, parts, n.get<int64_t>("concat_dim"));
  const auto axis = n.op().name() == "Concat" ? parts.begin() : parts.end() - 1;
  const int64_t along = constant_int(n.b, *axis);
  parts.erase(axis);
  return concat(n.b, parts, along);
}

ValueId read_pack(Import& n) {
  n.ignore("N");
  return stack(n.b, operands(n), integer(n, "axis", 0));
}

int64_t part_count(Import& n, const char* name) {
  const int64_t count = n.get<int64_t>(name);
  require(count == static_cast<int64_t>(n.output_count()), "it has {} outputs for {} parts", n.output_count(), count);
  return count;
}

ValueIds read_unpack(Import& n) { return unstack(n.b, required(n, 0), integer(n, "axis", 0), part_count(n, "num")); }

ValueIds read_split(Import& n) {
  const bool has_axis_first = n.op().name() == "Split";
  const int64_t axis = has_axis_first ? constant_int(n.b, n[0]) : n.get<int64_t>("split_dim");
  return split_evenly(n.b, required(n, has_axis_first ? 1 : 0), axis, part_count(n, "num_split"));
}

ValueIds read_split_v(Import& n) {
  const Ints sizes = list_operand(n, 1, "size_splits");
  require(std::ssize(sizes) == part_count(n, "num_split"), "it has {} sizes for its parts", sizes.size());
  return split(n.b, required(n, 0), one_number(n, 2, "split_dim"), sizes);
}

ValueId read_slice(Import& n) {
  return slice_by_size(n.b, required(n, 0), list_value(n, 1, "offsets"), list_value(n, 2, "size"));
}

ValueId read_strided_slice(Import& n) {
  const SliceMasks masks{integer(n, "begin_mask", 0), integer(n, "end_mask", 0), integer(n, "ellipsis_mask", 0),
                         integer(n, "new_axis_mask", 0), integer(n, "shrink_axis_mask", 0)};
  return strided_slice(n.b, required(n, 0), list_value(n, 1, "begin"), list_value(n, 2, "end"),
                       list_operand(n, 3, "strides"), masks);
}

ValueId pad_amounts(Import& n) { return reshape(n.b, list_value(n, 1, "paddings"), {n.b.type(n[0]).rank(), 2}); }

ValueId read_pad(Import& n) {
  const ValueId fill = operand(n, 2);
  return pad(n.b, required(n, 0), pad_amounts(n), fill == kNone ? kNone : reshape(n.b, fill, {}));
}

ValueId read_mirror_pad(Import& n) {
  const std::string mode = text(n, "mode");
  require(mode == "REFLECT" || mode == "SYMMETRIC", "its mode is \"{}\", not REFLECT or SYMMETRIC", mode);
  return n.b.add(Pad{mode == "REFLECT" ? Pad::Reflect : Pad::Symmetric}, {required(n, 0), pad_amounts(n)});
}

ValueId read_gather(Import& n) {
  n.ignore("validate_indices");  // they always are
  expect(n, "is_preprocessed", 0);
  const int64_t batch_dims = integer(n, "batch_dims", 0);
  const int64_t axis = n.op().name() == "Gather" ? batch_dims : one_number(n, 2, "axis");
  const int rank = n.b.type(n[1]).rank(), shared = normalized_axis(batch_dims, batch_dims < 0 ? rank : rank + 1);
  const Gather op{normalized_axis(axis, n.b.type(n[0]).rank()), shared, flag(n, "negative_index_support")};
  return n.b.add(op, {required(n, 0), n[1]});
}

ValueId read_gather_nd(Import& n) {
  return n.b.add(GatherNd{flag(n, "negative_index_support")}, {required(n, 0), n[1]});
}

Translation depth_move(BlockMove::Kind kind) {
  return [kind](Import& n) {
    if (text(n, "mode", "DCR") != "DCR") refuse("only its mode DCR is supported");
    const BlockMove move{kind, Shape(2, n.get<int64_t>("block_size"))};
    return in_order(n.b, required(n, 0), text(n, "data_format", "NHWC"), [&](ValueId x) { return n.b.add(move, {x}); });
  };
}

Translation batch_move(ValueId (*move)(Builder&, ValueId, const Shape&, ValueId)) {
  return [move](Import& n) {
    if (text(n, order_key(0)) == "NCHW") refuse("it is not supported for NCHW");
    return move(n.b, required(n, 0), constant_ints(n.b, n[1]), n[2]);
  };
}

ValueId read_shape(Import& n) {
  return n.b.add(ShapeOf{from_attribute(integer(n, "dtype", to_attribute(DataType::Int32)))}, {n[0]});
}

}  // namespace

Rows movement_rows() {
  Rows rows{
      {"NetOutput", [](Import& n) { return cast(n.b, n[0], n.declared()); }},
      {"Identity", read_identity},
      {"CacheUpdate", read_identity},
      {"TransData", read_trans_data},
      {"Reshape", read_reshape},
      {"Flatten", read_flatten},
      {"FlattenV2", read_flatten_v2},
      {"Squeeze", read_squeeze},
      {"Unsqueeze", read_unsqueeze},
      {"ExpandDims", read_unsqueeze},
      {"Transpose", read_transpose},
      {"TransposeD", read_transpose},

      {"Concat", read_concat},
      {"ConcatD", read_concat},
      {"ConcatV2", read_concat},
      {"ConcatV2D", read_concat},
      {"Pack", read_pack},
      {"Unpack", read_unpack},
      {"Split", read_split},
      {"SplitD", read_split},
      {"SplitV", read_split_v},
      {"SplitVD", read_split_v},
      {"Slice", read_slice},
      {"SliceD", read_slice},
      {"StridedSlice", read_strided_slice},
      {"StridedSliceD", read_strided_slice},
      {"Pad", read_pad},
      {"PadD", read_pad},
      {"PadV2", read_pad},
      {"MirrorPad", read_mirror_pad},
      {"Gather", read_gather},
      {"GatherV2", read_gather},
      {"GatherV2D", read_gather},
      {"GatherNd", read_gather_nd},
      {"DepthToSpace", depth_move(BlockMove::DepthToSpace)},
      {"SpaceToDepth", depth_move(BlockMove::SpaceToDepth)},
      {"SpaceToBatchND", batch_move(space_to_batch)},
      {"BatchToSpaceND", batch_move(batch_to_space)},

      {"Shape", read_shape},
      {"Range", [](Import& n) { return n.b.add(Range{}, operands(n)); }},
      {"Tile",
       [](Import& n) {
         return n.b.add(Tile{}, {required(n, 0), n[1]});
       }},
      {"BroadcastTo",
       [](Import& n) {
         return n.b.add(Broadcast{}, {required(n, 0), n[1]});
       }},
      {"Fill",
       [](Import& n) {
         return n.b.add(Broadcast{}, {reshape(n.b, required(n, 1), {}), n[0]});
       }},
  };
  for (const char* name : {"Data", "Const", "Constant", "NoOp", "Send", "Recv", "AtomicAddrClean", "MemSet"})
    rows.emplace_back(name, Reader(read_nothing));
  return rows;
}

}  // namespace nnferry::ascend
