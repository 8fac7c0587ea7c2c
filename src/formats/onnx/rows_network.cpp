// Convolutions, pools and matrix products. The core's are channels-last; the layout rules cancel the transposes.
#include <algorithm>

#include "formats/onnx/table.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/patches.h"

namespace nnferry::onnx {
namespace {

Ints per_axis(Import& n, const char* name, size_t count, int64_t absent) {
  Ints values = integers(n, name);
  if (values.empty()) values.assign(count, absent);
  require(values.size() == count, "its attribute {} has {} entries, not {}", name, values.size(), count);
  for (const int64_t value : values) require(value >= 0 && value <= Slice::kFar, "its {} hold {}", name, value);
  return values;
}

std::string auto_pad(Import& n) {
  const std::string mode = text(n, "auto_pad", "");
  require(mode.empty() || mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
          "there is no auto_pad {}", mode);
  return mode;
}

bool pads_same(Import& n) { return auto_pad(n).starts_with("SAME"); }

/// With the explicit padding alone.
Window window_of(Import& n, const Shape& sizes) {
  const size_t rank = sizes.size();
  require(integers(n, "kernel_shape", sizes) == sizes, "its kernel_shape is not that of its weights");
  const Ints strides = per_axis(n, "strides", rank, 1), dilations = per_axis(n, "dilations", rank, 1);
  const Ints pads = per_axis(n, "pads", 2 * rank, 0);
  Window window;
  for (size_t i = 0; i < rank; ++i)
    window.axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  window.validate();
  if (window.has_explicit_padding() && (pads_same(n) || auto_pad(n) == "VALID"))
    refuse("it has both pads and auto_pad");
  return window;
}

Window stated_window(Import& n, const Shape& sizes) {
  require(!sizes.empty() && n.b.type(n[0]).dims.size() == sizes.size() + 2, "its input {} does not fit a window of {}",
          n.b.type(n[0]).dims, sizes);
  return window_of(n, sizes);
}

/// Padding that follows from the input's size is spelt out, but for the core's own kind where `may_defer`.
Window sliding_window(Import& n, const Shape& sizes, bool may_defer = true) {
  Window window = stated_window(n, sizes);
  if (!pads_same(n)) return window;
  const bool upper = auto_pad(n) == "SAME_UPPER";
  window.same = upper && may_defer;
  for (int i = 0; !window.same && i < window.rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    axis = axis.padded_same(axis.stride == 1 ? 1 : n.b.type(n[0]).dims[i + 2].value());
    if (!upper) std::swap(axis.before, axis.after);
  }
  return window;
}

ValueId read_conv_transpose(Import& n) {
  Builder& b = n.b;
  Conv conv{stated_window(n, kernel_of(b.type(n[1]))), Conv::OutputsFirst, integer(n, "group", 1), true};
  const int rank = conv.window.rank();
  const Ints extra = per_axis(n, "output_padding", rank, 0), wanted = per_axis(n, "output_shape", rank, 0);
  ValueIds sizes;
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = conv.window.axes[i];
    // The output has the size input * stride + growth.
    const int64_t uncropped = axis.span() - axis.stride + extra[i];
    int64_t growth = pads_same(n) ? 0 : uncropped - axis.before - axis.after;
    if (wanted[i] > 0) growth = wanted[i] - checked_product(b.type(n[0]).dims[i + 2].value(), axis.stride);
    if (wanted[i] > 0 || pads_same(n)) {
      if (wanted[i] == 0 && uncropped < 0) refuse("runtimes disagree on auto_pad for a window smaller than its stride");
      const int64_t cropped = std::max<int64_t>(uncropped - growth, 0);
      axis.before = auto_pad(n) == "SAME_UPPER" ? cropped / 2 : cropped - cropped / 2;
    }
    axis.after = axis.span() - axis.stride - axis.before - growth;
    if (axis.after <= -axis.stride) refuse("its output reaches a whole stride beyond its windows");
    axis.after = std::max<int64_t>(axis.after, 0);
    const ValueId spread = with_number(b, Binary::Mul, size_of(b, n[0], i + 2), axis.stride);
    sizes.push_back(with_number(b, Binary::Add, spread, growth));
  }
  const ValueId weights = transposed_weights(b, n[1], conv.groups), size = concat(b, sizes, 0);
  return channels_to_first(b, b.add(conv, {channels_to_last(b, n[0]), weights, n.optional_input(2), kNone, size}));
}

ValueId pool(Import& n, Pool::Kind kind, ValueId input) {
  Builder& b = n.b;
  n.ignore("storage_order");  // of the indices, which are not computed
  const bool counts_padding = integer(n, "count_include_pad", 0) != 0;
  const bool rounds_up = integer(n, "ceil_mode", 0) != 0 && !pads_same(n);
  Window window = sliding_window(n, n.get<Ints>("kernel_shape"), !counts_padding);
  ValueId x = channels_to_last(b, input);
  const bool pads_with_zeros = counts_padding && window.has_explicit_padding();
  Ints zeros(2 * b.type(x).rank());
  for (int i = 0; i < window.rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    const int64_t more = rounds_up ? overhang(axis, b.type(x).dims[i + 1]) : 0;
    if (more > 0 && auto_pad(n) == "VALID") refuse("runtimes disagree on ceil_mode with auto_pad VALID");
    if (more > 0 && counts_padding && axis.dilation > 1) refuse("runtimes disagree on the divisor of its last window");
    if (pads_with_zeros) {
      zeros[2 * i + 2] = std::exchange(axis.before, 0);
      zeros[2 * i + 3] = std::exchange(axis.after, 0);
    }
    axis.after += more;
  }
  if (pads_with_zeros) x = pad(b, x, zeros);
  return channels_to_first(b, b.add(Pool{kind, window}, {x}));
}

/// A sum is an average over zeros for all that lies outside, times the size of the window.
ValueId read_lp_pool(Import& n) {
  Builder& b = n.b;
  const bool rounds_up = integer(n, "ceil_mode", 0) != 0 && !pads_same(n);
  Window window = sliding_window(n, n.get<Ints>("kernel_shape"), /*may_defer=*/false);
  const ValueId x = channels_to_last(b, n[0]);
  Ints zeros(2 * b.type(x).rank());
  for (int i = 0; i < window.rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    const int64_t more = rounds_up ? overhang(axis, b.type(x).dims[i + 1]) : 0;
    zeros[2 * i + 2] = std::exchange(axis.before, 0);
    zeros[2 * i + 3] = std::exchange(axis.after, 0) + more;
  }
  const auto sum = [&](ValueId powers) {
    const ValueId average = b.add(Pool{Pool::Average, window}, {pad(b, powers, zeros)});
    return with_number(b, Binary::Mul, average, static_cast<double>(product(window.sizes())));
  };
  return channels_to_first(b, lp_norm(n, x, sum));
}

/// The windows of a picture of positions tell where each element of the columns is added. 0 stands for the padding.
ValueId read_col2im(Import& n) {
  Builder& b = n.b;
  const Ints block = constant_ints(b, n[2]);
  const int rank = static_cast<int>(block.size());
  require(b.type(n[0]).rank() == 3 && b[n[1]].entries().size() == block.size(), "its inputs do not fit each other");
  const ValueId image = cast(b, n[1], kInt32), area = b.add(Reduce{Reduce::Product, {0}, true}, {image});
  const ValueId numbered = with_number(b, Binary::Add, count_to(b, area), 1), one = b.ints({1});
  const ValueId windows =
      windows_of(b, reshape_to(b, numbered, {one, image, one}), window_of(n, block), b.scalar_like(numbered, 0));
  const ValueId places = reshape(b, transpose(b, flatten(b, windows, rank + 1), {1, 0}), {-1, 1});
  const ValueId columns = transpose(b, reshape_to(b, n[0], {b.ints({-1}), size_of(b, places, 0)}), {1, 0});
  const ValueId shape = concat(b, {with_number(b, Binary::Add, area, 1), size_of(b, columns, 1)}, 0);
  const ValueId sums = slice_axis(b, scatter_into_zeros(b, places, columns, shape), 0, 1, Slice::kFar);
  const ValueId channels = with_number(b, Binary::Div, size_of(b, n[0], 1), static_cast<double>(product(block)));
  return reshape_to(b, transpose(b, sums, {1, 0}), {size_of(b, n[0], 0), channels, image});
}

ValueId read_gemm(Import& n) {
  Builder& b = n.b;
  const MatMul how{integer(n, "transA", 0) != 0, integer(n, "transB", 0) != 0};
  if (b.type(n[0]).rank() != 2 || b.type(n[1]).rank() != 2) refuse("factors that are not matrices are not supported");
  const ValueId y = with_number(b, Binary::Mul, matmul(b, n[0], n[1], how), real(n, "alpha", 1));
  const float beta = real(n, "beta", 1);
  if (n.optional_input(2) == kNone || beta == 0) return y;
  return b.binary(Binary::Add, y, with_number(b, Binary::Mul, n[2], beta));
}

ValueId read_conv(Import& n) { return convolve(n, n[0], n[1], n.optional_input(2)); }

/// ONNX Runtime's own: a convolution, an optional summand and an activation.
ValueId read_fused_conv(Import& n) {
  Builder& b = n.b;
  ValueId y = read_conv(n);
  if (n.optional_input(3) != kNone) y = b.binary(Binary::Add, y, n[3]);
  const std::string name = text(n, "activation", "");
  const auto p = n.has("activation_params") ? n.get<std::vector<float>>("activation_params") : std::vector<float>();
  if (name.empty()) return y;
  if (name == "Relu") return b.add(Clamp::relu(), {y});
  if (name == "Tanh" || name == "Sigmoid") return b.unary(name == "Tanh" ? Unary::Tanh : Unary::Sigmoid, y);
  if (name == "LeakyRelu" && p.size() == 1) return with_number(b, Binary::PRelu, y, p[0]);
  if (name == "Clip" && p.size() == 2) return b.add(Clamp{p[0], p[1]}, {y});
  if (name != "HardSigmoid" || p.size() != 2) refuse("the activation {} is not supported", name);
  return b.add(Clamp{0, 1}, {with_number(b, Binary::Add, with_number(b, Binary::Mul, y, p[0]), p[1])});
}

}  // namespace

