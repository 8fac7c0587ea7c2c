// The operators that take attributes, or other operands than their core ops.
#include <algorithm>
#include <array>

#include "formats/onnx/export.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

template <class T>
Writer with_list(const char* name) {
  return writer<T>(name, [name](Export& e, const T& /*op*/) { return e.emit(name, {e[0], e.list(e[1])}); });
}

Attributes window_attributes(const Window& window) {
  Ints strides, dilations, pads(2 * window.rank()), extra;
  for (int i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (window.same && (axis.dilation > 1 || axis.stride > axis.size + 1)) {
      refuse("ONNX Runtime pads this window otherwise at open sizes; give the inputs' sizes with --shape");
    }
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    pads[i] = axis.before;
    pads[window.rank() + i] = std::max<int64_t>(axis.after, 0);
    extra.push_back(std::max<int64_t>(-axis.after, 0));
  }
  Attributes attributes{{"kernel_shape", window.sizes()}, {"strides", strides}};
  // ONNX Runtime cannot fuse a quantised pool that states them.
  if (std::ranges::max(dilations) > 1) attributes["dilations"] = dilations;
  if (std::ranges::max(extra) > 0) attributes["output_padding"] = extra;
  window.same ? attributes["auto_pad"] = std::string("SAME_UPPER") : attributes["pads"] = pads;
  return attributes;
}

Writer convolution(const char* name, bool transposed) {
  return writer<Conv>(name, [=](Export& e, const Conv& conv) {
    if (conv.transposed != transposed || conv.window.rank() == 0) return kNone;
    Attributes attributes = window_attributes(conv.window);
    attributes["group"] = conv.groups;
    return e.emit(name, e.operands(), attributes);
  });
}

ValueId write_gemm(Export& e, const Conv& dense) {
  if (dense.window.rank() > 0) return kNone;
  const ValueId bias = e[Conv::kBias];
  return e.emit("Gemm",
                {e[0], e[Conv::kWeights], bias == kNone || e.type(bias).rank() == 1 ? bias : reshape(e, bias, {-1})},
                {{"transB", int64_t{dense.order == Conv::OutputsFirst}}});
}

/// ONNX Runtime keeps its blocked layout through these, and has them for quantised tensors.
Writer global_pool(const char* name, Reduce::Kind kind) {
  return writer<Reduce>(name, [=](Export& e, const Reduce& op) {
    const Type& image = e.type(e[0]);
    if (op.kind != kind || op.axes != std::vector{2, 3} || image.rank() != 4 || image.dtype != DataType::Float32 ||
        std::ranges::count(image.dims, Dim(0)) > 0) {
      return kNone;
    }
    const ValueId pooled = e.emit(name, {e[0]});
    return op.keep_dims ? pooled : e.emit("Flatten", {pooled});
  });
}

Writer pool(const char* name, Pool::Kind kind) {
  return writer<Pool>(name, [=](Export& e, const Pool& op) {
    if (op.kind != kind) return kNone;
    for (const WindowAxis& axis : op.window.axes) {
      if (std::max(axis.before, axis.after) >= axis.size) refuse("ONNX Runtime does not pad a window by so much");
    }
    return e.emit(name, {e[0]}, window_attributes(op.window));
  });
}

ValueId write_resize(Export& e, const Resize& op) {
  const char* mapping = op.alignment == Resize::Origin    ? "asymmetric"
                        : op.alignment == Resize::Corners ? "align_corners"
                                                          : "half_pixel";
  Attributes attributes{{"coordinate_transformation_mode", std::string(mapping)}};
  op.method == Resize::Linear ? attributes["mode"] = std::string("linear")
                              : attributes["nearest_mode"] = std::string("floor");
  if (is_float(e.type(e[1]).dtype)) return e.emit("Resize", {e[0], kNone, e[1]}, attributes);
  if (e.result().is_static()) return e.emit("Resize", {e[0], kNone, kNone, e.ints(e.result().shape())}, attributes);
  const ValueId kept = e.emit("Shape", {e[0]}, {{"end", int64_t{2}}});
  const ValueId sizes = e.emit("Concat", {kept, e.list(e[1])}, {{"axis", int64_t{0}}});
  return e.emit("Resize", {e[0], kNone, kNone, sizes}, attributes);
}

Writer reduce(const char* name, Reduce::Kind kind) {
  return writer<Reduce>(name, [=](Export& e, const Reduce& op) {
    if (op.kind != kind) return kNone;
    if (op.axes.empty()) return e[0];
    return e.emit(name, {e[0], e.ints({op.axes.begin(), op.axes.end()})}, {{"keepdims", int64_t{op.keep_dims}}});
  });
}

