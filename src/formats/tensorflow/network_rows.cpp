// The layers of convolutional networks: products with weights, pooling, normalisation and resizing.
#include <algorithm>
#include <numeric>

#include "formats/matching.h"
#include "formats/tensorflow/export.h"
#include "ops/image.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

/// Of a list with `width` entries per axis, those of the spatial axes. All others must be `neutral`.
Ints spatial_entries(Import& n, Ints list, std::string_view what, int rank, int64_t neutral = 1, int64_t width = 1) {
  require(std::ssize(list) == (rank + 2) * width, "its {} have {} entries, not {}", what, list.size(),
          (rank + 2) * width);
  if (is_channels_first(n)) std::rotate(list.begin() + width, list.begin() + 2 * width, list.end());
  const auto first = list.begin() + width, last = list.end() - width;
  if (std::count(list.begin(), first, neutral) + std::count(last, list.end(), neutral) != 2 * width) {
    refuse("{} along the batch or the channels are not supported", what);
  }
  return {first, last};
}

/// All but the sizes.
Window read_window(Import& n, int rank, const Ints& strides) {
  Window window{std::vector<WindowAxis>(rank)};
  const auto assign = [&](int64_t WindowAxis::*field, const Ints& values) {
    for (int i = 0; i < rank; ++i) window.axes[i].*field = values[i];
  };
  assign(&WindowAxis::stride, spatial_entries(n, strides, "strides", rank));
  if (n.has("dilations"))
    assign(&WindowAxis::dilation, spatial_entries(n, n.get<Ints>("dilations"), "dilations", rank));
  const auto& padding = n.get<std::string>("padding");
  window.same = padding == "SAME";
  if (padding == "EXPLICIT") {
    const Ints amounts = spatial_entries(n, n.get<Ints>("explicit_paddings"), "paddings", rank, 0, 2);
    for (size_t i = 0; i < window.axes.size(); ++i) {
      window.axes[i].before = amounts[2 * i];
      window.axes[i].after = amounts[2 * i + 1];
    }
  } else {
    require(window.same || padding == "VALID", "its padding is \"{}\", not SAME, VALID or EXPLICIT", padding);
    require(!n.has("explicit_paddings") || n.get<Ints>("explicit_paddings").empty(),
            "it has explicit paddings, but its padding is {}", padding);
  }
  return window;
}

/// One entry per axis of a channels-last tensor.
Ints list_of(const Window& window, int64_t WindowAxis::*field) {
  Ints list(window.rank() + 2, 1);
  for (int i = 0; i < window.rank(); ++i) list[i + 1] = window.axes[i].*field;
  return list;
}

/// All but the sizes.
Attributes window_attributes(const Window& window, bool can_dilate) {
  if (window.has_explicit_padding()) refuse("its padding is neither SAME nor VALID");
  Attributes attributes{{"strides", list_of(window, &WindowAxis::stride)},
                        {"padding", std::string(window.same ? "SAME" : "VALID")}};
  const Ints dilations = list_of(window, &WindowAxis::dilation);
  if (std::ranges::max(dilations) == 1) return attributes;
  if (!can_dilate) refuse("TensorFlow's CPU kernel for it does not dilate");
  attributes["dilations"] = dilations;
  return attributes;
}

/// Filters are [window..., inputs per group, outputs].
Conv read_conv(Import& n, int rank, ValueId filter) {
  n.ignore("use_cudnn_on_gpu");
  return Conv{read_window(n, rank, n.get<Ints>("strides")), Conv::OutputsLast}.sized_for(n.b.type(filter));
}

