// Operators that move, pick or make up elements, and those about shapes.
#include "formats/tensorflow/array_writers.h"
#include "formats/tensorflow/strided_slices.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

ValueId read_reshape(Import& n) { return n.b.add(Reshape{}, n.inputs()); }
ValueId read_squeeze(Import& n) { return squeeze(n.b, n[0], n.get<Ints>("squeeze_dims")); }
ValueId read_expand_dims(Import& n) { return unsqueeze(n.b, n[0], constant_int(n.b, n[1])); }
ValueId read_transpose(Import& n) { return transpose(n.b, n[0], constant_ints(n.b, n[1])); }
ValueId read_reverse(Import& n) { return reverse(n.b, n[0], constant_ints(n.b, n[1])); }

ValueId read_pad(Import& n) { return pad(n.b, n[0], n[1], n.optional_input(2)); }

ValueId read_mirror_pad(Import& n) {
  const auto& mode = n.get<std::string>("mode");
  require(mode == "REFLECT" || mode == "SYMMETRIC", "its mode is \"{}\", not REFLECT or SYMMETRIC", mode);
  return n.b.add(Pad{mode == "REFLECT" ? Pad::Reflect : Pad::Symmetric}, n.inputs());
}

ValueId read_concat(Import& n) {
  return concat(n.b, {n.inputs().begin() + 1, n.inputs().end()}, constant_int(n.b, n[0]));
}

ValueId read_concat_v2(Import& n) {
  return concat(n.b, {n.inputs().begin(), n.inputs().end() - 1}, constant_int(n.b, n.inputs().back()));
}

ValueId read_pack(Import& n) { return stack(n.b, n.inputs(), n.get<int64_t>("axis")); }
ValueIds read_unpack(Import& n) { return unstack(n.b, n[0], n.get<int64_t>("axis"), n.get<int64_t>("num")); }
ValueIds read_split(Import& n) { return split_evenly(n.b, n[1], constant_int(n.b, n[0]), n.get<int64_t>("num_split")); }

ValueIds read_split_v(Import& n) {
  const Ints sizes = constant_ints(n.b, n[1]);
  require(!sizes.empty() && sizes.size() == n.output_count(), "it has {} sizes for {} parts", sizes.size(),
          n.output_count());
  return split(n.b, n[0], constant_int(n.b, n[2]), sizes);
}

ValueId read_slice(Import& n) { return slice_by_size(n.b, n[0], n[1], n[2]); }

ValueId read_strided_slice(Import& n) { return slice_of(n, n[0]); }

ValueId read_gather(Import& n) {
  n.ignore("validate_indices");  // they always are
  return gather(n.b, n[0], n[1], 0, 0);
}

ValueId read_gather_v2(Import& n) {
  return gather(n.b, n[0], n[1], constant_int(n.b, n[2]), n.get<int64_t>("batch_dims"));
}

ValueId read_gather_nd(Import& n) {
  if (n.get<std::string>("bad_indices_policy") == "IGNORE") refuse("ignoring bad indices is not supported");
  return n.b.add(GatherNd{}, n.inputs());
}

Mapping depth_move(BlockMove::Kind kind, Types types) {
  const auto read = [=](Import& n) {
    const BlockMove move{kind, Shape(2, n.get<int64_t>("block_size"))};
    return ValueIds{in_data_format(n, n[0], [&](ValueId x) { return n.b.add(move, {x}); })};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<BlockMove>();
    if (op == nullptr || op->kind != kind) return false;
    if (op->block != Shape(2, op->block[0])) refuse("its blocks of {} are not square", op->block);
    return e.emit(e.operands(), {{"block_size", op->block[0]}});
  };
  return {read, {write, types}};
}

/// The block is an operand, or in the older operators an attribute. The amounts come last.
Reader batch_move(ValueId (*move)(Builder&, ValueId, const Shape&, ValueId)) {
  return [=](Import& n) {
    const Shape block = n.inputs().size() == 3 ? constant_ints(n.b, n[1]) : Shape(2, n.get<int64_t>("block_size"));
    return ValueIds{move(n.b, n[0], block, n.inputs().back())};
  };
}

ValueIds read_shapes(Import& n) {
  ValueIds shapes;
  for (const ValueId x : n.inputs()) shapes.push_back(n.b.add(ShapeOf{n.get<DataType>("out_type")}, {x}));
  return shapes;
}

ValueId read_size(Import& n) { return n.b.add(Reduce{Reduce::Product, {0}}, read_shapes(n)); }
ValueId read_rank(Import& n) { return n.b.constant(Tensor::scalar<int32_t>(n.b.type(n[0]).rank())); }
ValueId read_fill(Import& n) { return n.b.add(Broadcast{}, {reshape(n.b, n[1], {}), n[0]}); }
ValueId read_zeros_like(Import& n) { return fill_like(n.b, n[0], 0); }
ValueId read_ones_like(Import& n) { return fill_like(n.b, n[0], 1); }
ValueId read_range(Import& n) { return n.b.add(Range{}, n.inputs()); }
ValueId read_tile(Import& n) { return n.b.add(Tile{}, n.inputs()); }
ValueId read_broadcast(Import& n) { return n.b.add(Broadcast{}, n.inputs()); }

