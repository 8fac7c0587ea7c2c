// Convolutions, pools and matrix products. The core's are channels-last; the layout rules cancel the transposes.
#include <algorithm>

#include "formats/onnx/term.h"
#include "ops/gather.h"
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
  require(integers(n, "kernel_shape", sizes) == sizes, "its kernel_shape is not that of its weights");
  Window window = explicit_window(n, sizes);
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

/// Where in `x`, taken flat, each maximum `y` is first found. Both are channels-last; the places count channels-first.
ValueId places_of_maxima(Builder& b, Term x, Term y, const Window& window, bool column_major) {
  const int64_t taps = element_count(window.sizes());
  if (taps > 256) refuse("the indices of windows of more than 256 pixels are not supported");
  Ints axes = axis_range(1, window.rank() + 1), amounts(2 * x.type().rank());
  if (!column_major) std::ranges::reverse(axes);
  axes.insert(axes.end(), {window.rank() + 1, 0});
  Term stride = x.size(0).as(kInt64).number(1), places = stride.number(0);
  for (const int64_t axis : axes) {
    const Term size = x.size(static_cast<int>(axis)).as(kInt64);
    places = places + x.of(along_axis(b, size.count().id(), x.id(), static_cast<int>(axis))) * stride;
    stride = stride * size;
  }
  for (int i = 0; i < window.rank(); ++i) {
    amounts[2 * i + 2] = window.axes[i].before;
    amounts[2 * i + 3] = window.axes[i].after;
  }
  const ValueId values = pad(b, x.id(), amounts), numbers = pad(b, (places + 1).id(), amounts);
  Term found = places.number(0);
  for (int64_t tap = taps; tap-- > 0;) {
    const auto at_tap = [&](ValueId padded) {
      int64_t rest = tap;
      for (int i = window.rank(); i-- > 0; rest /= window.axes[i].size) {
        const WindowAxis& axis = window.axes[i];
        const int64_t first = rest % axis.size * axis.dilation, behind = axis.span() - 1 - first;
        padded = slice_axis(b, padded, i + 1, first, behind > 0 ? -behind : Slice::kFar, axis.stride);
      }
      return x.of(padded);
    };
    const Term number = at_tap(numbers);
    found = (at_tap(values).equals(y) & (number > 0)).choose(number, found);
  }
  return (found - 1).id();
}

ValueIds pool(Import& n, Pool::Kind kind, ValueId input) {
  Builder& b = n.b;
  const bool column_major = flag(n, "storage_order"), gives_places = n.output_count() > 1;
  const bool counts_padding = flag(n, "count_include_pad");
  const bool rounds_up = flag(n, "ceil_mode") && !pads_same(n);
  Window window = sliding_window(n, n.get<Ints>("kernel_shape"), !counts_padding && !gives_places);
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
  const ValueId y = b.add(Pool{kind, window}, {x});
  return {channels_to_first(b, y),
          gives_places ? channels_to_first(b, places_of_maxima(b, {b, x}, {b, y}, window, column_major)) : kNone};
}

/// A depthwise convolution over one axis, whose padding in front is the end of the chunk before.
ValueIds read_causal_conv(Import& n) {
  Builder& b = n.b;
  require(b.type(n[0]).rank() == 3 && b.type(n[1]).rank() == 3, "its input and weights are not of rank 3");
  const Conv conv{{{{b.type(n[1]).dims[2].value(), 1, integer(n, "dilation", 1)}}},
                  Conv::OutputsFirst,
                  b.type(n[1]).dims[0].value()};
  conv.window.validate();
  const int64_t history = conv.window.axes[0].span() - 1;
  const ValueId x = n.optional_input(3) != kNone ? concat(b, {n[3], n[0]}, 2) : pad(b, n[0], {0, 0, 0, 0, history, 0});
  const std::string activation = text(n, "activation", "none");
  require(activation == "none" || activation == "silu" || activation == "swish", "there is no activation {}",
          activation);
  const ValueId y =
      b.type(n[0]).dims[2] == 0
          ? n[0]
          : channels_to_first(b, b.add(conv, {channels_to_last(b, x), channels_to_last(b, n[1]), n.optional_input(2)}));
  return {activation == "none" ? y : b.unary(Unary::Silu, y),
          slice_axis(b, x, 2, -history, history > 0 ? Slice::kFar : 0)};
}

/// Each row times the matrices that it selects.
ValueId read_grouped_matmul(Import& n) {
  Builder& b = n.b;
  require(b.type(n[0]).rank() == 2 && b.type(n[1]).rank() == 3 && b.type(n[2]).rank() == 2,
          "its inputs are not of ranks 2, 3 and 2");
  const ValueId rows = unsqueeze(b, unsqueeze(b, n[0], 1), 1), matrices = b.add(Gather{}, {n[1], n[2]});
  const ValueId y = squeeze(b, b.add(MatMul{false, flag(n, "transB")}, {rows, matrices}), {2});
  return n.optional_input(3) == kNone ? y : b.binary(Binary::Add, y, b.add(Gather{}, {n[3], n[2]}));
}

