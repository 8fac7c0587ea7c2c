// How each core op is written. Spatial ops stay channels-last, which GE takes from the labels of their ports.
#include <algorithm>

#include "formats/ascend/export.h"
#include "formats/ascend/messages.h"
#include "formats/matching.h"
#include "ops/cumulate.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry::ascend {
namespace {

const std::string kNhwc = "NHWC";

template <class T>
bool write_plainly(Export& e) {
  return e.op<T>() != nullptr && e.emit(e.operands());
}

ValueId scalar(Export& e, int value) { return e.constant(Tensor::scalar<int32_t>(value)); }

/// Sizes or positions in one of the two types that GE takes for them.
ValueId as_index(Export& e, ValueId id) {
  return e.type(id).dtype == DataType::Int32 ? id : cast(e, id, {DataType::Int64});
}

ValueId list(Export& e, size_t operand) {
  return as_index(e, reshape(e, e.operand(operand), {e.operand_type(operand).count()}));
}

/// Labels an input and the result as channels-last.
Attributes channels_last(Attributes attributes, size_t input = 0) {
  attributes[order_key(input)] = attributes[kResultOrder] = kNhwc;
  return attributes;
}

Ints per_axis(const Window& window, int64_t WindowAxis::*field) {
  if (window.rank() != 2) refuse("windows over {} axes are not written", window.rank());
  return {1, window.axes[0].*field, window.axes[1].*field, 1};
}

Ints pads_of(const Window& window) {
  return {window.axes[0].before, window.axes[0].after, window.axes[1].before, window.axes[1].after};
}

/// `padded` is the side over which the window slides. Pads of -1 leave SAME padding to the time when sizes are known.
Attributes conv_attributes(const Conv& conv, const Type& padded) {
  Attributes attributes{{"strides", per_axis(conv.window, &WindowAxis::stride)},
                        {"dilations", per_axis(conv.window, &WindowAxis::dilation)},
                        {"groups", conv.groups},
                        {"data_format", kNhwc},
                        {"offset_x", int64_t{0}}};
  const bool is_open = conv.window.same && !all_known({padded.dims[1], padded.dims[2]});
  attributes["pads"] = is_open ? Ints(4, -1) : pads_of(conv.window.resolved(padded.shape()));
  if (is_open) attributes["padding"] = std::string("SAME");
  return attributes;
}

ValueId bias(Export& e) { return e.operand(Conv::kBias) == kNone ? kNone : reshape(e, e.operand(Conv::kBias), {-1}); }

bool write_conv(Export& e) {
  const auto* conv = e.op<Conv>();
  if (conv == nullptr || conv->transposed || conv->window.rank() == 0) return false;
  if (!is_float(e.result().dtype)) refuse("it is written for floats only");
  Attributes attributes = channels_last(conv_attributes(*conv, e.operand_type()));
  attributes[order_key(1)] = conv->order == Conv::OutputsFirst ? kNhwc : "HWCN";
  return e.emit({e.operand(0), e.operand(1), bias(e)}, attributes);
}

bool write_conv_transpose(Export& e) {
  const auto* conv = e.op<Conv>();
  if (conv == nullptr || !conv->transposed) return false;
  Attributes attributes = channels_last(conv_attributes(*conv, e.result()), 1);
  attributes[order_key(2)] = std::string("HWCN");  // of the forward convolution, whose outputs are the inputs here
  attributes["output_padding"] = Ints(4);
  const ValueId filter =
      transpose(e, e.operand(1), conv->order == Conv::OutputsFirst ? Ints{1, 2, 0, 3} : Ints{0, 1, 3, 2});
  const ValueId sizes = cast(e, e.operand(Conv::kOutputSize), {DataType::Int32});
  const ValueId shape = concat(e, {size_of(e, e.operand(0), 0), sizes, e.ints({e.result().dims[3].value()})}, 0);
  return e.emit({shape, e.operand(0), filter, bias(e)}, attributes);
}

std::function<bool(Export&)> product(bool is_batched) {
  return [is_batched](Export& e) {
    const auto* dense = e.op<Conv>();
    if (e.op<MatMul>() == nullptr && (dense == nullptr || dense->window.rank() != 0)) return false;
    if (dense != nullptr && dense->groups != 1) refuse("groups are not written");
    if (e.result().rank() == 1) {
      ValueIds inputs = e.operands();
      inputs[0] = unsqueeze(e, inputs[0], 0);
      return e.conclude({squeeze(e, e.add(*dense, inputs), {0})});
    }
    if (is_batched != (e.result().rank() > 2)) return false;
    const MatMul how = dense != nullptr ? MatMul{false, dense->order == Conv::OutputsFirst} : *e.op<MatMul>();
    const std::string flags = is_batched ? "adj_x" : "transpose_x";
    return e.emit({e.operand(0), e.operand(1), bias(e)},
                  {{flags + "1", how.transpose_a}, {flags + "2", how.transpose_b}, {"offset_x", int64_t{0}}});
  };
}

std::function<bool(Export&)> pooling(Pool::Kind kind) {
  return [kind](Export& e) {
    const auto* pool = e.op<Pool>();
    if (pool == nullptr || pool->kind != kind) return false;
    if (per_axis(pool->window, &WindowAxis::dilation) != Ints(4, 1)) refuse("GE's pools do not dilate");
    Attributes attributes{{"ksize", per_axis(pool->window, &WindowAxis::size)},
                          {"strides", per_axis(pool->window, &WindowAxis::stride)},
                          {"padding_mode", std::string(pool->window.same ? "SAME" : "CALCULATED")},
                          {"pads", pads_of(pool->window)},
                          {"data_format", kNhwc},
                          {"global_pooling", false},
                          {"ceil_mode", false}};
    if (kind == Pool::Average) attributes["exclusive"] = true;
    return e.emit(e.operands(), channels_last(attributes));
  };
}

std::function<bool(Export&)> resizing(Resize::Method method) {
  return [method](Export& e) {
    const auto* op = e.op<Resize>();
    if (op == nullptr || op->method != method) return false;
    if (method == Resize::Linear && e.result().dtype != DataType::Float32) refuse("it is written for float32 only");
    return e.emit({e.operand(0), cast(e, e.operand(1), {DataType::Int32})},
                  channels_last({{"align_corners", op->alignment == Resize::Corners},
                                 {"half_pixel_centers", op->alignment == Resize::HalfPixel}}));
  };
}

bool is_binary(const Export& e, Binary::Kind kind) { return is_like<Binary>(e, Binary{kind}); }

std::function<bool(Export&)> dividing(bool floats) {
  return [floats](Export& e) {
    return is_binary(e, Binary::Div) && is_float(e.result().dtype) == floats && e.emit(e.operands());
  };
}

bool write_leaky_relu(Export& e) {
  if (!is_binary(e, Binary::PRelu) || e.operand_type() != e.result() || e.result().dtype != DataType::Float32)
    return false;
  const std::optional<double> slope = e[e.operand(1)].uniform_value();
  return slope && *slope != 0 && e.emit({e.operand(0)}, {{"negative_slope", static_cast<float>(*slope)}});
}

bool write_prelu(Export& e) {
  if (!is_binary(e, Binary::PRelu)) return false;
  const ValueId x = e.operand(0), slopes = e.operand(1);
  const Dims &dims = e.type(x).dims, &own = e.type(slopes).dims;
  if (dims.size() == 4 && !own.empty() && own.size() <= 4 && own.back() == dims[3] && element_count(own) == dims[3])
    return e.emit({x, reshape(e, slopes, {-1})}, channels_last({}));
  return e.conclude({e.add(Select{}, {with_number(e, Binary::Less, x, 0), e.binary(Binary::Mul, x, slopes), x})});
}

bool write_cast(Export& e) {
  return e.op<Cast>() != nullptr && e.emit(e.operands(), {{"dst_type", to_attribute(e.result().dtype)}});
}

bool write_identity(Export& e) {
  const bool is_idle = e.op<Reinterpret>() != nullptr || (e.op<Reduce>() != nullptr && e.op<Reduce>()->axes.empty()) ||
                       (e.op<Slice>() != nullptr && e.result().rank() == 0);
  return is_idle && e.emit({e.operand(0)});
}

std::function<bool(Export&)> reducing(Reduce::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<Reduce>();
    return op != nullptr && op->kind == kind &&
           e.emit({e.operand(0), e.ints({op->axes.begin(), op->axes.end()})}, {{"keep_dims", op->keep_dims}});
  };
}