ValueId read_one_hot(Import& n) { return one_hot(n.b, n[0], n[1], n[2], n[3], n.get<int64_t>("axis")); }

}  // namespace

Rows array_rows() {
  const auto index = [](const char* attribute) { return message("; {}: type = int32", attribute); };
  const std::string padded = "input: T, paddings: Tpaddings -> output: T" + index("Tpaddings");
  const std::string blocks = "input: T -> output: T; block_size: int; data_format: string = 'NHWC'";
  const std::string measure = "input: T -> output: out_type" + index("out_type");
  const std::string lookup = "params: Tparams, indices: Tindices -> output: Tparams";
  return {
      {"Reshape", "tensor: T, shape: Tshape -> output: T" + index("Tshape"), read_reshape, {write_reshape}},
      {"Squeeze", "input: T -> output: T; squeeze_dims: list(int) = []", read_squeeze},
      {"ExpandDims", "input: T, dim: Tdim -> output: T" + index("Tdim"), read_expand_dims},
      {"Transpose", "x: T, perm: Tperm -> y: T" + index("Tperm"), read_transpose, {write_transpose}},
      {"ReverseV2", "tensor: T, axis: Tidx -> output: T" + index("Tidx"), read_reverse},
      {"Pad", padded, read_pad, {write_zero_pad}},
      {"PadV2",
       "input: T, paddings: Tpaddings, constant_values: T -> output: T" + index("Tpaddings"),
       read_pad,
       {write_pad}},
      {"MirrorPad", padded + "; mode: string", read_mirror_pad, {write_mirror_pad}},

      {"Concat", "concat_dim: int32, values: N * T -> output: T", read_concat},
      {"ConcatV2", "values: N * T, axis: Tidx -> output: T" + index("Tidx"), read_concat_v2, {write_concat}},
      {"Pack", "values: N * T -> output: T; axis: int = 0", read_pack},
      {"Unpack", "value: T -> output: num * T; axis: int = 0", read_unpack},
      {"Split", "split_dim: int32, value: T -> output: num_split * T", read_split},
      {"SplitV", "value: T, size_splits: Tlen, split_dim: int32 -> output: num_split * T; Tlen: type = int64",
       read_split_v},
      {"Slice", "input: T, begin: Index, size: Index -> output: T", read_slice},
      {"StridedSlice",
       std::string("input: T, begin: Index, end: Index, strides: Index -> output: T") + kSliceMasks,
       read_strided_slice,
       {write_strided_slice}},
      {"Gather", lookup + "; validate_indices: bool = true", read_gather},
      {"GatherV2",
       "params: Tparams, indices: Tindices, axis: Taxis -> output: Tparams; batch_dims: int = 0",
       read_gather_v2,
       {write_gather}},
      {"GatherNd", lookup + "; bad_indices_policy: string = ''", read_gather_nd, {write_gather_nd}},

      {"DepthToSpace", blocks, depth_move(BlockMove::DepthToSpace, kAny)},
      {"SpaceToDepth", blocks, depth_move(BlockMove::SpaceToDepth, kAny)},
      {"SpaceToBatch", padded + "; block_size: int", batch_move(space_to_batch)},
      {"BatchToSpace", "input: T, crops: Tidx -> output: T; block_size: int" + index("Tidx"),
       batch_move(batch_to_space)},
      {"SpaceToBatchND",
       "input: T, block_shape: Tblock_shape, paddings: Tpaddings -> output: T" + index("Tblock_shape") +
           index("Tpaddings"),
       batch_move(space_to_batch),
       {batch_move_writer(BlockMove::SpaceToBatch), kNumbers}},
      {"BatchToSpaceND",
       "input: T, block_shape: Tblock_shape, crops: Tcrops -> output: T" + index("Tblock_shape") + index("Tcrops"),
       batch_move(batch_to_space),
       {batch_move_writer(BlockMove::BatchToSpace), kNumbers}},

      {"Shape", measure, read_shapes, {write_plainly<ShapeOf>}},
      {"ShapeN", "input: N * T -> output: N * out_type" + index("out_type"), read_shapes},
      {"Size", measure, read_size},
      {"Rank", "input: T -> output: int32", read_rank},
      {"Fill", "dims: index_type, value: T -> output: T" + index("index_type"), read_fill, {write_fill}},
      {"ZerosLike", "x: T -> y: T", read_zeros_like},
      {"OnesLike", "x: T -> y: T", read_ones_like},
      {"Range",
       "start: Tidx, limit: Tidx, delta: Tidx -> output: Tidx" + index("Tidx"),
       read_range,
       {write_plainly<Range>, kWide}},
      {"Tile",
       "input: T, multiples: Tmultiples -> output: T" + index("Tmultiples"),
       read_tile,
       {write_tile, kSigned | kBool | Types{DataType::UInt8, DataType::String}}},
      {"BroadcastTo", "input: T, shape: Tidx -> output: T" + index("Tidx"), read_broadcast, {write_broadcast}},
      {"OneHot", "indices: TI, depth: int32, on_value: T, off_value: T -> output: T; axis: int = -1; TI: type = int64",
       read_one_hot},
  };
}

}  // namespace nnferry::tensorflow
