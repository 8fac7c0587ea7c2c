// Products with weights.
#include <algorithm>

#include "formats/matching.h"
#include "formats/tflite/export.h"
#include "ops/shape.h"
#include "passes/quantization.h"

namespace nnferry::tflite {
namespace {

const Encoding kFloat{Dtype::Float32};

/// Beside a float input the kernels take 8-bit weights as signed and symmetric, though old files call them uint8.
ValueId read_weights(Import& in, ValueId input, ValueId weights) {
  Encoding stored = in.b.type(weights);
  if (!is_float(in.b.type(input).dtype) || !stored.quantized()) return weights;
  if (stored.dtype == Dtype::UInt8) stored.dtype = Dtype::Int8;
  std::ranges::fill(stored.quantization.zero_points, 0);
  return stored == in.b.type(weights) ? weights : in.b.add(Reinterpret{stored}, {weights});
}

ValueIds read_product(Import& in, const Conv& conv, ValueId input, ValueId weights, ValueId bias,
                      ValueId size = kNone) {
  Builder& b = in.b;
  in.ignore("quantized_bias_type");         // the bias has its own type
  in.ignore("asymmetric_quantize_inputs");  // float inputs are not rounded here
  weights = read_weights(in, input, weights);
  const Type &x = b.type(input), &w = b.type(weights);
  const Conv sized = conv.sized_for(w);
  if (w.quantization.per_channel() && w.quantization.axis != conv.output_axis()) {
    refuse("its weights have scales along another axis than that of the outputs");
  }
  if (bias != kNone && element_count(b.type(bias).dims) == 0) bias = kNone;
  if (bias != kNone && is_integer(b.type(bias).dtype)) {
    if (!x.quantized() || !w.quantized()) refuse("it has an integer bias, but its input or weights have no scale");
    bias =
        reinterpret(b, reshape(b, bias, {element_count(b.type(bias).dims).value()}), sum_encoding(x, w).quantization);
  }
  ValueIds operands{input, weights, bias};
  if (conv.transposed) operands.insert(operands.end(), {kNone, size});
  return {activated(in, computed(in, sized, operands))};
}

const Dims& dims_of_rank(Import& in, size_t operand, int rank) {
  const Type& type = in.b.type(in[operand]);
  require(type.rank() == rank, "its input {} is {}, not of rank {}", operand, type.dims, rank);
  return type.dims;
}

ValueIds read_conv_2d(Import& in) {
  const Dim channels = dims_of_rank(in, 0, 4)[3];
  const int64_t depth = dims_of_rank(in, 1, 4)[3].value();
  const int64_t groups = channels.known() && depth > 0 ? channels.value() / depth : 1;
  return read_product(in, {read_window(in, 2, true), Conv::OutputsFirst, groups}, in[0], in[1], in.optional_input(2));
}

ValueIds read_depthwise(Import& in) {
  const Dims &image = dims_of_rank(in, 0, 4), &w = dims_of_rank(in, 1, 4);
  // The runtime goes by the shapes, and some files state a wrong multiplier.
  const int64_t multiplier = std::max<int64_t>(in.get<int64_t>("depth_multiplier"), 1);
  const int64_t groups = image[3].known() ? image[3].value() : w[3].value() / multiplier;
  const ValueId weights = reshape(in.b, in[1], {w[1].value(), w[2].value(), 1, w[3].value()});
  return read_product(in, {read_window(in, 2, true), Conv::OutputsLast, groups}, in[0], weights, in.optional_input(2));
}

ValueIds read_conv_3d(Import& in) {
  return read_product(in, {read_window(in, 3, true), Conv::OutputsLast}, in[0], in[1], in.optional_input(2));
}

/// Operands: the whole shape of the result, weights, input, bias.
template <int kRank>
ValueIds read_transposed(Import& in) {
  const ValueId weights = kRank == 2 ? in[1] : transpose(in.b, in[1], {3, 0, 1, 2, 4});
  return read_product(in, {read_window(in, kRank, kRank == 3), Conv::OutputsFirst, 1, true}, in[2], weights,
                      in.optional_input(3), slice_axis(in.b, in[0], 0, 1, kRank + 1));
}

ValueIds read_dense(Import& in) {
  if (in.get<int64_t>("weights_format") != 0) refuse("shuffled weights are not supported");
  const Dim depth = dims_of_rank(in, 1, 2)[1];
  const Dims& dims = in.b.type(in[0]).dims;
  const bool as_it_is = in.get<bool>("keep_num_dims") || (dims.size() == 2 && dims[1] == depth);
  return read_product(in, {}, as_it_is ? in[0] : reshape(in.b, in[0], {-1, depth.value()}), in[1],
                      in.optional_input(2));
}

ValueIds read_matmul(Import& in) {
  in.ignore("asymmetric_quantize_inputs");
  const MatMul how{in.get<bool>("adj_x"), in.get<bool>("adj_y")};
  // As a dense layer it could not be written again: FULLY_CONNECTED has no int16 weights.
  if (in.b.type(in[1]).dtype == Dtype::Int16) return {computed(in, how, {in[0], in[1]})};
  return {matmul(in.b, in[0], read_weights(in, in[0], in[1]), how, in.declared())};
}

/// The first versions of an operator to take unusual weights. With 0 it has no kernel for them.
struct WeightVersions {
  int int4 = 0;
  int hybrid = 0, hybrid_per_channel = 0;  ///< int8 weights beside a float input.
};

/// The weights as the kernel takes them. `layout` has a letter per axis: outputs, inputs or window.
ValueId weights_for(Export& e, const Conv& conv, std::string_view layout, WeightVersions versions = {}) {
  Permutation order;
  int window_axis = conv.order == Conv::OutputsFirst ? 1 : 0;
  for (const char axis : layout)
    order.push_back(axis == 'o' ? conv.output_axis() : axis == 'i' ? conv.input_axis() : window_axis++);
  const Type &x = e.operand_type(), &w = e.operand_type(Conv::kWeights);
  e.expect_type(x);
  const ValueId weights = e.reordered(e.operand(Conv::kWeights), order);
  const Quantization& q = w.quantization;
  const bool symmetric = std::ranges::count(q.zero_points, 0) == std::ssize(q.zero_points);
  const bool scales_fit = w.quantized() && (!q.per_channel() || q.axis == conv.output_axis());
  if (!x.quantized()) {
    const int hybrid = q.per_channel() ? versions.hybrid_per_channel : versions.hybrid;
    if (hybrid == 0 || w.dtype != Dtype::Int8 || !scales_fit || !symmetric) return cast(e, weights, kFloat);
    e.since(hybrid);
    return weights;
  }
  const bool is_int4 = w.dtype == Dtype::Int4 && x.dtype == Dtype::Int8 && versions.int4 != 0;
  const bool fits = x.dtype == Dtype::UInt8 ? w.dtype == Dtype::UInt8 && !q.per_channel()
                                            : (w.dtype == Dtype::Int8 || is_int4) && (symmetric || layout == "oi");
  if (!fits || !scales_fit || e.result().dtype != x.dtype) {
    refuse("TFLite has no kernel from {} to {} with such {} weights", x.dtype, e.result().dtype, w.dtype);
  }
  if (is_int4) e.since(versions.int4);
  return weights;
}

/// The bias as the kernel takes it. An absent one is zeros if `needed`.
ValueId bias_for(Export& e, bool needed) {
  const Type& x = e.operand_type();
  ValueId bias = e.operand(Conv::kBias);
  if (bias == kNone && !needed) return kNone;
  const int64_t outputs = e.result().dims.back().value();
  bias = bias == kNone ? e.constant(Tensor::of(std::vector<float>(outputs))) : reshape(e, bias, {outputs});
  if (!x.quantized()) return cast(e, bias, kFloat);
  return cast(e, bias, sum_encoding(x, e.operand_type(Conv::kWeights)));
}

Attributes conv_attributes(Export& e, const Conv& conv) {
  Attributes attributes = window_attributes(conv.window, !conv.transposed || conv.window.rank() == 3);
  attributes["fused_activation_function"] = e.fuse_activation();
  return attributes;
}

bool write_depthwise(Export& e) {
  const Conv* conv = conv_of(e, 2);
  if (conv == nullptr || conv->groups == 1 || e.operand_type(Conv::kWeights).dims[conv->input_axis()] != 1)
    return false;
  if (conv->window.axes[0].dilation != 1 || conv->window.axes[1].dilation != 1) e.since(2);
  Attributes attributes = conv_attributes(e, *conv);
  attributes["depth_multiplier"] = e.result().dims.back().value() / conv->groups;
  return e.emit({e.operand(0), weights_for(e, *conv, "iwwo", {7, 0, 6}), bias_for(e, true)}, attributes);
}

bool write_conv_2d(Export& e) {
  const Conv* conv = conv_of(e, 2);
  if (conv == nullptr) return false;
  if (conv->groups > 1) e.since(6);
  const WeightVersions versions = conv->groups > 1 ? WeightVersions{7} : WeightVersions{7, 2, 5};
  return e.emit({e.operand(0), weights_for(e, *conv, "owwi", versions), bias_for(e, true)}, conv_attributes(e, *conv));
}

bool write_conv_3d(Export& e) {
  const Conv* conv = conv_of(e, 3);
  return conv != nullptr &&
         e.emit({e.operand(0), weights_for(e, *conv, "wwwio"), bias_for(e, false)}, conv_attributes(e, *conv));
}

template <int kRank>
bool write_transposed(Export& e) {
  const Conv* conv = conv_of(e, kRank, true);
  if (conv == nullptr) return false;
  const Dims& dims = e.result().dims;
  const ValueId batch =
      dims[0].known() ? e.ints({dims[0].value()}) : slice_axis(e, e.add(ShapeOf{}, {e.operand(0)}), 0, 0, 1);
  const ValueId shape = concat(e, {batch, e.as_int32(e.operand(Conv::kOutputSize)), e.ints({dims.back().value()})}, 0);
  ValueIds inputs{shape, weights_for(e, *conv, kRank == 2 ? "owwi" : "wwwoi"), e.operand(0)};
  if (const ValueId bias = bias_for(e, false); bias != kNone) inputs.push_back(bias);
  const Attributes attributes = conv_attributes(e, *conv);
  if (kRank == 2 && inputs.size() == 4) e.since(3);
  if (kRank == 2 && std::get<int64_t>(attributes.at("fused_activation_function")) != 0) e.since(4);
  return e.emit(inputs, attributes);
}

bool write_dense(Export& e) {
  const Conv* conv = conv_of(e, 0);
  if (conv == nullptr) return false;
  const bool keeps_axes = e.result().rank() != 2;
  if (keeps_axes) e.since(5);
  // The operator flattens its input itself.
  const ValueId unflattened = keeps_axes ? kNone : e.source_through<Reshape>(e.operand(0));
  const bool skips = unflattened != kNone && e.type(unflattened).is_static() && e.type(unflattened).rank() > 2;
  const ValueId weights = weights_for(e, *conv, "oi", {10, 9, 12});
  const bool hybrid = e.type(weights).quantized() && !e.result().quantized();
  return e.emit({skips ? unflattened : e.operand(0), weights, bias_for(e, e.runtime().is_before(201))},
                {{"fused_activation_function", e.fuse_activation()},
                 {"keep_num_dims", keeps_axes},
                 {"asymmetric_quantize_inputs", hybrid}});
}

bool write_matmul(Export& e) {
  const auto* how = e.op<MatMul>();
  if (how == nullptr) return false;
  const ValueId right = e.operand_type().dtype == Dtype::Float32 ? cast(e, e.operand(1), kFloat) : e.operand(1);
  if (e.type(right).dtype != e.operand_type().dtype || e.type(right).quantization.per_channel()) {
    refuse("TFLite has no kernel for {} times such {}", e.operand_type().dtype, e.type(right).dtype);
  }
  return e.emit({e.operand(0), right}, {{"adj_x", how->transpose_a}, {"adj_y", how->transpose_b}});
}

}  // namespace

Rows convolution_rows() {
  using enum Code;
  return {
      {DEPTHWISE_CONV_2D, Options::DepthwiseConv2D, read_depthwise, write_depthwise, {{f32, qu8, q8(3), q16(5)}}},
      {CONV_2D, Options::Conv2D, read_conv_2d, write_conv_2d, {{f32, qu8, q8(3), q16(4)}}},
      {CONV_3D, Options::Conv3D, read_conv_3d, write_conv_3d, {{f32}}},
      {TRANSPOSE_CONV, Options::TransposeConv, read_transposed<2>, write_transposed<2>, {{f32, qu8, q8(2), q16(2)}}},
      {CONV_3D_TRANSPOSE, Options::Conv3D, read_transposed<3>, write_transposed<3>, {{f32}}},
      {FULLY_CONNECTED, Options::FullyConnected, read_dense, write_dense, {{f32, qu8, q8(4), q16(7)}}},
      {BATCH_MATMUL, Options::BatchMatMul, read_matmul, write_matmul, {{f32, q8(2), q16(3)}, 5}},
      // The codec has made its operand dense already.
      {DENSIFY, Options::NONE, [](Import& in) { return ValueIds{as_declared(in, in[0])}; }},
  };
}

}  // namespace nnferry::tflite