std::function<bool(Export&)> arg_reducing(bool greatest) {
  return [greatest](Export& e) {
    const auto* op = e.op<ArgReduce>();
    return op != nullptr && op->greatest == greatest &&
           e.emit({e.operand(0), scalar(e, op->axis)}, {{"dtype", op->dtype}});
  };
}

std::function<bool(Export&)> cumulating(Cumulate::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<Cumulate>();
    return op != nullptr && op->kind == kind &&
           e.emit({e.operand(0), scalar(e, op->axis)}, {{"exclusive", op->exclusive}, {"reverse", op->reverse}});
  };
}

std::function<bool(Export&)> softmax_writer(bool log) {
  return [log](Export& e) {
    const auto* op = e.op<Softmax>();
    return op != nullptr && op->log == log &&
           e.emit({with_number(e, Binary::Mul, e.operand(0), op->beta)}, {{"axes", Ints{-1}}});
  };
}

/// Without allowzero, a 0 would copy a size of the input.
bool write_reshape(Export& e) {
  if (e.op<Reshape>() == nullptr) return false;
  Attributes attributes{{"axis", int64_t{0}}, {"num_axes", int64_t{-1}}};
  if (std::ranges::count(e.result().dims, Dim(0)) > 0) attributes["allowzero"] = int64_t{1};
  return e.emit({e.operand(0), list(e, 1)}, attributes);
}