Mapping convolution(int rank, Types types) {
  const auto read = [=](Import& n) {
    Conv conv = read_conv(n, rank, n[1]);
    return ValueIds{in_data_format(n, n[0], [&](ValueId x) {
      const Dim channels = conv.window.slide(n.b.type(x).dims).back(), per_group = n.b.type(n[1]).dims[rank];
      if (all_known({channels, per_group}) && per_group != 0) conv.groups = channels.value() / per_group.value();
      return n.b.add(conv, {x, n[1]});
    })};
  };
  const auto write = [=](Export& e) {
    const Conv* conv = conv_of(e, rank, false);
    if (conv == nullptr || is_plain_depthwise(*conv, e.operand_type(1))) return false;
    return e.emit({e.operand(0), e.operand(1)}, window_attributes(conv->window, rank == 2));
  };
  return {read, {write, types}};
}

/// Its filter [height, width, channels, multiplier] has the bytes of one with a group per channel.
ValueId read_depthwise(Import& n) {
  Conv conv = read_conv(n, 2, n[1]);
  const Dims& dims = n.b.type(n[1]).dims;
  conv.groups = dims[2].value();
  const ValueId weights = reshape(n.b, n[1], {dims[0].value(), dims[1].value(), 1, (dims[2] * dims[3]).value()});
  return in_data_format(n, n[0], [&](ValueId x) { return n.b.add(conv, {x, weights}); });
}

bool write_depthwise(Export& e) {
  const Conv* conv = conv_of(e, 2, false);
  if (conv == nullptr || !is_plain_depthwise(*conv, e.operand_type(1))) return false;
  const Shape shape = e.operand_type(1).shape();
  const ValueId filter = reshape(e, e.operand(1), {shape[0], shape[1], conv->groups, shape[3] / conv->groups});
  return e.emit({e.operand(0), filter}, window_attributes(conv->window, false));
}

/// Operands: the shape of the result or its spatial part, the filter of the forward convolution, and the input.
Mapping transposed_convolution(int rank, Types types) {
  const auto read = [=](Import& n) {
    Conv conv = read_conv(n, rank, n[1]);
    conv.transposed = true;
    conv.order = Conv::OutputsFirst;
    Ints order(rank + 2);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
    const ValueId weights = transpose(n.b, n[1], order);
    const Dims asked = n.b[n[0]].entries();
    ValueId sizes = n[0];
    if (std::ssize(asked) == rank + 2) {
      const bool first = is_channels_first(n);
      if (!asked[first ? 1 : rank + 1].may_equal(n.b.type(weights).dims[0])) refuse("groups are not supported");
      sizes = slice_axis(n.b, sizes, 0, first ? 2 : 1, first ? rank + 2 : rank + 1);
    }
    return ValueIds{in_data_format(n, n[2], [&](ValueId x) {
      return n.b.add(conv, {x, weights, kNone, kNone, sizes});
    })};
  };
  const auto write = [=](Export& e) {
    const Conv* conv = conv_of(e, rank, true);
    if (conv == nullptr) return false;
    Ints order(rank + 2);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank], order[rank + 1]);
    const ValueId batch = slice_axis(e, e.add(ShapeOf{}, {e.operand(0)}), 0, 0, 1);
    const ValueId channels = e.ints({e.result().dims.back().value()});
    const ValueId shape = concat(e, {batch, e.as_int32(e.operand(Conv::kOutputSize)), channels}, 0);
    return e.emit({shape, transpose(e, e.operand(1), order), e.operand(0)}, window_attributes(conv->window, false));
  };
  return {read, {write, types}};
}

ValueId read_matmul(Import& n) {
  for (const char* hint : {"grad_a", "grad_b"}) n.ignore(hint);
  require(n.b.type(n[0]).rank() == 2 && n.b.type(n[1]).rank() == 2, "its inputs {} and {} are not both matrices",
          n.b.type(n[0]).dims, n.b.type(n[1]).dims);
  return matmul(n.b, n[0], n[1], {n.get<bool>("transpose_a"), n.get<bool>("transpose_b")});
}

bool write_matmul(Export& e) {
  const auto* op = e.op<MatMul>();
  return op != nullptr && e.result().rank() == 2 &&
         e.emit(e.operands(), {{"transpose_a", op->transpose_a}, {"transpose_b", op->transpose_b}});
}

