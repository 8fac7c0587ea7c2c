// Convolutions, pooling, products and normalisation.
#include <algorithm>

#include "formats/samediff/table.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::samediff {
namespace {

using enum Binary::Kind;

/// The integers are the sizes, strides, pads and dilations, each for all axes, and then the kind of padding.
Window window_of(const Call& n, int rank) {
  const size_t each = rank;
  const int64_t mode = n.integer(4 * each);
  const bool is_causal = mode == 2 && rank == 1;
  if (mode != 0 && mode != 1 && !is_causal) refuse("its kind of padding, {}, is not supported", mode);
  Window window{{}, mode == 1};
  for (size_t i = 0; i < each; ++i) {
    const int64_t pad = mode == 0 ? n.integer(2 * each + i) : 0;
    window.axes.push_back({std::max<int64_t>(n.integer(i), 1), n.integer(each + i), n.integer(3 * each + i), pad, pad});
  }
  window.validate();
  if (is_causal) window.axes[0].before = window.axes[0].span() - 1;
  return window;
}

/// Where strides leave elements over, ND4J's "same" padding is negative and centres the windows. Others start at 0.
ValueId centred(Builder& b, ValueId x, const Window& window) {
  require(b.type(x).rank() == window.rank() + 2, "its input is {}", b.type(x).dims);
  for (int i = 0; window.same && i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (axis.stride - axis.span() < 2) continue;
    const int64_t size = b.type(x).dims[i + 1].value();
    const int64_t over = size - (ceil_div(size, axis.stride) - 1) * axis.stride - axis.span();
    if (over > 1) x = slice_axis(b, x, i + 1, over / 2, size);
  }
  return x;
}

ValueId channels_last(Call& n, bool is_so, const std::function<ValueId(ValueId)>& work) {
  return is_so ? work(n[0]) : channels_to_first(n.b, work(channels_to_last(n.b, n[0])));
}

/// The layout of the input and that of the weights follow the window.
ValueId convolving(Call& n, int rank, const std::function<ValueId(ValueId)>& work) {
  return channels_last(n, n.integer(4 * rank + 1, 0) != 0, work);
}

/// As [window..., inputs, outputs], whichever of the three layouts the file has.
ValueId weights_of(Call& n, int rank, size_t input) {
  const int64_t layout = n.integer(4 * rank + 2, 0);
  require(layout >= 0 && layout <= 2 && n.b.type(n[input]).rank() == rank + 2, "its weights are {}, in the layout {}",
          n.b.type(n[input]).dims, layout);
  if (layout == 0) return n[input];
  return move_axis(n.b, layout == 1 ? channels_to_last(n.b, n[input]) : n[input], 0, rank + 1);
}

ValueId bias_of(Call& n, size_t input) { return input < n.size() ? reshape(n.b, n[input], {-1}) : kNone; }

ValueId convolve(Builder& b, const Window& window, ValueId x, ValueId weights, ValueId bias, int64_t groups = 1) {
  const Conv conv = Conv{window, Conv::OutputsLast, groups}.sized_for(b.type(weights));
  return b.add(conv, {centred(b, x, conv.window), weights, bias});
}

Row convolution(const char* name, int rank) {
  return {name, [rank](Call& n) {
            return convolving(n, rank, [&](ValueId x) {
              return convolve(n.b, window_of(n, rank), x, weights_of(n, rank, 1), bias_of(n, 2));
            });
          }};
}

ValueId depthwise(Call& n, ValueId x, ValueId bias) {
  const ValueId weights = weights_of(n, 2, 1);
  const Shape shape = n.b.type(weights).shape();
  return convolve(n.b, window_of(n, 2), x, reshape(n.b, weights, {shape[0], shape[1], 1, -1}), bias, shape[2]);
}

ValueId read_depthwise(Call& n) {
  return convolving(n, 2, [&](ValueId x) { return depthwise(n, x, bias_of(n, 2)); });
}

ValueId read_separable(Call& n) {
  if (n.size() < 3 || n.b.type(n[2]).rank() != 4) return read_depthwise(n);
  return convolving(n, 2, [&](ValueId x) {
    return convolve(n.b, {{{}, {}}}, depthwise(n, x, kNone), weights_of(n, 2, 2), bias_of(n, 3));
  });
}

ValueId read_deconvolution(Call& n) {
  return convolving(n, 2, [&](ValueId x) {
    const ValueId weights = transpose(n.b, weights_of(n, 2, 1), {0, 1, 3, 2});
    const Conv conv = Conv{window_of(n, 2), Conv::OutputsLast, 1, true}.sized_for(n.b.type(weights));
    ValueIds sizes;
    for (int i = 0; i < 2; ++i) {
      const WindowAxis& axis = conv.window.axes[i];
      if (conv.window.same && axis.stride - axis.span() > 1) refuse("\"same\" padding with such gaps is not supported");
      const int64_t more = conv.window.same ? 0 : axis.span() - axis.stride - 2 * axis.before;
      const ValueId spread = with_number(n.b, Mul, size_of(n.b, x, i + 1), static_cast<double>(axis.stride));
      sizes.push_back(with_number(n.b, Add, spread, static_cast<double>(more)));
    }
    return n.b.add(conv, {x, weights, bias_of(n, 2), kNone, concat(n.b, sizes, 0)});
  });
}

Row pooling(const char* name, Pool::Kind kind, int rank) {
  return {name, [kind, rank](Call& n) {
            return channels_last(n, n.integer(4 * rank + 2, 0) != 0, [&](ValueId x) {
              Window window = window_of(n, rank);
              x = centred(n.b, x, window);
              if (kind == Pool::Max || n.integer(4 * rank + 1) == 0) return n.b.add(Pool{kind, window}, {x});
              Ints zeros(2 * rank + 4);  // these count in the average
              for (size_t i = 0; i < window.axes.size(); ++i) {
                WindowAxis& axis = window.axes[i];
                if (window.same) axis = axis.padded_same(n.b.type(x).dims[i + 1].value());
                zeros[2 * i + 2] = std::exchange(axis.before, 0);
                zeros[2 * i + 3] = std::exchange(axis.after, 0);
              }
              return n.b.add(Pool{kind, {window.axes}}, {pad(n.b, x, zeros)});
            });
          }};
}

ValueId read_upsampling(Call& n) {
  return channels_last(n, n.integer(2, 0) == 0, [&](ValueId x) {
    const ValueId size = n.b.binary(Mul, sizes_of(n.b, x, 1, 3), n.b.ints({n.integer(0), n.integer(1)}));
    return n.b.add(Resize{Resize::Nearest, Resize::HalfPixel}, {x, size});
  });
}

Row resizing(const char* name, Resize::Method method) {
  return {name, [method](Call& n) {
            require(!n.flag(0) || !n.flag(1), "it aligns both corners and edges");
            const Resize::Alignment how = n.flag(0) ? Resize::Corners : n.flag(1) ? Resize::HalfPixel : Resize::Origin;
            const ValueId x = method == Resize::Linear ? cast(n.b, n[0], {n.in.declared().dtype}) : n[0];
            return n.b.add(Resize{method, how}, {x, n.list_operand(1)});
          }};
}

/// A vector is a matrix of one row on the left, and of one column on the right.
ValueId read_matmul(Call& n) {
  if (n.real(1, 0) != 0) refuse("it adds to what its output held before");
  const bool is_row = n.b.type(n[0]).rank() == 1, is_column = n.b.type(n[1]).rank() == 1;
  ValueId y = matmul(n.b, is_row ? unsqueeze(n.b, n[0], 0) : n[0], is_column ? unsqueeze(n.b, n[1], 1) : n[1],
                     {!is_row && n.integer(0, 0) != 0, !is_column && n.integer(1, 0) != 0});
  const int rank = n.b.type(y).rank();
  if (is_row) y = squeeze(n.b, y, {-2});
  if (is_column) y = squeeze(n.b, y, {-1});
  if (n.integer(2, 0) != 0 && !is_row && !is_column) y = move_axis(n.b, y, rank - 1, rank - 2);
  return with_number(n.b, Mul, y, n.real(0, 1));
}

ValueId read_dense(Call& n) {
  return n.b.binary(Add, matmul(n.b, n[0], n[1], {false, n.integer(0, 0) == 1}), reshape(n.b, n[2], {-1}));
}

/// The integers are a count and that many axes, for each of the two factors.
ValueId read_contraction(Call& n) {
  ValueIds matrices, sizes;
  size_t next = 0;
  for (const size_t side : {0, 1}) {
    const int rank = n.b.type(n[side]).rank();
    Ints summed, order = axis_range(0, rank);
    for (int64_t count = n.integer(next++); count > 0; --count) {
      std::erase(order, summed.emplace_back(normalized_axis(n.integer(next++), rank)));
    }
    const auto kept = static_cast<int>(order.size());
    order.insert(order.end(), summed.begin(), summed.end());
    const ValueId sorted = transpose(n.b, n[side], order);
    matrices.push_back(flatten(n.b, sorted, kept));
    sizes.push_back(sizes_of(n.b, sorted, 0, kept));
  }
  return reshape_to(n.b, matmul(n.b, matrices[0], matrices[1], {false, true}), sizes);
}

/// Gain and bias may be absent.
ValueId normalized(Builder& b, ValueId x, ValueId mean, ValueId variance, double epsilon, ValueId gain, ValueId bias) {
  ValueId scale = b.unary(Unary::Rsqrt, with_number(b, Add, variance, epsilon));
  if (gain != kNone) scale = b.binary(Mul, scale, gain);
  ValueId offset = b.unary(Unary::Neg, b.binary(Mul, mean, scale));
  if (bias != kNone) offset = b.binary(Add, offset, bias);
  return b.binary(Add, b.binary(Mul, x, scale), offset);
}

ValueId read_batch_norm(Call& n) {
  const auto parameter = [&](size_t input) {
    return n.integers.size() > 3 ? n[input] : along_axis(n.b, n[input], n[0], n.axis(n.integer(2, -1)));
  };
  const bool scales = n.integer(0) != 0;
  return normalized(n.b, n[0], parameter(1), parameter(2), n.real(0), scales ? parameter(3) : kNone,
                    n.integer(1) != 0 ? parameter(scales ? 4 : 3) : kNone);
}

ValueId read_fused_batch_norm(Call& n) {
  if (n.integer(1) != 0) refuse("it is in training mode");
  const auto parameter = [&](size_t input) {
    return along_axis(n.b, n[input], n[0], n.axis(n.integer(0) != 0 ? 1 : -1));
  };
  return normalized(n.b, n[0], parameter(3), parameter(4), std::max(n.real(0, 0.001), 1.001e-5), parameter(1),
                    parameter(2));
}

ValueId read_layer_norm(Call& n) {
  const auto parameter = [&](size_t input) {
    return along_axis(n.b, n[input], n[0], n.axis(n.flag(0, true) ? 1 : -1));
  };
  const ValueId y = n.b.binary(Mul, standardize(n.b, n[0], n.integers, 1e-12), parameter(1));
  return n.size() > 2 ? n.b.binary(Add, y, parameter(2)) : y;
}

/// The slopes have all axes but the first, and those that the integers name are of size 1.
ValueId read_prelu(Call& n) {
  Shape shape = n.b.type(n[0]).shape();
  for (const int64_t axis : n.integers) shape[n.axis(axis)] = 1;
  shape[n.axis(0)] = 1;
  return n.b.binary(PRelu, n[0], reshape(n.b, n[1], shape));
}

}  // namespace