ValueId convolve(Import& n, ValueId x, ValueId weights, ValueId bias) {
  Builder& b = n.b;
  const Conv conv{sliding_window(n, kernel_of(b.type(weights))), Conv::OutputsFirst, integer(n, "group", 1)};
  return channels_to_first(b, b.add(conv, {channels_to_last(b, x), channels_to_last(b, weights), bias}));
}

ValueId average_pool(Import& n, ValueId x) { return pool(n, Pool::Average, x); }

ValueId multiply_matrices(Builder& b, ValueId left, ValueId right) {
  if (b.type(right).rank() == 1) return squeeze(b, multiply_matrices(b, left, unsqueeze(b, right, 1)), {-1});
  if (b.type(left).rank() == 1) return squeeze(b, matmul(b, unsqueeze(b, left, 0), right, {}), {-2});
  return matmul(b, left, right, {});
}

Rows network_rows() {
  return {
      {"Col2Im", read_col2im},
      {"AveragePool", [](Import& n) { return average_pool(n, n[0]); }},
      {"Conv", read_conv},
      {"ConvTranspose", read_conv_transpose},
      {"Gemm", read_gemm},
      {"LpPool", read_lp_pool},
      {"MatMul", [](Import& n) { return multiply_matrices(n.b, n[0], n[1]); }},
      {"MaxPool", [](Import& n) { return pool(n, Pool::Max, n[0]); }},
      {"com.microsoft:FusedConv", read_fused_conv},
  };
}

}  // namespace nnferry::onnx