bool write_batch_matmul(Export& e) {
  const auto* op = e.op<MatMul>();
  return op != nullptr && e.emit(e.operands(), {{"adj_x", op->transpose_a}, {"adj_y", op->transpose_b}});
}

ValueId read_batch_matmul(Import& n) {
  for (const char* hint : {"grad_x", "grad_y"}) n.ignore(hint);
  const Encoding result{n.declared().dtype};
  const ValueId left = cast(n.b, n[0], result), right = cast(n.b, n[1], result);
  return matmul(n.b, left, right, {n.get<bool>("adj_x"), n.get<bool>("adj_y")});
}

/// `vector`, once it is checked to have an entry for each channel of `x`.
ValueId per_channel(const Builder& b, ValueId vector, ValueId x) {
  const Dims &entries = b.type(vector).dims, &dims = b.type(x).dims;
  require(entries.size() == 1 && !dims.empty() && entries[0].may_equal(dims.back()),
          "a vector of {} does not fit the channels of {}", entries, dims);
  return vector;
}

ValueId read_bias_add(Import& n) {
  const auto add = [&](ValueId x) { return n.b.binary(Add, x, per_channel(n.b, n[1], x)); };
  return n.has("data_format") ? in_data_format(n, n[0], add) : add(n[0]);
}

/// TensorFlow fuses this form of a sum into the product in front of it.
bool write_bias_add(Export& e) {
  if (e.op<Binary>() == nullptr || e.op<Binary>()->kind != Add) return false;
  const Dims &dims = e.operand_type().dims, &bias = e.operand_type(1).dims;
  return dims.size() >= 2 && bias == Dims{dims.back()} && e.emit(e.operands());
}

/// gamma / sqrt(variance + epsilon).
ValueId norm_scale(Builder& b, ValueId variance, float epsilon, ValueId gamma) {
  const ValueId scale = b.unary(Unary::Rsqrt, b.binary(Add, variance, b.scalar_like(variance, epsilon)));
  return gamma == kNone ? scale : b.binary(Mul, scale, gamma);
}

/// As x * scale + offset, which a convolution can take in.
ValueId normalize(Builder& b, ValueId x, ValueId mean, ValueId scale, ValueId beta) {
  const ValueId offset = b.binary(Sub, per_channel(b, beta, x), b.binary(Mul, per_channel(b, mean, x), scale));
  return b.binary(Add, b.binary(Mul, x, per_channel(b, scale, x)), offset);
}

ValueId normalize_by_batch(Builder& b, ValueId x, float epsilon, ValueId gamma, ValueId beta) {
  require(b.type(x).rank() > 0, "its input is a scalar");
  Reduce mean{Reduce::Mean, std::vector<int>(b.type(x).rank() - 1)};
  std::iota(mean.axes.begin(), mean.axes.end(), 0);
  const ValueId centred = b.binary(Sub, x, b.add(mean, {x}));
  const ValueId scale =
      norm_scale(b, b.add(mean, {b.binary(Mul, centred, centred)}), epsilon, per_channel(b, gamma, x));
  return b.binary(Add, b.binary(Mul, centred, scale), per_channel(b, beta, x));
}

ValueId read_fused_batch_norm(Import& n) {
  n.ignore("exponential_avg_factor");  // it bears on the running statistics, which are not computed
  Builder& b = n.b;
  const float epsilon = n.get<float>("epsilon");
  return in_data_format(n, n[0], [&](ValueId input) {
    const ValueId x = cast(b, input, b.type(n[1]));
    const ValueId y = n.get<bool>("is_training") ? normalize_by_batch(b, x, epsilon, n[1], n[2])
                                                 : normalize(b, x, n[3], norm_scale(b, n[4], epsilon, n[1]), n[2]);
    return cast(b, y, b.type(input));
  });
}

ValueId read_global_batch_norm(Import& n) {
  const ValueId gamma = n.get<bool>("scale_after_normalization") ? n[4] : kNone;
  return normalize(n.b, n[0], n[1], norm_scale(n.b, n[2], n.get<float>("variance_epsilon"), gamma), n[3]);
}