Rows network_rows() {
  return {
      convolution("conv1d", 1),
      convolution("conv2d", 2),
      convolution("conv3dnew", 3),
      {"depthwise_conv2d", read_depthwise},
      {"sconv2d", read_separable},
      {"deconv2d", read_deconvolution},
      pooling("maxpool2d", Pool::Max, 2),
      pooling("avgpool2d", Pool::Average, 2),
      pooling("maxpool3dnew", Pool::Max, 3),
      pooling("avgpool3dnew", Pool::Average, 3),
      {"upsampling2d", read_upsampling},
      resizing("resize_bilinear", Resize::Linear),
      resizing("resize_nearest_neighbor", Resize::Nearest),
      {"matmul", read_matmul},
      {"xw_plus_b", read_dense},
      {"relu_layer", [](Call& n) { return with_number(n.b, Max, read_dense(n), n.real(0, 0)); }},
      {"tensormmul", read_contraction},
      {"biasadd",
       [](Call& n) { return n.b.binary(Add, n[0], along_axis(n.b, n[1], n[0], n.axis(n.flag(0) ? 1 : -1))); }},
      {"batchnorm", read_batch_norm},
      {"fused_batch_norm", read_fused_batch_norm},
      {"layer_norm", read_layer_norm},
      {"prelu", read_prelu},
  };
}

}  // namespace nnferry::samediff
