// ONNX's spatial operators are channels-first. The layout rules cancel the transposes that these rules add.
#include <algorithm>
#include <bit>

#include "formats/onnx/export.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// `result` is channels-last, as is inputs[0].
ValueId wrapped(Rewriter& r, Op op, ValueIds inputs, Type result) {
  std::rotate(result.dims.begin() + 1, result.dims.end() - 1, result.dims.end());
  inputs[0] = channels_to_first(r, inputs[0]);
  return channels_to_last(r, r.add(ChannelsFirst{std::move(op), result.dims}, inputs, result));
}

/// With "same" padding spelt out, if it does not depend on a size that is open.
Window spelt_out(const Window& window, const Dims& padded) {
  Window result{window.axes};
  for (int i = 0; window.same && i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (!padded[i + 1].known() && axis.stride > 1 && axis.size > 1) return window;
    result.axes[i] = axis.padded_same(padded[i + 1].known() ? padded[i + 1].value() : 1);
  }
  return result;
}

/// [outputs, inputs per group, window...] or, transposed, [inputs, outputs per group, window...].
ValueId reordered_weights(Rewriter& r, const Conv& conv, ValueId weights) {
  Ints order = axis_range(0, conv.window.rank() + 2);
  std::erase_if(order, [&](int64_t axis) { return axis == conv.output_axis() || axis == conv.input_axis(); });
  order.insert(order.begin(), {conv.output_axis(), conv.input_axis()});
  if (conv.transposed && conv.groups == 1) std::swap(order[0], order[1]);
  weights = transpose(r, weights, order);
  if (!conv.transposed || conv.groups == 1) return weights;
  Shape shape = conv.window.sizes();
  const int64_t outputs = r.type(weights).dims[0].value() / conv.groups, inputs = r.type(weights).dims[1].value();
  const ValueId grouped = reshape(r, weights, {conv.groups, outputs, inputs, -1});
  shape.insert(shape.begin(), {conv.groups * inputs, outputs});
  return reshape(r, transpose(r, grouped, {0, 2, 1, 3}), shape);
}

/// ONNX states what is cut off the result and the core states its size. Where that is open, a Slice does the cutting.
ValueId wrap_transposed(Rewriter& r, const Node& node, Conv conv, const ValueIds& inputs) {
  const Dims& input = r.type(inputs[0]).dims;
  Type result = r.type(node.output());
  const bool same = std::exchange(conv.window.same, false);
  const ValueId sizes = cast(r, reshape(r, node.inputs[Conv::kOutputSize], {-1}), kInt32);
  ValueIds begin(result.rank(), r.ints({0})), end(result.rank(), r.ints({Slice::kFar}));
  for (int i = 1; i <= conv.window.rank(); ++i) {
    WindowAxis& axis = conv.window.axes[i - 1];
    const ValueId size = entry(r, sizes, i - 1), spread = with_number(r, Mul, size_of(r, inputs[0], i), axis.stride);
    const ValueId surplus = r.binary(Sub, with_number(r, Add, spread, axis.span() - axis.stride), size);
    const ValueId before = same ? with_number(r, Div, with_number(r, Max, surplus, 0), 2) : r.ints({axis.before});
    if (all_known({input[i], result.dims[i]})) {
      axis.before = constant_int(r, before);
      axis.after = constant_int(r, surplus) - axis.before;
    } else {
      axis.before = 0;
      axis.after = 1 - axis.stride;
      result.dims[i] = Dim::open();
      begin[i] = before;
      end[i] = r.binary(Add, before, size);
    }
  }
  return r.add(Slice{Ints(result.rank(), 1)},
               {wrapped(r, conv, inputs, result), concat(r, begin, 0), concat(r, end, 0)});
}

ValueId wrap_convolution(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || node.op.as<Conv>()->window.rank() == 0) return kNone;
  Conv conv = *node.op.as<Conv>();
  const ValueId bias = node.input(Conv::kBias);
  const ValueIds inputs{node.inputs[0], reordered_weights(r, conv, node.inputs[Conv::kWeights]),
                        bias == kNone || r.type(bias).rank() == 1 ? bias : reshape(r, bias, {-1})};
  if (conv.transposed) return wrap_transposed(r, node, conv, inputs);
  conv.window = spelt_out(conv.window, r.type(inputs[0]).dims);
  return wrapped(r, conv, inputs, r.type(node.output()));
}

ValueId wrap_pool(Rewriter& r, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr) return kNone;
  const Pool padded{pool->kind, spelt_out(pool->window, r.type(node.inputs[0]).dims)};
  return wrapped(r, padded, node.inputs, r.type(node.output()));
}

/// ONNX has square blocks of pictures. Others are reshapes around a transpose.
ValueId wrap_block_move(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<BlockMove>();
  const Type& result = r.type(node.output());
  if (op == nullptr || op->kind > BlockMove::DepthToSpace || result.dtype != DataType::Float32 || result.rank() != 4 ||
      op->block != Shape(2, op->block[0])) {
    return kNone;
  }
  return wrapped(r, *op, node.inputs, result);
}

