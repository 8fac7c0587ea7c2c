// Operators that move elements. Except in CONCATENATION, the kernels copy what is stored, whatever the scales.
#include <algorithm>

#include "formats/tflite/export.h"
#include "ops/gather.h"

namespace nnferry::tflite {
namespace {

constexpr int64_t kReflect = 0, kSymmetric = 1;

ValueIds all_as_declared(Import& in, ValueIds results) {
  require(results.size() == in.output_count(), "it has {} outputs for {} parts", in.output_count(), results.size());
  for (size_t i = 0; i < results.size(); ++i) results[i] = as_declared(in, results[i], i);
  return results;
}

/// The number of parts, checked before anything of that size is made.
int64_t part_count(Import& in, std::string_view attribute) {
  const int64_t count = in.get<int64_t>(attribute);
  require(count == static_cast<int64_t>(in.output_count()), "it has {} outputs for {} parts", in.output_count(), count);
  return count;
}

ValueIds read_concatenation(Import& in) {
  ValueIds parts;
  for (size_t i = 0; i < in.inputs().size(); ++i) {
    const bool rescaled = in.b.type(in[i]).quantized() && in.declared().quantized();
    parts.push_back(rescaled ? cast(in.b, in[i], in.declared()) : as_declared(in, in[i]));
  }
  return {activated(in, concat(in.b, parts, in.get<int64_t>("axis")))};
}

bool write_concatenation(Export& e) {
  return e.op<Concat>() != nullptr && e.emit(e.operands(), {{"axis", int64_t{e.op<Concat>()->axis}}});
}

ValueIds read_pack(Import& in) {
  require(in.get<int64_t>("values_count") == std::ssize(in.inputs()), "its count is not that of its inputs");
  ValueIds parts;
  for (size_t i = 0; i < in.inputs().size(); ++i) parts.push_back(as_declared(in, in[i]));
  return {stack(in.b, parts, in.get<int64_t>("axis"))};
}

ValueIds read_unpack(Import& in) {
  return all_as_declared(in, unstack(in.b, in[0], in.get<int64_t>("axis"), part_count(in, "num")));
}

ValueIds read_split(Import& in) {
  return all_as_declared(in, split_evenly(in.b, in[1], constant_int(in.b, in[0]), part_count(in, "num_splits")));
}

ValueIds read_split_v(Import& in) {
  const Ints sizes = constant_ints(in.b, in[1]);
  require(!sizes.empty() && std::ssize(sizes) == part_count(in, "num_splits"), "it needs one size for each part");
  return all_as_declared(in, split(in.b, in[0], constant_int(in.b, in[2]), sizes));
}

ValueId read_slice(Import& in) { return slice_by_size(in.b, in[0], in[1], in[2]); }

bool write_slice(Export& e) {
  const auto* op = e.op<Slice>();
  if (op == nullptr || std::ranges::count(op->steps, 1) != std::ssize(op->steps)) return false;
  const Dims &dims = e.operand_type().dims, begins = e[e.operand(1)].entries(), ends = e[e.operand(2)].entries();
  Ints firsts, counts;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool whole = begins[axis] == 0 && ends[axis] == Slice::kFar;
    if (!whole && !all_known({dims[axis], begins[axis], ends[axis]})) return false;
    const Slice::Extent extent = dims[axis].known()
                                     ? Slice::clip(dims[axis].value(), begins[axis].value(), ends[axis].value(), 1)
                                     : Slice::Extent{0, -1};
    firsts.push_back(extent.first);
    counts.push_back(extent.count);
  }
  return e.emit({e.operand(0), e.ints(firsts), e.ints(counts)});
}

ValueId read_strided_slice(Import& in) {
  const SliceMasks masks{in.get<int64_t>("begin_mask"), in.get<int64_t>("end_mask"), in.get<int64_t>("ellipsis_mask"),
                         in.get<int64_t>("new_axis_mask"), in.get<int64_t>("shrink_axis_mask")};
  if (in.get<bool>("offset")) refuse("ends that count from the begins are not supported");
  const Ints steps = constant_ints(in.b, in[3]);
  for (size_t i = 0; i < 32; ++i) {
    const auto is_set = [&](int64_t mask) { return (mask >> i & 1) != 0; };
    if (i >= steps.size() ? is_set(masks.new_axis) : is_set(masks.shrink) && (is_set(masks.begin) || steps[i] < 0))
      refuse("LiteRT and TensorFlow disagree on its masks for position {}", i);
  }
  return strided_slice(in.b, in[0], in[1], in[2], steps, masks);
}

bool write_strided_slice(Export& e) {
  const auto* op = e.op<Slice>();
  if (op == nullptr) return false;
  if (!e.is_constant(e.operand(2))) {
    return e.emit({e.operand(0), e.as_int32(e.operand(1)), e.as_int32(e.operand(2)), e.ints(op->steps)},
                  {{"end_mask", int64_t{0}}});
  }
  Ints ends = constant_ints(e, e.operand(2));
  Ints steps = op->steps;
  int64_t to_the_end = 0;
  for (size_t axis = 0; axis < ends.size(); ++axis) {
    // XNNPACK reads an end of 0 as the axis's end. It leaves any other step to LiteRT's own kernel.
    if (ends[axis] == 0 && steps[axis] == 1) steps[axis] = 2;
    if (op->steps[axis] > 0 ? ends[axis] < Slice::kFar : ends[axis] > -Slice::kFar) continue;
    to_the_end |= int64_t{1} << axis;
    ends[axis] = 0;
  }
  return e.emit({e.operand(0), e.as_int32(e.operand(1)), e.as_int32(e.ints(ends)), e.ints(steps)},
                {{"end_mask", to_the_end}});
}

ValueId read_reverse(Import& in) { return reverse(in.b, in[0], constant_ints(in.b, in[1])); }
ValueId read_transpose(Import& in) { return transpose(in.b, in[0], constant_ints(in.b, in[1])); }

bool write_transpose(Export& e) {
  const auto* op = e.op<Transpose>();
  if (op == nullptr) return false;
  if (op->order.size() > 5) e.since(6);
  return e.emit({e.operand(0), e.ints({op->order.begin(), op->order.end()})});
}

ValueId read_pad(Import& in) {
  const ValueId fill = in.optional_input(2);
  return pad(in.b, as_declared(in, in[0]), in[1], fill == kNone ? kNone : as_declared(in, fill));
}

ValueId pad_amounts(Export& e) { return e.as_int32(reshape(e, e.operand(1), {e.result().rank(), 2})); }

template <bool kWithZeros>
bool write_pad(Export& e) {
  if (e.op<Pad>() == nullptr || e.op<Pad>()->mode != Pad::Constant) return false;
  if (kWithZeros) return e[e.operand(2)].uniform_value() == 0.0 && e.emit({e.operand(0), pad_amounts(e)});
  e.expect_same_scale({e.operand(2)});
  return e.emit({e.operand(0), pad_amounts(e), e.operand(2)});
}

ValueId read_mirror_pad(Import& in) {
  const int64_t mode = in.get<int64_t>("mode");
  if (mode != kReflect && mode != kSymmetric) refuse("its mode {} is not supported", mode);
  return in.b.add(Pad{mode == kReflect ? Pad::Reflect : Pad::Symmetric}, {in[0], in[1]});
}

bool write_mirror_pad(Export& e) {
  const auto* op = e.op<Pad>();
  return op != nullptr && op->mode != Pad::Constant &&
         e.emit({e.operand(0), pad_amounts(e)}, {{"mode", op->mode == Pad::Reflect ? kReflect : kSymmetric}});
}

template <class T>
ValueId read_plainly(Import& in) {
  return in.b.add(T{}, {in[0], in[1]});
}

ValueId read_fill(Import& in) { return in.b.add(Broadcast{}, {in[1], in[0]}); }
ValueId read_zeros_like(Import& in) { return fill_like(in.b, reinterpret(in.b, in[0], {}), 0); }

bool write_fill(Export& e) {
  const Type& value = e.operand_type();
  const bool has_kernel = value.dtype == Dtype::Float32 || value.dtype == Dtype::Int32 || value.dtype == Dtype::Int64;
  return e.op<Broadcast>() != nullptr && value.rank() == 0 && has_kernel && e.emit({e.operand(1), e.operand(0)});
}

Reader moving(ValueId (*move)(Import&)) {
  return [move](Import& in) { return ValueIds{as_declared(in, move(in))}; };
}

Row depth_move(Code code, Options options, BlockMove::Kind kind) {
  const auto read = [kind](Import& in) {
    return ValueIds{as_declared(in, in.b.add(BlockMove{kind, Shape(2, in.get<int64_t>("block_size"))}, {in[0]}))};
  };
  const auto write = [kind](Export& e) {
    const auto* op = e.op<BlockMove>();
    return op != nullptr && op->kind == kind && op->block.size() == 2 && op->block[0] == op->block[1] &&
           e.emit(e.operands(), {{"block_size", op->block[0]}});
  };
  return {code, options, read, write, {{f32, i32, i64, u8, i8(2)}}};
}

Row batch_move(Code code, BlockMove::Kind kind) {
  const auto read = [kind](Import& in) {
    const auto move = kind == BlockMove::SpaceToBatch ? space_to_batch : batch_to_space;
    return ValueIds{move(in.b, as_declared(in, in[0]), constant_ints(in.b, in[1]), in[2])};
  };
  const auto write = [kind](Export& e) {
    const auto* op = e.op<BlockMove>();
    if (op == nullptr || op->kind != kind) return false;
    const int64_t spatial = e.result().rank() - 2;
    if (spatial < std::max<int64_t>(std::ssize(op->block), 1))
      refuse("TFLite needs an axis of channels behind the blocks");
    if (spatial != 2) e.since(3);
    Shape block = op->block;
    block.resize(spatial, 1);
    return e.emit({e.operand(0), e.ints(block), reshape(e, e.ints(Ints(2 * spatial)), {spatial, 2})});
  };
  return {code, Options::NONE, read, write, {{f32, i32, i64, u8, i8(2), i16(4)}, 4}};
}

ValueId read_gather(Import& in) {
  return gather(in.b, in[0], reinterpret(in.b, in[1], {}), in.get<int64_t>("axis"), in.get<int64_t>("batch_dims"));
}

/// The kernels take few types of index.
ValueId indices_for(Export& e) {
  const ValueId indices = e.operand(1);
  if (e.is_constant(indices)) return e.as_int32(indices);
  return e.type(indices).dtype == Dtype::Int32 ? indices : cast(e, indices, {Dtype::Int64});
}

bool write_gather(Export& e) {
  const auto* op = e.op<Gather>();
  if (op == nullptr) return false;
  if (e.result().dtype == Dtype::String && e.operand_type().rank() > 1)
    refuse("GATHER takes strings only from a vector");
  if (op->batch_dims != 0) e.since(5);
  return e.emit({e.operand(0), indices_for(e)}, {{"axis", int64_t{op->axis}}, {"batch_dims", int64_t{op->batch_dims}}});
}

bool write_gather_nd(Export& e) { return e.op<GatherNd>() != nullptr && e.emit({e.operand(0), indices_for(e)}); }

}  // namespace