bool write_transpose(Export& e) {
  const auto* op = e.op<Transpose>();
  return op != nullptr && e.emit({e.operand(0), e.ints({op->order.begin(), op->order.end()})});
}

bool write_concat(Export& e) {
  const auto* op = e.op<Concat>();
  if (op == nullptr) return false;
  ValueIds inputs = e.operands();
  inputs.push_back(scalar(e, op->axis));
  return e.emit(inputs, {{"N", std::ssize(e.operands())}});
}

bool write_strided_slice(Export& e) {
  if (e.op<Slice>() == nullptr) return false;
  ValueIds inputs{e.operand(0), list(e, 1), list(e, 2), e.ints(e.op<Slice>()->steps)};
  const bool is_wide =
      std::any_of(inputs.begin() + 1, inputs.end(), [&](ValueId id) { return e.type(id).dtype == DataType::Int64; });
  for (size_t i = 1; is_wide && i < inputs.size(); ++i) inputs[i] = cast(e, inputs[i], {DataType::Int64});
  Attributes masks;
  for (const char* mask : {"begin", "end", "ellipsis", "new_axis", "shrink_axis"})
    masks[message("{}_mask", mask)] = int64_t{0};
  return e.emit(inputs, masks);
}

ValueId pad_amounts(Export& e) { return as_index(e, reshape(e, e.operand(1), {e.result().rank(), 2})); }

std::function<bool(Export&)> padding(bool with_zeros) {
  return [with_zeros](Export& e) {
    if (e.op<Pad>() == nullptr || e.op<Pad>()->mode != Pad::Constant) return false;
    if (!with_zeros) return e.emit({e.operand(0), pad_amounts(e), reshape(e, e.operand(2), {})});
    return e[e.operand(2)].uniform_value() == 0.0 && e.emit({e.operand(0), pad_amounts(e)});
  };
}

bool write_mirror_pad(Export& e) {
  const auto* op = e.op<Pad>();
  return op != nullptr && e.emit({e.operand(0), pad_amounts(e)},
                                 {{"mode", std::string(op->mode == Pad::Reflect ? "REFLECT" : "SYMMETRIC")}});
}

/// Older toolkits do not know the attribute, so it is there only where it is needed.
Attributes index_attributes(bool from_end) {
  return from_end ? Attributes{{"negative_index_support", true}} : Attributes();
}

bool write_gather(Export& e) {
  const auto* op = e.op<Gather>();
  if (op == nullptr) return false;
  Attributes attributes = index_attributes(op->from_end);
  attributes["batch_dims"] = int64_t{op->batch_dims};
  return e.emit({e.operand(0), as_index(e, e.operand(1)), scalar(e, op->axis)}, attributes);
}

bool write_gather_nd(Export& e) {
  return e.op<GatherNd>() != nullptr &&
         e.emit({e.operand(0), as_index(e, e.operand(1))}, index_attributes(e.op<GatherNd>()->from_end));
}

