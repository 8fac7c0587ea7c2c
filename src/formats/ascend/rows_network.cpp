// The layers of networks: products with weights, pooling, normalisation and resizing.
#include <algorithm>

#include "formats/ascend/layout.h"
#include "formats/ascend/table.h"

namespace nnferry::ascend {
namespace {

/// The label of an input of rank 4, or nothing where it names no order.
std::string labelled_order(Import& n, size_t input) {
  const std::string label = text(n, order_key(input));
  return names_four_axes(label) && n.b.type(n[input]).rank() == 4 ? label : "";
}

/// A convolution goes by the label of its input, whatever its data_format says.
std::string conv_order(Import& n, size_t input) {
  const std::string label = labelled_order(n, input), stated = text(n, "data_format", "NHWC");
  return label.empty() ? stated : label;
}

/// For other ops, it is not known which of the two would win.
std::string data_order(Import& n, const std::string& absent) {
  const std::string label = labelled_order(n, 0);
  std::string stated = text(n, "data_format", n.has(kNarrowed) && !label.empty() ? label : absent);
  if (!label.empty() && label != stated) refuse("its data_format is {}, but its input is {}", stated, label);
  return stated;
}

/// Of a list with an entry per axis, those for height and width. The others must be 1.
Ints spatial(const Ints& list, const std::string& order, std::string_view what) {
  if (!names_four_axes(order)) refuse("the layout {} is not supported", order);
  require(list.size() == 4, "its {} have {} entries, not 4", what, list.size());
  if (list[order.find('N')] != 1 || list[order.find('C')] != 1)
    refuse("{} along the batch or the channels are not supported", what);
  return {list[order.find('H')], list[order.find('W')]};
}

/// Until shapes are inferred, the source framework's word for the padding stands in for the pads.
Window conv_window(Import& n, const Shape& sizes, const std::string& order) {
  for (const char* hint : {"padding", "auto_pad"}) n.ignore(hint);
  expect(n, "offset_x", 0);
  Ints pads = n.get<Ints>("pads");
  const bool is_open = pads == Ints(4, -1);
  const std::string mode = is_open || pads == Ints(4) ? text(n, "padding") + text(n, "auto_pad") : "";
  if (mode.find("SAME_LOWER") != mode.npos || mode.find("EXPLICIT") != mode.npos) refuse("its padding is {}", mode);
  Window window =
      window_of(sizes, spatial(n.get<Ints>("strides"), order, "strides"),
                spatial(integers(n, "dilations", Ints(4, 1)), order, "dilations"), is_open ? Ints(4) : pads);
  window.same = is_open || mode.find("SAME") != mode.npos;
  return window;
}

/// As [outputs, inputs per group, height, width]. The labels call those two N and C.
ValueId filter_at(Import& n, size_t input) {
  return reorder(n.b, required(n, input), text(n, order_key(input)), "NCHW");
}

ValueId bias_at(Import& n, size_t input) {
  if (n.optional_input(input + 1) != kNone) refuse("offsets of quantised weights are not supported");
  return operand(n, input);
}

/// `groups` is not to be trusted: it stays 1 where TensorFlow infers it from the shapes.
ValueId convolve(Import& n, const std::function<ValueId(int64_t channels)>& filter_for) {
  const std::string order = conv_order(n, 0);
  if (!is_float(n.b.type(n[0]).dtype)) refuse("it is supported for floats only");
  return in_order(n.b, required(n, 0), order, [&](ValueId x) {
    const int64_t channels = n.b.type(x).dims[3].value(), stated = integer(n, "groups", 1);
    const ValueId filter = filter_for(channels);
    const int64_t groups = stated == 1 ? channels / std::max<int64_t>(n.b.type(filter).dims[1].value(), 1) : stated;
    const Conv conv{conv_window(n, kernel_of(n.b.type(filter)), order), Conv::OutputsFirst, groups};
    return n.b.add(conv, {x, channels_to_last(n.b, filter), bias_at(n, 2)});
  });
}

ValueId read_conv(Import& n) {
  return convolve(n, [&](int64_t /*channels*/) { return filter_at(n, 1); });
}

/// Its filter is [multiplier, channels, height, width], unless the compiler has made it that of a Conv2D.
ValueId read_depthwise(Import& n) {
  return convolve(n, [&](int64_t channels) {
    const ValueId filter = filter_at(n, 1);
    const Shape shape = n.b.type(filter).shape();
    if (shape[1] != channels) return filter;
    return reshape(n.b, transpose(n.b, filter, {1, 0, 2, 3}), {-1, 1, shape[2], shape[3]});
  });
}

/// Which inputs hold what. The output's shape is an attribute where `shape` is past the inputs.
struct TransposedPorts {
  size_t x, filter, shape, bias;
};

Translation transposed_conv(TransposedPorts at) {
  return [at](Import& n) {
    Builder& b = n.b;
    const std::string order = conv_order(n, at.x);
    const ValueId filter = filter_at(n, at.filter);
    const Conv conv{conv_window(n, kernel_of(b.type(filter)), order), Conv::OutputsFirst, integer(n, "groups", 1),
                    true};
    ValueId shape = n.optional_input(at.shape) != kNone ? n[at.shape] : b.ints(n.get<Ints>("input_size"));
    n.ignore("output_padding");  // the shape includes it
    if (b[shape].uniform_value() == 0.0) {
      if (!n.has(kNarrowed)) refuse("it does not state the size of its output");
      shape = b.ints(n.declared().shape());
    }
    const auto height = static_cast<int64_t>(order.find('H'));
    const ValueId sizes = slice_axis(b, shape, 0, height, height + 2);
    return in_order(b, required(n, at.x), order, [&](ValueId x) {
      return b.add(conv, {x, transposed_weights(b, filter, conv.groups), bias_at(n, at.bias), kNone, sizes});
    });
  };
}

Translation product(const std::string& flags) {
  return [flags](Import& n) {
    expect(n, "offset_x", 0);
    const MatMul how{flag(n, flags + "1"), flag(n, flags + "2")};
    return with_bias(n.b, matmul(n.b, required(n, 0), required(n, 1), how), bias_at(n, 2));
  };
}

/// The compiler keeps the weights as a filter as large as the input, and may leave two axes of size 1 on the result.
ValueId read_fully_connection(Import& n) {
  Builder& b = n.b;
  for (const char* zero : {"offset_x", "beta"}) expect(n, zero, 0);
  for (const char* one : {"axis", "alpha"}) expect(n, one, 1);
  n.ignore("num_output");
  const ValueId x = required(n, 0);
  ValueId weights = required(n, 1);
  require(b.type(x).rank() > 0 && b.type(weights).rank() > 0, "it has a scalar factor");
  const bool transposes = flag(n, "transpose");
  if (b.type(weights).rank() == 4 && !transposes)
    weights = reorder(b, weights, text(n, order_key(1)), b.type(x).rank() == 4 ? text(n, order_key(0)) : "NCHW");
  const ValueId y =
      with_bias(b, matmul(b, flatten(b, x, 1), flatten(b, weights, 1), {false, !transposes}), bias_at(n, 2));
  return n.has(kNarrowed) && n.declared().rank() == 4 ? reshape(b, y, n.declared().shape()) : y;
}

int channel_axis(Import& n) { return data_order(n, "NHWC") == "NHWC" ? -1 : 1; }

ValueId read_bias_add(Import& n) {
  const ValueId x = required(n, 0);
  return n.b.binary(Binary::Add, x, along_axis(n.b, required(n, 1), x, channel_axis(n)));
}

ValueId read_batch_norm(Import& n) {
  const bool infers = n.op().name() == "BNInfer";
  if (!infers && flag(n, "is_training", true)) refuse("training is not supported");
  n.ignore("exponential_avg_factor");
  const int axis = infers ? (text(n, order_key(0)) == "NHWC" ? -1 : 1) : channel_axis(n);
  return normalize(n.b, required(n, 0), axis, {required(n, 3), required(n, 4), required(n, 1), required(n, 2)},
                   real(n, "epsilon", 1e-4F));
}

/// Caffe's: the statistics are sums, to be divided by the momentum.
ValueId read_bn_inference(Import& n) {
  for (const char* one : {"use_global_stats", "mode"}) expect(n, one, 1);
  const std::optional<double> momentum = n.b[n[3]].uniform_value();
  if (!momentum) refuse("its momentum must be a constant");
  const auto statistic = [&](size_t i) {
    return with_number(n.b, Binary::Mul, required(n, i), *momentum == 0 ? 0 : 1 / *momentum);
  };
  return normalize(n.b, required(n, 0), text(n, order_key(0)) == "NHWC" ? -1 : 1,
                   {statistic(1), statistic(2), operand(n, 4), operand(n, 5)}, real(n, "epsilon", 1e-5F));
}

/// Caffe's: the axes of the scale start at `axis`.
ValueId read_scale(Import& n) {
  for (const char* name : {"num_axes", "scale_from_blob"}) n.ignore(name);
  const ValueId x = required(n, 0);
  const int rank = n.b.type(x).rank(), axis = normalized_axis(integer(n, "axis", 1), rank);
  const auto aligned = [&](ValueId id) {
    while (n.b.type(id).rank() < rank - axis) id = unsqueeze(n.b, id, -1);
    return id;
  };
  const ValueId y = n.b.binary(Binary::Mul, x, aligned(required(n, 1)));
  return n.optional_input(2) == kNone ? y : n.b.binary(Binary::Add, y, aligned(required(n, 2)));
}

ValueId read_layer_norm(Import& n) {
  Builder& b = n.b;
  n.ignore("begin_params_axis");  // the shapes of gamma and beta say the same
  const ValueId x = required(n, 0);
  const int rank = b.type(x).rank(), first = normalized_axis(integer(n, "begin_norm_axis", 0), rank);
  const Reduce mean{Reduce::Mean, normalized_axes(axis_range(first, rank), rank), true};
  const ValueId centred = b.binary(Binary::Sub, x, b.add(mean, {x}));
  const ValueId variance = b.add(mean, {b.binary(Binary::Mul, centred, centred)});
  const ValueId scale = b.unary(Unary::Rsqrt, with_number(b, Binary::Add, variance, real(n, "epsilon", 1e-7F)));
  const ValueId scaled = b.binary(Binary::Mul, b.binary(Binary::Mul, centred, scale), required(n, 1));
  return b.binary(Binary::Add, scaled, required(n, 2));
}

/// Caffe's: a ceil_mode of 0 rounds up, and padding counts in an average.
ValueId read_pooling(Import& n) {
  expect(n, "dilation", 1);
  const int64_t mode = integer(n, "mode", 0);
  if (mode != 0 && mode != 1) refuse("its mode {} is not supported", mode);
  const Pool op{
      mode == 0 ? Pool::Max : Pool::Average,
      window_of(integers(n, "window", {1, 1}), integers(n, "stride", {1, 1}), {1, 1}, integers(n, "pad", Ints(4)))};
  const bool rounds_up = integer(n, "ceil_mode", 0) == 0, is_global = flag(n, "global_pooling");
  return in_order(n.b, required(n, 0), data_order(n, "NCHW"), [&](ValueId x) {
    return is_global ? global_pool(n.b, x, op.kind) : pool(n.b, x, op, rounds_up, true);
  });
}

/// TensorFlow's pools have `padding`. Their successors have `padding_mode`, with which they may also state pads.
Translation pooling(Pool::Kind kind, bool is_successor) {
  return [=](Import& n) {
    expect(n, "divisor_override", 0);
    const std::string order = data_order(n, is_successor ? "NCHW" : "NHWC");
    const std::string mode = is_successor ? text(n, "padding_mode", "CALCULATED") : n.get<std::string>("padding");
    require(mode == "SAME" || mode == "VALID" || mode == "CALCULATED", "there is no padding \"{}\"", mode);
    const Ints pads = integers(n, "pads", Ints(4));
    Pool op{kind, window_of(spatial(n.get<Ints>("ksize"), order, "windows"),
                            spatial(n.get<Ints>("strides"), order, "strides"), {1, 1},
                            mode == "CALCULATED" ? pads : Ints(4))};
    op.window.same = mode == "SAME";
    const bool rounds_up = flag(n, "ceil_mode") && mode == "CALCULATED", counts_padding = !flag(n, "exclusive", true);
    if (counts_padding && op.window.same) refuse("counting SAME padding is not supported");
    const bool is_global = flag(n, "global_pooling");
    return in_order(n.b, required(n, 0), order, [&](ValueId x) {
      return is_global ? global_pool(n.b, x, kind) : pool(n.b, x, op, rounds_up, counts_padding);
    });
  };
}

Translation resizing(Resize::Method method) {
  return [method](Import& n) {
    expect(n, "dtype", 0);
    const Resize resize = resize_of(n, method);
    const ValueId sizes = n.optional_input(1) != kNone ? n[1] : n.b.ints(n.get<Ints>("size"));
    const ValueId x = method == Resize::Linear ? cast(n.b, n[0], {DataType::Float32}) : required(n, 0);
    return in_order(n.b, x, text(n, order_key(0)), [&](ValueId image) { return n.b.add(resize, {image, sizes}); });
  };
}

}  // namespace

Resize resize_of(Import& n, Resize::Method method) {
  const bool corners = flag(n, "align_corners"), centres = flag(n, "half_pixel_centers");
  require(!corners || !centres, "align_corners and half_pixel_centers exclude each other");
  return {method, corners ? Resize::Corners : centres ? Resize::HalfPixel : Resize::Origin};
}

Rows network_rows() {
  constexpr size_t kAbsent = 8;
  return {
      {"Conv2D", read_conv},
      {"DepthwiseConv2D", read_depthwise},
      {"Conv2DTranspose", transposed_conv({.x = 1, .filter = 2, .shape = 0, .bias = 3})},
      {"Conv2DTransposeD", transposed_conv({.x = 0, .filter = 1, .shape = kAbsent, .bias = 2})},
      {"Conv2DBackpropInput", transposed_conv({.x = 2, .filter = 1, .shape = 0, .bias = kAbsent})},
      {"Conv2DBackpropInputD", transposed_conv({.x = 1, .filter = 0, .shape = kAbsent, .bias = kAbsent})},
      {"MatMul", product("transpose_x")},
      {"MatMulV2", product("transpose_x")},
      {"BatchMatMul", product("adj_x")},
      {"BatchMatMulV2", product("adj_x")},
      {"FullyConnection", read_fully_connection},
      {"BiasAdd", read_bias_add},

      {"BatchNorm", read_batch_norm},
      {"BNInfer", read_batch_norm},
      {"BNInference", read_bn_inference},
      {"Scale", read_scale},
      {"LayerNorm", read_layer_norm},

      {"Pooling", read_pooling},
      {"MaxPool", pooling(Pool::Max, false)},
      {"AvgPool", pooling(Pool::Average, false)},
      {"MaxPoolV3", pooling(Pool::Max, true)},
      {"AvgPoolV2", pooling(Pool::Average, true)},
      {"ResizeBilinearV2", resizing(Resize::Linear)},
      {"ResizeBilinearV2D", resizing(Resize::Linear)},
      {"ResizeNearestNeighborV2", resizing(Resize::Nearest)},
      {"ResizeNearestNeighborV2D", resizing(Resize::Nearest)},
  };
}

}  // namespace nnferry::ascend