/// A sum is an average over zeros for all that lies outside, times the size of the window.
ValueId read_lp_pool(Import& n) {
  Builder& b = n.b;
  const bool rounds_up = flag(n, "ceil_mode") && !pads_same(n);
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
  const MatMul how{flag(n, "transA"), flag(n, "transB")};
  require(b.type(n[0]).rank() > 0 && b.type(n[1]).rank() == 2, "its factors are {} and {}", b.type(n[0]).dims,
          b.type(n[1]).dims);
  const ValueId product = b.type(n[0]).rank() > 1
                              ? matmul(b, n[0], n[1], how)
                              : squeeze(b, matmul(b, unsqueeze(b, n[0], 0), n[1], {false, how.transpose_b}), {0});
  const ValueId y = with_number(b, Binary::Mul, product, real(n, "alpha", 1));
  const float beta = real(n, "beta", 1);
  if (n.optional_input(2) == kNone || beta == 0) return y;
  return b.binary(Binary::Add, y, with_number(b, Binary::Mul, n[2], beta));
}

ValueId read_conv(Import& n) { return convolve(n, n[0], n[1], n.optional_input(2)); }

/// The activation that ONNX Runtime has fused into an operator, with its parameters.
ValueId activate(Import& n, ValueId y, const std::vector<float>& p) {
  Builder& b = n.b;
  const std::string name = text(n, "activation", "");
  if (name.empty()) return y;
  if (name == "Relu") return b.add(Clamp::relu(), {y});
  if (name == "Tanh" || name == "Sigmoid") return b.unary(name == "Tanh" ? Unary::Tanh : Unary::Sigmoid, y);
  if (name == "LeakyRelu" && p.size() == 1) return with_number(b, Binary::PRelu, y, p[0]);
  if (name == "Clip" && p.size() == 2) return b.add(Clamp{p[0], p[1]}, {y});
  if (name != "HardSigmoid" || p.size() != 2) refuse("the activation {} is not supported", name);
  return b.add(Clamp{0, 1}, {with_number(b, Binary::Add, with_number(b, Binary::Mul, y, p[0]), p[1])});
}

ValueId read_fused_conv(Import& n) {
  ValueId y = read_conv(n);
  if (n.optional_input(3) != kNone) y = n.b.binary(Binary::Add, y, n[3]);
  return activate(n, y,
                  n.has("activation_params") ? n.get<std::vector<float>>("activation_params") : std::vector<float>());
}

ValueId read_fused_gemm(Import& n) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (n.has(name)) parameters.push_back(n.get<float>(name));
  }
  return activate(n, read_gemm(n), parameters);
}

/// transBatch moves a factor's first axis behind its batch axes.
ValueId read_fused_matmul(Import& n) {
  const auto factor = [&](size_t input, const std::string& letter) {
    const bool moves = integer(n, "transBatch" + letter, 0) != 0, swaps = integer(n, "trans" + letter, 0) != 0;
    Ints order = axis_range(0, n.b.type(n[input]).rank());
    if (order.size() < 2 || (!moves && !swaps)) return n[input];
    if (moves) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (swaps) std::swap(order.rbegin()[0], order.rbegin()[1]);
    return transpose(n.b, n[input], order);
  };
  const ValueId left = factor(0, "A"), right = factor(1, "B");
  return with_number(n.b, Binary::Mul, multiply_matrices(n.b, left, right), real(n, "alpha", 1));
}

}  // namespace

Window explicit_window(Import& n, const Shape& sizes) {
  const size_t rank = sizes.size();
  const Ints strides = per_axis(n, "strides", rank, 1), dilations = per_axis(n, "dilations", rank, 1);
  const Ints pads = per_axis(n, "pads", 2 * rank, 0);
  Window window;
  for (size_t i = 0; i < rank; ++i)
    window.axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  window.validate();
  return window;
}

ValueId convolve(Import& n, ValueId x, ValueId weights, ValueId bias) {
  Builder& b = n.b;
  const Conv conv{sliding_window(n, kernel_of(b.type(weights))), Conv::OutputsFirst, integer(n, "group", 1)};
  return channels_to_first(b, b.add(conv, {channels_to_last(b, x), channels_to_last(b, weights), bias}));
}

ValueId average_pool(Import& n, ValueId x) { return pool(n, Pool::Average, x)[0]; }

ValueId multiply_matrices(Builder& b, ValueId left, ValueId right) {
  if (b.type(right).rank() == 1) return squeeze(b, multiply_matrices(b, left, unsqueeze(b, right, 1)), {-1});
  if (b.type(left).rank() == 1) return squeeze(b, matmul(b, unsqueeze(b, left, 0), right, {}), {-2});
  return matmul(b, left, right, {});
}

Rows network_rows() {
  return {
      {"CausalConvWithState", read_causal_conv},
      {"Col2Im", read_col2im},
      {"AveragePool", [](Import& n) { return average_pool(n, n[0]); }},
      {"Conv", read_conv},
      {"ConvTranspose", read_conv_transpose},
      {"Gemm", read_gemm},
      {"GroupedMatMul", read_grouped_matmul},
      {"LpPool", read_lp_pool},
      {"MatMul", [](Import& n) { return multiply_matrices(n.b, n[0], n[1]); }},
      {"MaxPool", [](Import& n) { return pool(n, Pool::Max, n[0]); }},
      {"com.microsoft:FusedConv", read_fused_conv},

      {"com.microsoft:FusedGemm", read_fused_gemm},
      {"com.microsoft:FusedMatMul", read_fused_matmul},
  };
}

}  // namespace nnferry::onnx