Writer search(const char* name, bool greatest) {
  return writer<ArgReduce>(name, [=](Export& e, const ArgReduce& op) {
    if (op.greatest != greatest) return kNone;
    return e.cast(e.emit(name, {e[0]}, {{"axis", int64_t{op.axis}}, {"keepdims", int64_t{0}}}), DataType::Int64,
                  op.dtype);
  });
}

ValueId scalar(Export& e, double value) { return e.constant(Tensor::scalar(value).converted(e.result().dtype)); }

Writer softmax(const char* name, bool log) {
  return writer<Softmax>(name, [=](Export& e, const Softmax& op) {
    if (op.log != log) return kNone;
    return e.emit(name, {op.beta == 1 ? e[0] : e.emit("Mul", {e[0], scalar(e, op.beta)})});
  });
}

ValueId write_clip(Export& e, const Clamp& op) {
  // An absent bound would be the greatest finite number.
  return op == Clamp::relu() ? kNone : e.emit("Clip", {e[0], scalar(e, op.low), scalar(e, op.high)});
}

/// On floats, this opset has only the remainder with the sign of the dividend.
ValueId write_mod(Export& e, const Binary& op) {
  if (op.kind != Binary::FloorMod || !is_float(e.result().dtype)) return kNone;
  const ValueId rest = e.emit("Mod", e.operands(), {{"fmod", int64_t{1}}});
  const ValueId opposed = e.emit("Less", {e.emit("Mul", {rest, e.emit("Sign", {e[1]})}), scalar(e, 0)});
  return e.emit("Where", {opposed, e.emit("Add", {rest, e[1]}), rest});
}

ValueId write_leaky_relu(Export& e, const Binary& op) {
  const auto slope = op.kind == Binary::PRelu ? e.value(e[1]).uniform_value() : std::nullopt;
  return slope ? e.emit("LeakyRelu", {e[0]}, {{"alpha", static_cast<float>(*slope)}}) : kNone;
}

ValueId write_gelu(Export& e, const Unary& op) {
  return op.kind == Unary::GeluTanh ? e.emit("Gelu", {e[0]}, {{"approximate", std::string("tanh")}}) : kNone;
}

ValueId write_reshape(Export& e, const Reshape& /*op*/) {
  const Dims sizes = e.value(e[1]).entries();
  const bool may_be_empty = std::ranges::any_of(sizes, [](Dim size) { return size.may_equal(0); });
  return e.emit("Reshape", {e[0], e.list(e[1])}, may_be_empty ? Attributes{{"allowzero", int64_t{1}}} : Attributes{});
}

/// Stepping back from before the first element gives nothing in the core, and that element in ONNX. ONNX Runtime also
/// takes an end of kFar for "all the way", in either direction.
ValueId write_slice(Export& e, const Slice& op) {
  const Dims begins = e.value(e[1]).entries(), ends = e.value(e[2]).entries(), &dims = e.type(e[0]).dims;
  if (dims.empty()) return e[0];
  bool clips_alike = true;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t size = dims[i].known() ? dims[i].value() : 1;
    clips_alike &= op.steps[i] > 0 ||
                   (all_known({begins[i], ends[i]}) && begins[i].value() >= -size && ends[i].value() < Slice::kFar);
  }
  const ValueId begin = e.list(e[1]), steps = e.ints(op.steps);
  ValueId end = e.list(e[2]);
  if (!clips_alike) {
    const ValueId zero = e.ints({0}), first = e.emit("Add", {begin, e.emit("Shape", {e[0]})});
    const ValueId is_empty = e.emit("And", {e.emit("Less", {first, zero}), e.emit("Less", {steps, zero})});
    end = e.emit("Where", {is_empty, zero, e.emit("Min", {end, e.ints({Slice::kFar - 1})})});
  }
  return e.emit("Slice", {e[0], begin, end, e.ints(axis_range(0, std::ssize(dims))), steps});
}

Writer block_move(const char* name, BlockMove::Kind kind) {
  return writer<BlockMove>(name, [=](Export& e, const BlockMove& op) {
    return op.kind == kind ? e.emit(name, {e[0]}, {{"blocksize", op.block[0]}}) : kNone;
  });
}