/// The positions of Resize::samples, computed by the graph. `input` and `output` are int32 scalars.
ValueId nearest_positions(Rewriter& r, Resize::Alignment alignment, ValueId input, ValueId output) {
  const ValueId i = cast(r, r.add(Range{}, {r.scalar_like(output, 0), output, r.scalar_like(output, 1)}), kFloat32);
  const auto extent = [&](ValueId size) {
    return cast(r, with_number(r, Sub, size, alignment == Resize::Corners ? 1 : 0), kFloat32);
  };
  const ValueId scale = r.binary(Div, extent(input), with_number(r, Max, extent(output), 1));
  const ValueId at = r.binary(Mul, with_number(r, Add, i, alignment == Resize::HalfPixel ? 0.5 : 0), scale);
  ValueId position = r.unary(Unary::Floor, at);
  if (alignment == Resize::Corners) {
    position =
        r.binary(Add, position, cast(r, with_number(r, GreaterEqual, r.binary(Sub, at, position), 0.5), kFloat32));
  }
  return r.binary(Min, cast(r, position, kInt32), with_number(r, Sub, input, 1));
}

bool repeats_each(const Rewriter& r, ValueId positions, Dim input) {
  if (!r.is_constant(positions) || !input.known()) return false;
  const Ints at = constant_ints(r, positions);
  const int64_t times = std::ssize(at) / input.value();
  if (times == 0 || std::ssize(at) % input.value() != 0) return false;
  return std::ranges::equal(at, axis_range(0, std::ssize(at)), {}, {}, [&](int64_t i) { return i / times; });
}

/// How many times `size` an entry of a list is, by how it was computed. 0 if that cannot be told.
int64_t multiple_of(const Builder& b, ValueId list, int64_t index, Dim size) {
  if (!is_integer(b.type(list).dtype) || !b.type(list).is_static() || b.type(list).rank() > 1) return 0;
  if (b.type(list).count() == 1) index = 0;
  if (b[list].tracked && b[list].tracked->at(index) == size) return 1;
  const Node* node = b.producer(list);
  if (node == nullptr) return 0;
  if (node->op.is<Reshape, Cast>()) return multiple_of(b, node->inputs[0], index, size);
  for (size_t i = 0; node->op.is<Concat>(); index -= b.type(node->inputs[i++]).count()) {
    if (index < b.type(node->inputs[i]).count()) return multiple_of(b, node->inputs[i], index, size);
  }
  for (size_t i = 0; node->op.is<Binary>() && node->op.as<Binary>()->kind == Mul && i < 2; ++i) {
    if (!b.is_constant(node->inputs[i])) continue;
    const Ints factors = constant_ints(b, node->inputs[i]);
    const int64_t factor = factors[factors.size() == 1 ? 0 : index];
    return factor > 0 && factor <= 64 && multiple_of(b, node->inputs[1 - i], index, size) == 1 ? factor : 0;
  }
  return 0;
}

/// At open sizes: the Resize with constant scales in place of its sizes, if it enlarges by whole factors.
ValueId resize_by_scales(Rewriter& r, const Node& node, const Resize& op) {
  std::vector<float> scales{1, 1};
  for (const int axis : {1, 2}) {
    const Dim size = r.type(node.inputs[0]).dims[axis], wanted = r.type(node.output()).dims[axis];
    const int64_t factor = size == wanted ? 1 : multiple_of(r, node.inputs[1], axis - 1, size);
    const bool repeats = op.alignment == Resize::HalfPixel ||
                         (op.alignment == Resize::Origin && std::has_single_bit(static_cast<uint64_t>(factor)));
    if (factor == 0 || (op.method == Resize::Nearest && !repeats)) return kNone;
    scales.push_back(static_cast<float>(factor));
  }
  const ValueIds inputs{node.inputs[0], r.constant(Tensor::of(scales))};
  return wrapped(r, op.method == Resize::Nearest ? Resize{Resize::Nearest} : op, inputs, r.type(node.output()));
}

/// ONNX Runtime rounds otherwise in picking the nearest pixel, so that is a look-up unless each is just repeated.
ValueId wrap_resize(Rewriter& r, const Node& node) {
  const auto* resize = node.op.as<Resize>();
  if (resize == nullptr) return kNone;
  const Type& result = r.type(node.output());
  const bool has_kernel = result.quantized() || result.dtype == DataType::Float32;
  if (const ValueId scaled = has_kernel ? resize_by_scales(r, node, *resize) : kNone; scaled != kNone) return scaled;
  if (resize->method == Resize::Linear) return wrapped(r, *resize, node.inputs, result);
  const ValueId x = node.inputs[0], sizes = cast(r, reshape(r, node.inputs[1], {2}), kInt32);
  ValueId y = x;
  bool repeats = has_kernel;
  for (const int axis : {1, 2}) {
    const ValueId at = nearest_positions(r, resize->alignment, reshape(r, size_of(r, x, axis), {}),
                                         reshape(r, entry(r, sizes, axis - 1), {}));
    repeats &= repeats_each(r, at, r.type(x).dims[axis]);
    y = r.add(Gather{axis}, {y, at});
  }
  return repeats ? wrapped(r, Resize{Resize::Nearest}, node.inputs, result) : cast(r, y, result);
}

}  // namespace

Rules channels_first_rules() {
  return {rearrange_compact_weights, apply_conv_scale, wrap_convolution, wrap_pool, wrap_block_move, wrap_resize};
}

}  // namespace nnferry::onnx
