// Decompositions that spell an op out in more common ones.
#include <numbers>

#include "ops/compose.h"
#include "ops/image.h"
#include "passes/rules.h"

namespace nnferry {

ValueId add_height(Rewriter& r, const Node& node) {
  ValueIds inputs = node.inputs;
  const auto lifted = [&](auto op) {
    op.window.axes.insert(op.window.axes.begin(), WindowAxis{});
    inputs[0] = unsqueeze(r, inputs[0], 1);
    return squeeze(r, r.add(op, inputs, r.type(node.output())), {1});
  };
  if (const auto* pool = node.op.as<Pool>(); pool != nullptr && pool->window.rank() == 1) return lifted(*pool);
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || conv->window.rank() != 1) return kNone;
  inputs[Conv::kWeights] = unsqueeze(r, inputs[Conv::kWeights], conv->order == Conv::OutputsFirst ? 1 : 0);
  if (conv->transposed) {
    inputs[Conv::kOutputSize] = concat(r, {r.ints({1}), cast(r, inputs[Conv::kOutputSize], {DataType::Int32})}, 0);
  }
  return lifted(*conv);
}

ValueId spread_transposed_weights(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv>() || !node.op.as<Conv>()->transposed) return kNone;
  Conv conv = *node.op.as<Conv>();
  ValueIds inputs = node.inputs;
  ValueId& weights = inputs[Conv::kWeights];
  if (r.type(weights).quantization.per_channel()) return kNone;
  for (int i = 0; i < conv.window.rank(); ++i) {
    WindowAxis& window = conv.window.axes[i];
    if (window.dilation == 1) continue;
    const int axis = i + (conv.order == Conv::OutputsFirst ? 1 : 0);
    Shape shape = r.type(weights).shape(), amounts(2 * shape.size() + 2);
    shape[axis] = checked_product(window.size, window.dilation);
    amounts[2 * axis + 3] = window.dilation - 1;
    weights =
        slice_axis(r, reshape(r, pad(r, unsqueeze(r, weights, axis + 1), amounts), shape), axis, 0, window.span());
    window.size = window.span();
    window.dilation = 1;
  }
  return inputs == node.inputs ? kNone : r.add(conv, inputs, r.type(node.output()));
}

ValueId expand_gate(Rewriter& r, const Node& node) {
  using enum Binary::Kind;
  const auto* unary = node.op.as<Unary>();
  const ValueId x = node.inputs[0];
  if (unary == nullptr || r.type(x).quantized()) return kNone;
  const auto with = [&](Binary::Kind kind, ValueId y, double number) {
    return r.binary(kind, y, r.scalar_like(x, number));
  };
  switch (unary->kind) {
    case Unary::HardSwish: return r.binary(Mul, x, with(Mul, r.add(Clamp::relu6(), {with(Add, x, 3)}), 1.0 / 6));
    case Unary::Gelu:
      return r.binary(Mul, with(Mul, x, 0.5), r.unary(Unary::Erfc, with(Mul, x, -1 / std::numbers::sqrt2)));
    case Unary::GeluTanh: {
      const ValueId cubic = r.binary(Add, x, with(Mul, r.binary(Mul, r.binary(Mul, x, x), x), 0.044715));
      const ValueId gate = r.unary(Unary::Tanh, with(Mul, cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
      return r.binary(Mul, with(Mul, x, 0.5), with(Add, gate, 1));
    }
    default: return kNone;
  }
}

ValueId expand_prelu(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  const ValueId x = node.inputs[0];
  if (binary == nullptr || binary->kind != Binary::PRelu || r.type(x).quantized()) return kNone;
  return r.add(Select{}, {r.binary(Binary::Less, x, r.scalar_like(x, 0)), r.binary(Binary::Mul, x, node.inputs[1]), x});
}

}  // namespace nnferry
