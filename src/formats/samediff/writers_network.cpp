// How layers are written. Spatial ops stay channels-last.
#include <algorithm>

#include "formats/samediff/export.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::samediff {
namespace {

/// The sizes, strides, pads and dilations, then the kind of padding. The rules have left no explicit padding.
Ints window_integers(const Window& window, const Ints& rest) {
  Ints integers;
  for (const auto field : {&WindowAxis::size, &WindowAxis::stride, &WindowAxis::before, &WindowAxis::dilation}) {
    for (const WindowAxis& axis : window.axes) integers.push_back(axis.*field);
  }
  integers.push_back(window.same ? 1 : 0);
  integers.insert(integers.end(), rest.begin(), rest.end());
  return integers;
}

/// Where strides leave elements over, ND4J's "same" padding would centre the windows. Without those elements it cannot.
ValueId trimmed(Export& e, const Window& window) {
  if (!is_float(e.result().dtype)) refuse("it is written for floats only");
  ValueId x = e.operand(0);
  for (int i = 0; window.same && i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (axis.stride - axis.span() < 2) continue;
    const int64_t end = (e.result().dims[i + 1].value() - 1) * axis.stride + axis.span();
    x = slice_axis(e, x, i + 1, 0, end);
  }
  return x;
}

ValueId bias(Export& e) { return e.operand(Conv::kBias) == kNone ? kNone : reshape(e, e.operand(Conv::kBias), {-1}); }
ValueId with_bias(Export& e, ValueId x) { return bias(e) == kNone ? x : e.binary(Binary::Add, x, bias(e)); }

/// As [window..., inputs, outputs].
ValueId weights(Export& e) {
  const Conv& conv = *e.op<Conv>();
  return move_axis(e, e.operand(Conv::kWeights), conv.output_axis(), conv.window.rank() + 1);
}

/// Java keeps these beside the integers, and derives gradients from them.
Attributes properties(const Window& window) {
  if (window.rank() != 2) return {};
  Attributes all{{"dataFormat", std::string("NHWC")}, {"paddingMode", std::string(window.same ? "SAME" : "VALID")}};
  const Ints integers = window_integers(window, {});
  for (size_t i = 0; const char* name : {"kH", "kW", "sH", "sW", "pH", "pW", "dH", "dW"}) all[name] = integers[i++];
  return all;
}

std::function<bool(Export&)> convolving(int rank, bool is_depthwise) {
  return [=](Export& e) {
    const auto* conv = e.op<Conv>();
    if (conv == nullptr || conv->transposed || conv->window.rank() != rank || (conv->groups > 1) != is_depthwise)
      return false;
    const Shape sizes = conv->window.sizes();
    const ValueId filter = is_depthwise ? reshape(e, weights(e), {sizes[0], sizes[1], conv->groups, -1}) : weights(e);
    return e.emit({trimmed(e, conv->window), filter, bias(e)}, window_integers(conv->window, {1, 0}),
                  properties(conv->window));
  };
}

/// ND4J's takes no output size. So it gives all that the windows reach, and that is padded and cut to size.
bool write_deconvolution(Export& e) {
  const auto* conv = e.op<Conv>();
  if (conv == nullptr || !conv->transposed || conv->window.rank() != 2) return false;
  using enum Binary::Kind;
  const Dims wanted = e.result().dims;
  Type whole = e.result();
  Ints zeros(8);
  for (const int i : {1, 2}) {
    const WindowAxis& axis = conv->window.axes[i - 1];
    const Dim size = whole.dims[i] = (e.operand_type().dims[i] + -1) * axis.stride + axis.span();
    const bool is_known = size.known() && wanted[i].known();
    zeros[2 * i + 1] = is_known ? std::max<int64_t>(wanted[i].value() - size.value(), 0) : axis.stride - 1;
  }
  const Foreign op{"deconv2d", {{kIntegers, window_integers({conv->window.axes}, {1, 0})}}};
  const ValueId y = e.put(op, {e.operand(0), transpose(e, weights(e), {0, 1, 3, 2})}, {whole})[0];
  if (whole.dims == wanted) return e.conclude({with_bias(e, y)});
  const ValueId sizes = cast(e, reshape(e, e.operand(Conv::kOutputSize), {2}), {DataType::Int32});
  const ValueId over = with_number(e, Max, e.binary(Sub, sizes_of(e, y, 1, 3), sizes), 0);
  const ValueId first = conv->window.same ? with_number(e, Div, over, 2) : e.ints({0, 0});
  const auto for_all_axes = [&](ValueId two, int64_t other) {
    return concat(e, {e.ints({other}), two, e.ints({other})}, 0);
  };
  const ValueId cut = e.add(Slice{Ints(4, 1)}, {zeros == Ints(8) ? y : pad(e, y, zeros), for_all_axes(first, 0),
                                                for_all_axes(e.binary(Add, first, sizes), Slice::kFar)});
  return e.conclude({with_bias(e, cut)});
}

std::function<bool(Export&)> pooling(Pool::Kind kind, int rank) {
  return [=](Export& e) {
    const auto* pool = e.op<Pool>();
    return pool != nullptr && pool->kind == kind && pool->window.rank() == rank &&
           e.emit({trimmed(e, pool->window)}, window_integers(pool->window, {0, 1}));
  };
}

std::function<bool(Export&)> resizing(Resize::Method method) {
  return [method](Export& e) {
    const auto* op = e.op<Resize>();
    if (op == nullptr || op->method != method) return false;
    if (method == Resize::Linear && e.result().dtype != DataType::Float32) refuse("it is written for float32 only");
    return e.emit({e.operand(0), cast(e, e.operand(1), {DataType::Int32})}, {},
                  {{kFlags, Ints{op->alignment == Resize::Corners, op->alignment == Resize::HalfPixel}}});
  };
}

/// ND4J multiplies matrices whose other axes are equal.
bool write_matmul(Export& e) {
  const ValueId x = e.operand(0);
  const int rank = e.result().rank();
  if (const auto* dense = e.op<Conv>(); dense != nullptr && dense->window.rank() == 0) {
    const ValueId y = with_bias(e, e.add(MatMul{}, {flatten(e, x, rank - 1), weights(e)}));
    return e.conclude({rank == 2 ? y : reshape_to(e, y, {sizes_of(e, x, 0, rank - 1), size_of(e, y, 1)})});
  }
  const auto* op = e.op<MatMul>();
  if (op == nullptr) return false;
  const auto batch_of = [&](ValueId id) { return sizes_of(e, id, 0, e.type(id).rank() - 2); };
  ValueIds inputs = e.operands();
  for (ValueId& id : inputs) {
    Dims dims = e.result().dims;
    std::copy(e.type(id).dims.end() - 2, e.type(id).dims.end(), dims.end() - 2);
    id = e.widened(id, dims, [&] {
      const ValueId batch = cast(e, broadcast_shapes(e, batch_of(x), batch_of(e.operand(1))), {DataType::Int32});
      return concat(e, {batch, sizes_of(e, id, e.type(id).rank() - 2, e.type(id).rank())}, 0);
    });
  }
  return e.emit(inputs, {op->transpose_a, op->transpose_b, 0}, {{kReals, Tensor::of<double>({1, 0})}});
}

}  // namespace

std::vector<Writer> network_writers() {
  return {
      {"conv2d", convolving(2, false)},
      {"depthwise_conv2d", convolving(2, true)},
      {"conv3dnew", convolving(3, false)},
      {"deconv2d", write_deconvolution},
      {"maxpool2d", pooling(Pool::Max, 2)},
      {"avgpool2d", pooling(Pool::Average, 2)},
      {"maxpool3dnew", pooling(Pool::Max, 3)},
      {"avgpool3dnew", pooling(Pool::Average, 3)},
      {"resize_bilinear", resizing(Resize::Linear)},
      {"resize_nearest_neighbor", resizing(Resize::Nearest)},
      {"matmul", write_matmul},
  };
}

}  // namespace nnferry::samediff