Rows movement_rows() {
  using enum Code;
  constexpr Options kNoOptions = Options::NONE;
  const Kernel padding{{f32, i32, i64, u8, i8(2), i16(3), boolean(5)}, 5, 4};
  // clang-format off
  return {
      {CONCATENATION, Options::Concatenation, read_concatenation, write_concatenation,
       {{f32, i32, i64, boolean, u8, i8(2), i16(3), u32(4)}}},
      {PACK, Options::Pack, read_pack},
      {UNPACK, Options::Unpack, read_unpack},
      {SPLIT, Options::Split, read_split},
      {SPLIT_V, Options::SplitV, read_split_v},
      {SLICE, kNoOptions, moving(read_slice), write_slice,
       {{f32, i32, i64, boolean, u8, i8(2), text(3), i16(4), u32(6)}, 5, 5}},
      {STRIDED_SLICE, Options::StridedSlice, moving(read_strided_slice), write_strided_slice,
       {{f32, i32, i64, u8, i16, i8(2), boolean(3), text(5), u32(7)}, 5, 4}},
      {REVERSE_V2, kNoOptions, moving(read_reverse)},
      {TRANSPOSE, kNoOptions, moving(read_transpose), write_transpose,
       {{f32, i32, i64, u8, i8(2), boolean(3), i16(5)}, 6, 4}},
      {PAD, kNoOptions, moving(read_pad), write_pad<true>, padding},
      {PADV2, kNoOptions, moving(read_pad), write_pad<false>, padding},
      {MIRROR_PAD, Options::MirrorPad, moving(read_mirror_pad), write_mirror_pad, {{f32, i32, i64, u8, i8(2), i16(3)}}},
      {TILE, kNoOptions, moving(read_plainly<Tile>), write_plainly<Tile>,
       {{f32, i32, i64, boolean, u8, text(2), i8(3), i16(3)}}},
      {FILL, kNoOptions, moving(read_fill), write_fill, {{f32, i32, i64}}},
      {BROADCAST_TO, kNoOptions, moving(read_plainly<Broadcast>), write_plainly<Broadcast>,
       {{f32(2), i32(2), i64(2), boolean(2), u8(2), u32(2), i8(3), i16(3)}, 8}},
      {ZEROS_LIKE, kNoOptions, moving(read_zeros_like)},
      depth_move(SPACE_TO_DEPTH, Options::SpaceToDepth, BlockMove::SpaceToDepth),
      depth_move(DEPTH_TO_SPACE, Options::DepthToSpace, BlockMove::DepthToSpace),
      batch_move(SPACE_TO_BATCH_ND, BlockMove::SpaceToBatch),
      batch_move(BATCH_TO_SPACE_ND, BlockMove::BatchToSpace),
      {GATHER, Options::Gather, moving(read_gather), write_gather,
       {{f32, i32, i64, u8, text, i8(2), boolean(3), i16(4)}}},
      {GATHER_ND, kNoOptions, moving(read_plainly<GatherNd>), write_gather_nd,
       {{f32, i32, i64, u8, i8, text(2), i16(3), boolean(5)}}},
  };
  // clang-format on
}

}  // namespace nnferry::tflite