std::function<bool(Export&)> block_move(BlockMove::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<BlockMove>();
    if (op == nullptr || op->kind != kind) return false;
    if (kind == BlockMove::SpaceToBatch || kind == BlockMove::BatchToSpace) {
      const ValueId no_amounts = reshape(e, e.ints(Ints(2 * op->block.size())), {std::ssize(op->block), 2});
      return e.emit({e.operand(0), e.ints(op->block), no_amounts},
                    e.result().rank() == 4 ? channels_last({}) : Attributes());
    }
    if (op->block != Shape(2, op->block[0])) refuse("its blocks of {} are not square", op->block);
    return e.emit(e.operands(), channels_last({{"block_size", op->block[0]}, {"data_format", kNhwc}}));
  };
}

template <class T>
bool write_with_list(Export& e) {
  return e.op<T>() != nullptr && e.emit({e.operand(0), list(e, 1)});
}

bool write_shape(Export& e) {
  return e.op<ShapeOf>() != nullptr && e.emit(e.operands(), {{"dtype", to_attribute(e.result().dtype)}});
}

Writer same_as(const Row& row) {
  const Op& op = *row.same_as;
  const char* ports = op.is<Binary>() ? "x1 x2" : op.is<Select>() ? "condition then else" : "x";
  return {
      row.name, ports, [&op](Export& e) {
        return (is_like<Unary>(e, op) || is_like<Binary>(e, op) || is_like<Clamp>(e, op) || is_like<Select>(e, op)) &&
               e.emit(e.operands());
      }};
}

std::vector<Writer> all_writers() {
  std::vector<Writer> all{
      {"Identity", "x", write_identity},
      {"Conv2D", "x filter bias? offset_w?", write_conv},
      {"Conv2DTranspose", "input_size x filter bias? offset_w?", write_conv_transpose},
      {"MatMulV2", "x1 x2 bias? offset_w?", product(false)},
      {"BatchMatMulV2", "x1 x2 bias? offset_w?", product(true)},
      {"MaxPoolV3", "x", pooling(Pool::Max)},
      {"AvgPoolV2", "x", pooling(Pool::Average)},
      {"ResizeBilinearV2", "x size", resizing(Resize::Linear)},
      {"ResizeNearestNeighborV2", "x size", resizing(Resize::Nearest)},
      {"RealDiv", "x1 x2", dividing(true)},
      {"TruncateDiv", "x1 x2", dividing(false)},
      {"LeakyRelu", "x", write_leaky_relu},
      {"PRelu", "x weight", write_prelu},
      {"Cast", "x", write_cast},
      {"ArgMaxV2", "x dimension", arg_reducing(true)},
      {"ArgMin", "x dimension", arg_reducing(false)},
      {"Cumsum", "x axis", cumulating(Cumulate::Sum)},
      {"Cumprod", "x axis", cumulating(Cumulate::Product)},
      {"SoftmaxV2", "x", softmax_writer(false)},
      {"LogSoftmaxV2", "logits", softmax_writer(true)},
      {"Reshape", "x shape", write_reshape},
      {"Transpose", "x perm", write_transpose},
      {"ConcatV2", "x* concat_dim", write_concat},
      {"StridedSlice", "x begin end strides", write_strided_slice},
      {"Pad", "x paddings", padding(true)},
      {"PadV2", "x paddings constant_values", padding(false)},
      {"MirrorPad", "x paddings", write_mirror_pad},
      {"GatherV2", "x indices axis", write_gather},
      {"GatherNd", "x indices", write_gather_nd},
      {"DepthToSpace", "x", block_move(BlockMove::DepthToSpace)},
      {"SpaceToDepth", "x", block_move(BlockMove::SpaceToDepth)},
      {"SpaceToBatchND", "x block_shape paddings", block_move(BlockMove::SpaceToBatch)},
      {"BatchToSpaceND", "x block_shape crops", block_move(BlockMove::BatchToSpace)},
      {"Tile", "x multiples", write_with_list<Tile>},
      {"BroadcastTo", "x shape", write_with_list<Broadcast>},
      {"Shape", "x", write_shape},
      {"Range", "start limit delta", write_plainly<Range>},
  };
  for (const auto& [name, kind] : reductions()) all.push_back({name, "x axes", reducing(kind)});
  for (const auto& [name, row] : ascend_table()) {
    if (row.same_as) all.push_back(same_as(row));
  }
  return all;
}

}  // namespace

const std::vector<Writer>& writers() {
  static const std::vector<Writer> all = all_writers();
  return all;
}

}  // namespace nnferry::ascend
