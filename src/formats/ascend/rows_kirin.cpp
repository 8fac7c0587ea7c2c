// The operators of Kirin's uncompiled models. Where a file differs from the operators of the HiAI API, it is because
// the converter has rewritten it for the runtime.
#include <algorithm>

#include "formats/ascend/table.h"
#include "ops/formulas.h"
#include "ops/shape.h"

namespace nnferry::ascend {
namespace {

/// Any op may say that it gives alpha * result + beta * output, as in cuDNN, and may have a format.
Row row(const char* name, const Translation& read) {
  return {name, Translation([read](Import& n) {
            expect(n, "alpha", 1);
            expect(n, "beta", 0);
            n.ignore("format");
            return read(n);
          })};
}

std::string order_of(Import& n) {
  const int64_t format = integer(n, "format", 0);
  if (format != 0 && format != 1) refuse("its format {} is not supported", format);
  return text(n, "data_format", format == 0 ? "NCHW" : "NHWC");
}

/// Older ops name their lists in the singular.
Ints plural(Import& n, const std::string& singular, const Ints& absent) {
  return integers(n, n.has(singular) ? singular : singular + "s", absent);
}

/// The word, or the number that the runtime has for it: up to 4 the pads count, 5 is VALID and 6 is SAME.
Window window_with(Import& n, const Shape& sizes) {
  expect(n, "before_pad", 0);
  const bool is_word = n.has("pad_mode") && std::holds_alternative<std::string>(n.op().attributes.at("pad_mode"));
  const int64_t mode = is_word ? 0 : integer(n, "pad_mode", 0);
  if (mode < 0 || mode > 6) refuse("its pad_mode {} is not supported", mode);
  const bool same = is_word ? text(n, "pad_mode") == "SAME" : mode == 6;
  const Ints pads = plural(n, "pad", Ints(4));  // with VALID too, where the converter has folded a Pad into them
  Window window = window_of(sizes, plural(n, "stride", {1, 1}), plural(n, "dilation", {1, 1}), same ? Ints(4) : pads);
  window.same = same;
  return window;
}

/// Quantised weights are int8 with a scale per output. The activations stay floats.
ValueId weights_at(Import& n, size_t input, int output_axis) {
  const ValueId weights = required(n, input);
  if (!n.has("QuantizeInfo.scale_weight_value")) return weights;
  for (const char* name : {"quantize_algo", "scale_weight_mode"}) n.ignore(std::string("QuantizeInfo.") + name);
  const auto floats = [&](const char* name) {
    const Buffer& bytes = n.get<Tensor>(name).buffer();
    return n.b.constant(Tensor(DataType::Float32, {static_cast<int64_t>(bytes.size() / sizeof(float))}, bytes));
  };
  if (real(n, "QuantizeInfo.scale_data_value", 0) != 0) refuse("quantised activations are not supported");
  expect(n, "QuantizeInfo.offset_data_value", 0);
  if (n.b.type(weights).dtype != DataType::Int8 ||
      n.b[floats("QuantizeInfo.offset_weight_value")].uniform_value() != 0.0)
    refuse("its weights are quantised in an unknown way");
  const ValueId scales = along_axis(n.b, floats("QuantizeInfo.scale_weight_value"), weights, output_axis);
  return n.b.binary(Binary::Mul, cast(n.b, weights, {DataType::Float32}), scales);
}

/// A product of floats, and the activation that the converter has folded into it.
ValueId activated(Import& n, ValueId y) {
  for (const char* hint : {"algo", "num_output", "kernel"}) n.ignore(hint);
  expect(n, "offset_x", 0);
  for (const ValueId id : n.inputs()) {
    if (id != kNone && n.b.type(id).dtype == DataType::Int8 && !n.has("QuantizeInfo.scale_weight_value"))
      refuse("its weights are quantised in an unknown way");
  }
  constexpr int64_t kRelu6 = 2;
  const bool is_bounded = n.has("relu_mode");
  expect(n, "relu_mode", kRelu6);
  return flag(n, "relu_flag") ? n.b.add(is_bounded ? Clamp::relu6() : Clamp::relu(), {y}) : y;
}

/// The filter is [outputs, inputs per group, height, width] whatever the order of the data.
ValueId read_convolution(Import& n) {
  for (const char* name : {"group", "groups"}) n.ignore(name);  // depthwise ones may say 1; the shapes tell
  expect(n, "mode", 1);
  const ValueId filter = weights_at(n, 1, 0);
  const Window window = window_with(n, kernel_of(n.b.type(filter)));
  return in_order(n.b, required(n, 0), order_of(n), [&](ValueId x) {
    const int64_t groups = n.b.type(x).dims[3].value() / std::max<int64_t>(n.b.type(filter).dims[1].value(), 1);
    const Conv conv{window, Conv::OutputsFirst, groups};
    return activated(n, n.b.add(conv, {x, channels_to_last(n.b, filter), operand(n, 2)}));
  });
}

/// Converters order its inputs in several ways, but always with the filter before the bias.
ValueId read_conv_transpose(Import& n) {
  Builder& b = n.b;
  expect(n, "mode", 1);
  expect(n, "adj", 0);
  std::vector<size_t> data, weights;
  for (size_t i = 0; i < n.inputs().size(); ++i) {
    const ValueId id = n.optional_input(i);
    if (id != kNone && b.type(id).dtype != DataType::Int32) (b.is_constant(id) ? weights : data).push_back(i);
  }
  if (data.size() != 1 || weights.empty() || weights.size() > 2 || n.declared().rank() != 4)
    refuse("it needs constant weights and a stated shape");
  if (std::ranges::count_if(n.inputs(), [](ValueId id) { return id != kNone; }) > 2 + std::ssize(weights))
    refuse("a quantised bias is not supported");
  const ValueId filter = weights_at(n, weights[0], 1), bias = weights.size() == 2 ? operand(n, weights[1]) : kNone;
  const Conv conv{window_with(n, kernel_of(b.type(filter))), Conv::OutputsFirst,
                  integer(n, n.has("group") ? "group" : "groups", 1), true};
  const std::string order = order_of(n);
  const Shape shape = n.declared().shape();
  const ValueId sizes = b.ints({shape.at(order.find('H') % 4), shape.at(order.find('W') % 4)});
  return in_order(b, required(n, data[0]), order, [&](ValueId x) {
    return activated(n, b.add(conv, {x, transposed_weights(b, filter, conv.groups), bias, kNone, sizes}));
  });
}

/// Weights of rank 4 have been turned to [outputs, inputs, 1, 1], whatever transpose_x2 says.
ValueId read_matmul(Import& n) {
  const ValueId x = required(n, 0), weights = weights_at(n, 1, 0);
  const MatMul how{flag(n, "transpose_x1"), flag(n, "transpose_x2")};
  const Dims dims = n.b.type(weights).dims;
  const bool is_turned = n.b.is_constant(weights) && dims.size() == 4 && dims[2] == 1 && dims[3] == 1;
  if (!is_turned && (dims.size() != 2 || n.b.type(x).rank() != 2)) refuse("its factors are no matrices");
  const ValueId y =
      is_turned ? matmul(n.b, x, flatten(n.b, weights, 1), {how.transpose_a, true}) : matmul(n.b, x, weights, how);
  return activated(n, with_bias(n.b, y, operand(n, 2)));
}

ValueId read_fully_connection(Import& n) {
  expect(n, "transpose", 0);
  expect(n, "axis", 1);
  const ValueId x = required(n, 0), weights = weights_at(n, 1, 0);
  require(n.b.type(x).rank() > 0 && n.b.type(weights).rank() > 0, "it has a scalar factor");
  if (order_of(n) != "NCHW") refuse("it is supported for NCHW only");
  const ValueId product = matmul(n.b, flatten(n.b, x, 1), flatten(n.b, weights, 1), {false, true});
  const ValueId y = activated(n, with_bias(n.b, product, operand(n, 2)));
  return n.declared().rank() == 4 ? reshape(n.b, y, n.declared().shape()) : y;
}

int channel_axis(Import& n) { return order_of(n) == "NHWC" ? -1 : 1; }

/// Two constants are the mean and the variance. Four start with the scale and the offset, unlike those of the API.
ValueId read_bn_inference(Import& n) {
  for (const char* one : {"mode", "use_global_stats"}) expect(n, one, 1);
  n.ignore("momentum");
  const ValueIds vectors = n.optional_input(3) == kNone
                               ? ValueIds{required(n, 1), required(n, 2), kNone, kNone}
                               : ValueIds{required(n, 3), required(n, 4), required(n, 1), required(n, 2)};
  return normalize(n.b, required(n, 0), channel_axis(n), vectors, real(n, "epsilon", 1e-5F));
}

ValueId per_channel(Import& n, Binary::Kind kind, ValueId x, size_t input) {
  const int axis = channel_axis(n);
  const Dim channels = n.b.type(x).dims[normalized_axis(axis, n.b.type(x).rank())];
  if (element_count(n.b.type(n[input]).dims) != channels) refuse("it needs one value per channel");
  return n.b.binary(kind, x, along_axis(n.b, required(n, input), x, axis));
}

ValueId read_scale(Import& n) {
  for (const char* one : {"axis", "num_axes"}) expect(n, one, 1);
  n.ignore("scale_from_blob");
  const ValueId y = per_channel(n, Binary::Mul, required(n, 0), 1);
  return n.optional_input(2) == kNone ? y : per_channel(n, Binary::Add, y, 2);
}

ValueId read_activation(Import& n) {
  Builder& b = n.b;
  const ValueId x = required(n, 0);
  const float coefficient = real(n, "coef", 0), slope = real(n, "negative_slope", 0);
  const int64_t mode = integer(n, "mode", 1);
  if (slope != 0 && mode != 5) refuse("a slope in its mode {} is not supported", mode);
  switch (mode) {
    case 0: return b.unary(Unary::Sigmoid, x);
    case 1: return b.add(Clamp::relu(), {x});
    case 2: return b.unary(Unary::Tanh, x);
    case 3: return b.add(Clamp{0, coefficient}, {x});
    case 4: return elu(b, x, coefficient);
    case 5: return with_number(b, Binary::PRelu, x, slope);
    case 6: return b.unary(Unary::Abs, x);
    case 8: return b.binary(Binary::Div, x, with_number(b, Binary::Add, b.unary(Unary::Abs, x), 1));
    case 9: return b.unary(Unary::Softplus, x);
    case 14: return b.add(Clamp::relu6(), {x});
    case 16: return b.unary(Unary::HardSwish, x);
    default: refuse("its mode {} is not supported", mode);  // their constants are not documented
  }
}

ValueId read_pooling(Import& n) {
  n.ignore("data_mode");  // another way to round, which the check of the shape covers
  const int64_t mode = integer(n, "mode", 0);
  if (mode != 0 && mode != 1) refuse("its mode {} is not supported", mode);
  const bool rounds_up = integer(n, "ceil_mode", 0) == 1, is_global = flag(n, "global_pooling");
  const Ints sizes = integers(n, "window", {1, 1});
  const Pool op{mode == 0 ? Pool::Max : Pool::Average, window_with(n, is_global ? Ints{1, 1} : sizes)};
  if (op.kind == Pool::Average && op.window.has_explicit_padding())
    refuse("it is not known whether its padding counts");
  return in_order(n.b, required(n, 0), order_of(n), [&](ValueId x) {
    return is_global ? global_pool(n.b, x, op.kind) : pool(n.b, x, op, rounds_up, false);
  });
}

/// Its format says NCHW whatever the data, so only the stated shapes tell the order.
ValueId read_resize_bilinear(Import& n) {
  for (const char* zero : {"pad_begin", "pad_end"}) expect(n, zero, 0);
  for (const char* one : {"shrink_factor", "zoom_factor"}) expect(n, one, 1);
  expect(n, "output_dim_mode", 2);
  const Resize resize = resize_of(n, Resize::Linear);
  const Dims sizes = n.b[n[1]].entries(), &result = n.declared().dims, &input = n.b.type(n[0]).dims;
  const auto fits = [&](size_t height, size_t channels) {
    return result.size() == 4 && input.size() == 4 && result[channels] == input[channels] &&
           sizes == Dims{result[height], result[height + 1]};
  };
  if (fits(1, 3) == fits(2, 1)) refuse("its shapes do not tell the order of its axes");
  return in_order(n.b, required(n, 0), fits(1, 3) ? "NHWC" : "NCHW", [&](ValueId x) {
    return n.b.add(resize, {x, n[1]});
  });
}

ValueId read_softmax(Import& n) {
  expect(n, "algo", 1);
  return softmax_along(n.b, required(n, 0), integer(n, "axis", 0));
}

ValueId read_cast(Import& n) {
  n.ignore("src_dtype");
  return cast_to(n, n.get<int64_t>(n.has("DstT") ? "DstT" : "dst_dtype"));
}

/// The image preprocessor, with the settings in the file, as long as those only turn grey pixels into floats.
ValueId read_aipp(Import& n) {
  constexpr std::string_view kSettings = "aipp.";
  for (const auto& [key, value] : n.op().attributes) {
    if (!key.starts_with(kSettings)) continue;
    const std::string_view name = std::string_view(key).substr(kSettings.size());
    const bool describes = name == "aipp_mode" || name == "input_format" || name.ends_with("_fp16") ||
                           name.find("image_size") != name.npos;
    describes ? n.ignore(key) : expect(n, key, name.starts_with("var_reci_chn") ? 1 : 0);
  }
  const Dims& dims = n.b.type(n[0]).dims;
  if (dims.size() != 4 || dims[1] != 1) refuse("it is supported for grey pictures only");
  return cast(n.b, n[0], {DataType::Float32});
}

/// The settings that an application may pass to an Aipp, which here has only its own.
ValueId read_aipp_config(Import& n) {
  for (const auto& [key, value] : n.op().attributes) n.ignore(key);
  return n.b.add(Broadcast{}, {n.b.constant(Tensor::scalar<uint8_t>(0)), n.b.ints(n.declared().shape())});
}

}  // namespace

Rows kirin_rows() {
  return {
      row("Convolution", read_convolution),
      row("ConvolutionDepthwise", read_convolution),
      row("ConvTranspose", read_conv_transpose),
      row("MatMul", read_matmul),
      row("FullyConnection", read_fully_connection),
      row("BNInference", read_bn_inference),
      row("Scale", read_scale),
      row("BiasAdd", [](Import& n) { return per_channel(n, Binary::Add, required(n, 0), 1); }),
      row("Activation", read_activation),
      row("PoolingD", read_pooling),
      row("Pooling", read_pooling),
      row("ResizeBilinear", read_resize_bilinear),
      row("Softmax", read_softmax),
      row("Cast", read_cast),
      row("CastT", read_cast),
      row("Permute", [](Import& n) { return transpose(n.b, required(n, 0), n.get<Ints>("order")); }),
      row("Aipp", read_aipp),
      row("AippConfig", read_aipp_config),
  };
}

}  // namespace nnferry::ascend