/// x / (bias + alpha * the sum of the squares of nearby channels) ^ beta.
ValueId read_local_response_norm(Import& n) {
  Builder& b = n.b;
  require(b.type(n[0]).rank() == 4, "its input {} is no batch of pictures", b.type(n[0]).dims);
  const int64_t channels = b.type(n[0]).dims[3].value(), radius = std::min(n.get<int64_t>("depth_radius"), channels);
  require(radius >= 0, "its radius is {}", radius);
  constexpr int64_t kWidest = 1024;
  if (radius > kWidest) refuse("a radius past {} is not supported", kWidest);
  const ValueId squares = pad(b, b.binary(Mul, n[0], n[0]), {0, 0, 0, 0, 0, 0, radius, radius});
  ValueId sum = slice_axis(b, squares, 3, 0, channels);
  for (int64_t i = 1; i <= 2 * radius; ++i) sum = b.binary(Add, sum, slice_axis(b, squares, 3, i, i + channels));
  const auto number = [&](const char* attribute) { return b.scalar_like(sum, n.get<float>(attribute)); };
  const ValueId base = b.binary(Add, b.binary(Mul, sum, number("alpha")), number("bias"));
  return b.binary(Div, n[0], b.binary(Pow, base, number("beta")));
}

Mapping pooling(Pool::Kind kind, int rank, Types types) {
  const auto read = [=](Import& n) {
    const bool as_operands = n.inputs().size() > 1;
    Pool pool{kind, read_window(n, rank, as_operands ? constant_ints(n.b, n[2]) : n.get<Ints>("strides"))};
    const Ints sizes =
        spatial_entries(n, as_operands ? constant_ints(n.b, n[1]) : n.get<Ints>("ksize"), "windows", rank);
    for (int i = 0; i < rank; ++i) pool.window.axes[i].size = sizes[i];
    return ValueIds{in_data_format(n, n[0], [&](ValueId x) { return n.b.add(pool, {x}); })};
  };
  const auto write = [=](Export& e) {
    const auto* pool = e.op<Pool>();
    if (pool == nullptr || pool->kind != kind || pool->window.rank() != rank) return false;
    Attributes attributes = window_attributes(pool->window, false);
    attributes["ksize"] = list_of(pool->window, &WindowAxis::size);
    return e.emit({e.operand(0)}, std::move(attributes));
  };
  return {read, {write, types}};
}

Mapping resizing(Resize::Method method, Types types) {
  const auto read = [=](Import& n) {
    const bool corners = n.get<bool>("align_corners"), centres = n.get<bool>("half_pixel_centers");
    require(!corners || !centres, "align_corners and half_pixel_centers exclude each other");
    const Resize resize{method, corners ? Resize::Corners : centres ? Resize::HalfPixel : Resize::Origin};
    return ValueIds{n.b.add(resize, {cast(n.b, n[0], {n.declared().dtype}), n[1]})};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Resize>();
    return op != nullptr && op->method == method &&
           e.emit({e.operand(0), e.as_int32(e.operand(1))},
                  {{"align_corners", op->alignment == Resize::Corners},
                   {"half_pixel_centers", op->alignment == Resize::HalfPixel}});
  };
  return {read, {write, types}};
}

}  // namespace