ValueId write_pad(Export& e, const Pad& op) {
  const int64_t rank = e.result().rank();
  if (rank == 0) return e[0];
  const Tensor pairs = e.value(e[1]).constant;
  Ints order;  // all the amounts before, then all those after
  for (int64_t i = 0; i < 2 * rank; ++i) order.push_back(i % rank * 2 + i / rank);
  const ValueId amounts = pairs ? e.constant(Op(Gather{}).evaluate(std::array{
                                      pairs.converted(DataType::Int64).reshaped({2 * rank}), Tensor::of(order)}))
                                : e.emit("Gather", {e.list(e[1]), e.ints(order)});
  if (op.mode == Pad::Reflect) return e.emit("Pad", {e[0], amounts}, {{"mode", std::string("reflect")}});
  return e.emit("Pad", {e[0], amounts, e.type(e[2]).rank() == 0 ? e[2] : e.emit("Reshape", {e[2], e.ints({})})});
}

ValueId indices(Export& e) { return e.cast(e[1], e.type(e[1]).dtype, DataType::Int64); }

ValueId write_gather(Export& e, const Gather& op) {
  return e.emit("Gather", {e[0], e.type(e[1]).dtype == DataType::Int32 ? e[1] : indices(e)},
                {{"axis", int64_t{op.axis}}});
}

}  // namespace

Writers basic_writers() {
  return {
      convolution("Conv", /*transposed=*/false),
      convolution("ConvTranspose", /*transposed=*/true),
      pool("AveragePool", Pool::Average),
      pool("MaxPool", Pool::Max),
      global_pool("GlobalAveragePool", Reduce::Mean),
      global_pool("GlobalMaxPool", Reduce::Max),
      reduce("ReduceMax", Reduce::Max),
      reduce("ReduceMean", Reduce::Mean),
      reduce("ReduceMin", Reduce::Min),
      reduce("ReduceProd", Reduce::Product),
      reduce("ReduceSum", Reduce::Sum),
      search("ArgMax", /*greatest=*/true),
      search("ArgMin", /*greatest=*/false),
      softmax("LogSoftmax", /*log=*/true),
      softmax("Softmax", /*log=*/false),
      with_list<Broadcast>("Expand"),
      with_list<Tile>("Tile"),
      writer<Binary>("LeakyRelu", write_leaky_relu),
      writer<Binary>("Mod", write_mod),
      writer<Cast>(
          "DequantizeLinear",
          [](Export& e, const Cast&) { return e.type(e[0]).quantized() ? e.dequantize(e[0], e.type(e[0])) : kNone; }),
      writer<Cast>("QuantizeLinear",
                   [](Export& e, const Cast& op) { return op.to.quantized() ? e.quantize(e[0], op.to) : kNone; }),
      writer<Cast>("Cast", [](Export& e, const Cast& op) { return e.cast(e[0], e.type(e[0]).dtype, op.to.dtype); }),
      writer<Clamp>("Clip", write_clip),
      writer<Concat>("Concat",
                     [](Export& e, const Concat& op) {
                       return e.emit("Concat", e.operands(), {{"axis", int64_t{op.axis}}});
                     }),
      writer<Conv>("Gemm", write_gemm),
      writer<Gather>("Gather", write_gather),
      writer<GatherNd>("GatherND",
                       [](Export& e, const GatherNd&) {
                         return e.emit("GatherND", {e[0], indices(e)});
                       }),
      writer<MatMul>("MatMul", [](Export& e, const MatMul&) { return e.emit("MatMul", e.operands()); }),
      writer<Pad>("Pad", write_pad),
      writer<Reinterpret>("Identity",
                          [](Export& e, const Reinterpret& op) { return e.copy(e[0], e.type(e[0]), op.as); }),
      writer<Reshape>("Reshape", write_reshape),
      writer<Resize>("Resize", write_resize),
      writer<ShapeOf>(
          "Shape",
          [](Export& e, const ShapeOf& op) { return e.cast(e.emit("Shape", {e[0]}), DataType::Int64, op.dtype); }),
      writer<Slice>("Slice", write_slice),
      block_move("DepthToSpace", BlockMove::DepthToSpace),
      block_move("SpaceToDepth", BlockMove::SpaceToDepth),
      writer<Transpose>("Transpose",
                        [](Export& e, const Transpose& op) {
                          return e.emit("Transpose", {e[0]}, {{"perm", Ints(op.order.begin(), op.order.end())}});
                        }),
      writer<Unary>("Gelu", write_gelu),
  };
}

}  // namespace nnferry::onnx