Rows network_rows() {
  const std::string nhwc = "; data_format: string = 'NHWC'", ndhwc = "; data_format: string = 'NDHWC'";
  const std::string sliding = "; strides: list(int); padding: string", amounts = "; explicit_paddings: list(int) = []";
  const std::string conv2d = sliding + amounts + nhwc + "; dilations: list(int) = [1, 1, 1, 1]";
  const std::string conv3d = sliding + ndhwc + "; dilations: list(int) = [1, 1, 1, 1, 1]";
  const std::string cudnn = "; use_cudnn_on_gpu: bool = true", forward = "input: T, filter: T -> output: T";
  const std::string adjoint = "; adj_x: bool = false; adj_y: bool = false; grad_x: bool = false; grad_y: bool = false";
  const std::string pool = " -> output: T; ksize: list(int)" + sliding;
  const std::string norm =
      "; epsilon: float = 0.0001; exponential_avg_factor: float = 1; is_training: bool = true" + nhwc;
  const std::string mixed_norm =
      "x: T, scale: U, offset: U, mean: U, variance: U -> "
      "y: T, batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U";
  const std::string aligned = "; align_corners: bool = false; half_pixel_centers: bool = false";
  return {
      {"Conv2D", forward + conv2d + cudnn, convolution(2, kReals)},
      {"Conv3D", forward + conv3d, convolution(3, kReals)},
      {"DepthwiseConv2dNative", forward + conv2d, read_depthwise, {write_depthwise, kReals}},
      {"Conv2DBackpropInput", "input_sizes: int32, filter: T, out_backprop: T -> output: T" + conv2d + cudnn,
       transposed_convolution(2, kReals)},
      {"Conv3DBackpropInputV2",
       "input_sizes: Tshape, filter: T, out_backprop: T -> output: T; Tshape: type = int32" + conv3d,
       transposed_convolution(3, kReals)},
      {"MatMul",
       "a: T, b: T -> product: T; transpose_a: bool = false; transpose_b: bool = false; "
       "grad_a: bool = false; grad_b: bool = false",
       read_matmul,
       {write_matmul, kWide}},
      {"BatchMatMul", "x: T, y: T -> output: T" + adjoint, read_batch_matmul},
      {"BatchMatMulV2", "x: T, y: T -> output: T" + adjoint, read_batch_matmul, {write_batch_matmul, kWide}},
      {"BatchMatMulV3", "x: Ta, y: Tb -> output: Tout" + adjoint, read_batch_matmul},
      {"BiasAdd", "value: T, bias: T -> output: T" + nhwc, read_bias_add, {write_bias_add, kReals}},
      {"BiasAddV1", "value: T, bias: T -> output: T", read_bias_add},

      {"FusedBatchNorm",
       "x: T, scale: T, offset: T, mean: T, variance: T -> "
       "y: T, batch_mean: T, batch_variance: T, reserve_space_1: T, reserve_space_2: T" +
           norm,
       read_fused_batch_norm},
      {"FusedBatchNormV2", mixed_norm + norm, read_fused_batch_norm},
      {"FusedBatchNormV3", mixed_norm + ", reserve_space_3: U" + norm, read_fused_batch_norm},
      {"BatchNormWithGlobalNormalization",
       "t: T, m: T, v: T, beta: T, gamma: T -> result: T; variance_epsilon: float; scale_after_normalization: bool",
       read_global_batch_norm},
      {"LRN",
       "input: T -> output: T; depth_radius: int = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5; "
       "T: type = float32",
       read_local_response_norm},

      {"MaxPool", "input: T" + pool + amounts + nhwc + "; T: type = float32", pooling(Pool::Max, 2, kShort)},
      {"MaxPoolV2", "input: T, ksize: int32, strides: int32 -> output: T; padding: string; T: type = float32" + nhwc,
       pooling(Pool::Max, 2, {}).read},
      {"MaxPool3D", "input: T" + pool + ndhwc, pooling(Pool::Max, 3, kFloat32)},
      {"AvgPool", "value: T" + pool + nhwc, pooling(Pool::Average, 2, kReals)},
      {"AvgPool3D", "input: T" + pool + ndhwc, pooling(Pool::Average, 3, kFloat32)},
      {"ResizeBilinear", "images: T, size: int32 -> resized_images: float32" + aligned,
       resizing(Resize::Linear, kFloat32)},
      {"ResizeNearestNeighbor", "images: T, size: int32 -> resized_images: T" + aligned,
       resizing(Resize::Nearest, kShort)},
  };
}

}  // namespace nnferry::tensorflow
