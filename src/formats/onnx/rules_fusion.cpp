// Operators that ONNX Runtime computes in one pass, recognised in the arithmetic that the core has for them.
#include <algorithm>

#include "formats/onnx/export.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// An ONNX operator whose result has the type of its first operand. It exists only on the way into a file.
struct Fused {
  Foreign op;

  std::string name() const { return op.operator_name; }
  static Type infer(const Operands& in) { return in[0]; }
  [[noreturn]] static void evaluate(Inputs /*in*/, const Tensor& /*out*/) { refuse("its input is a constant"); }
};

const Node* binary_of(const Builder& b, ValueId id, Binary::Kind kind) {
  const Node* node = b.producer<Binary>(id);
  return node != nullptr && node->op.as<Binary>()->kind == kind ? node : nullptr;
}

ValueId unary_of(const Builder& b, ValueId id, Unary::Kind kind) {
  const Node* node = b.producer<Unary>(id);
  return node != nullptr && node->op.as<Unary>()->kind == kind ? node->inputs[0] : kNone;
}

/// The other operand of a commuting node with an operand of which `is_such` holds, and that operand.
template <class Test>
std::pair<ValueId, ValueId> parted(const Node* node, Test is_such) {
  for (size_t i = 0; node != nullptr && i < 2; ++i) {
    if (is_such(node->inputs[1 - i])) return {node->inputs[i], node->inputs[1 - i]};
  }
  return {kNone, kNone};
}

/// Of `id` as x + number or x * number, with a number that does not broadcast x.
std::pair<ValueId, double> with_scalar(const Builder& b, ValueId id, Binary::Kind kind) {
  const auto [x, number] = parted(binary_of(b, id, kind), [&](ValueId v) { return b[v].uniform_value().has_value(); });
  if (x == kNone || b.type(x).dims != b.type(id).dims) return {kNone, 0};
  return {x, *b[number].uniform_value()};
}

/// The mean of `x` over all axes from `axis` on.
struct Mean {
  ValueId x = kNone;
  int axis = 0;
  bool operator==(const Mean&) const = default;
};

Mean mean_of(const Builder& b, ValueId id) {
  const Node* node = b.producer<Reduce>(id);
  if (node == nullptr) return {};
  const Reduce& op = *node->op.as<Reduce>();
  const bool trails = !op.axes.empty() && op.axes[0] + std::ssize(op.axes) == b.type(node->inputs[0]).rank();
  return op.kind == Reduce::Mean && op.keep_dims && trails ? Mean{node->inputs[0], op.axes[0]} : Mean{};
}

/// Of `id` as x - mean(x), or as the square of that.
Mean centring_of(const Builder& b, ValueId id, Binary::Kind kind = Sub) {
  const Node* node = binary_of(b, id, kind);
  return node != nullptr && mean_of(b, node->inputs[1]).x == node->inputs[0] ? mean_of(b, node->inputs[1]) : Mean{};
}

struct Standardizing {
  Mean over;
  double epsilon = 0;
};

/// Of `id` as variance(x) + epsilon.
Standardizing spread_of(const Builder& b, ValueId id) {
  const auto [variance, epsilon] = with_scalar(b, id, Add);
  const Mean outer = mean_of(b, variance);
  Mean inner = centring_of(b, outer.x, SquaredDifference);
  if (const Node* square = binary_of(b, outer.x, Mul); square != nullptr && square->inputs[0] == square->inputs[1]) {
    inner = centring_of(b, square->inputs[0]);
  }
  return inner.axis == outer.axis ? Standardizing{inner, epsilon} : Standardizing{};
}

Standardizing inverse_deviation_of(const Builder& b, ValueId id) { return spread_of(b, unary_of(b, id, Unary::Rsqrt)); }

/// With a scale of 1 and a bias of 0, which `absorb_affine` then replaces.
ValueId normalization(Rewriter& r, const Standardizing& how, int opset) {
  const auto [x, axis] = how.over;
  if (x == kNone || r.type(x).dtype != DataType::Float32 || r.type(x).quantized()) return kNone;
  const Dims& dims = r.type(x).dims;
  const Dims inner(dims.begin() + axis, dims.end());
  const bool per_instance = axis == 2 && dims[1].known() && (inner.size() > 1 || !all_known(inner));
  if (!per_instance && (opset < 17 || !all_known(inner))) return kNone;
  Foreign op{per_instance ? "InstanceNormalization" : "LayerNormalization",
             {{"epsilon", static_cast<float>(how.epsilon)}}};
  if (!per_instance) op.attributes["axis"] = int64_t{axis};
  const Shape shape = to_shape(per_instance ? Dims{dims[1]} : inner);
  if (product(shape) == 0 || product(shape) > 1 << 16) return kNone;
  const auto filled = [&](float value) { return r.constant(Tensor::of(std::vector(product(shape), value), shape)); };
  return r.add(Fused{op}, {x, filled(1), filled(0)});
}

/// (x - mean) / sqrt(variance + epsilon), or the same with a product.
ValueId fuse_normalization(Rewriter& r, const Node& node, int opset) {
  if (const Node* quotient = binary_of(r, node.output(), Div)) {
    const Standardizing how = spread_of(r, unary_of(r, quotient->inputs[1], Unary::Sqrt));
    return how.over == centring_of(r, quotient->inputs[0]) ? normalization(r, how, opset) : kNone;
  }
  const auto [centred, factor] =
      parted(binary_of(r, node.output(), Mul), [&](ValueId id) { return inverse_deviation_of(r, id).over.x != kNone; });
  const Standardizing how = inverse_deviation_of(r, factor);
  return how.over == centring_of(r, centred) ? normalization(r, how, opset) : kNone;
}

/// Keras spells it x * factor + (bias - mean * factor), with the scale inside the factor.
ValueId fuse_keras_normalization(Rewriter& r, const Node& node, int opset) {
  const auto [scaled, offset] =
      parted(binary_of(r, node.output(), Add), [&](ValueId id) { return binary_of(r, id, Sub) != nullptr; });
  if (offset == kNone) return kNone;
  const ValueIds& terms = r.producer(offset)->inputs;
  const auto [factor, mean] =
      parted(binary_of(r, terms[1], Mul), [&](ValueId id) { return mean_of(r, id).x != kNone; });
  const auto [root, scale] = parted(binary_of(r, factor, Mul), [&](ValueId id) { return r.is_constant(id); });
  const Standardizing how = inverse_deviation_of(r, scale == kNone ? factor : root);
  const ValueId x = parted(binary_of(r, scaled, Mul), [&, wanted = factor](ValueId id) { return id == wanted; }).first;
  const ValueId plain = x == how.over.x && mean_of(r, mean) == how.over ? normalization(r, how, opset) : kNone;
  return plain == kNone ? kNone : r.binary(Add, scale == kNone ? plain : r.binary(Mul, plain, scale), terms[0]);
}

/// A constant factor or summand behind a normalisation, if it varies as that one's scale does.
ValueId absorb_affine(Rewriter& r, const Node& node) {
  const Node* product = binary_of(r, node.output(), Mul);
  const auto [y, term] = parted(product != nullptr ? product : binary_of(r, node.output(), Add),
                                [&](ValueId id) { return r.is_constant(id); });
  const Node* norm = r.sole_producer<Fused>(y);
  if (norm == nullptr || norm->inputs.size() != 3 || r.type(node.output()) != r.type(y)) return kNone;
  const Dims own = r.type(norm->inputs[1]).dims;
  Dims spread = own;
  if (norm->op.name() == "InstanceNormalization") spread.resize(r.type(y).rank() - 1, 1);
  spread.insert(spread.begin(), r.type(y).rank() - spread.size(), 1);
  Dims stated = r.type(term).dims;
  stated.insert(stated.begin(), spread.size() - stated.size(), 1);
  if (!std::ranges::equal(stated, spread, [](Dim a, Dim b) { return a == 1 || a == b; })) return kNone;
  const auto changed = [&, by = term](ValueId old) {
    return reshape(r, r.add(node.op, {reshape(r, old, to_shape(spread)), by}), to_shape(own));
  };
  return r.add(norm->op, {norm->inputs[0], product != nullptr ? changed(norm->inputs[1]) : norm->inputs[1],
                          changed(norm->inputs[2])});
}

/// ONNX Runtime computes this within the convolution before it.
ValueId fuse_hard_sigmoid(Rewriter& r, const Node& node) {
  const auto* clamp = node.op.as<Clamp>();
  if (clamp == nullptr || *clamp != Clamp{0, 1} || r.type(node.output()).encoding() != kFloat32) return kNone;
  const auto [scaled, beta] = with_scalar(r, node.inputs[0], Add);
  const auto [x, alpha] = with_scalar(r, scaled, Mul);
  if (x == kNone || r.type(x).encoding() != kFloat32) return kNone;
  return r.add(Fused{{"HardSigmoid", {{"alpha", static_cast<float>(alpha)}, {"beta", static_cast<float>(beta)}}}}, {x});
}

}  // namespace

Rules fusion_rules(int opset) {
  return {[opset](Rewriter& r, const Node& node) { return fuse_normalization(r, node, opset); },
          [opset](Rewriter& r, const Node& node) { return fuse_keras_normalization(r, node, opset); }, absorb_affine,
          fuse_hard_sigmoid};
}

Writers fusion_writers() {
  Writers all;
  for (const char* name : {"HardSigmoid", "InstanceNormalization", "LayerNormalization"}) {
    all.push_back(writer<Fused>(name, [name](Export& e, const Fused& fused) {
      return fused.name() == name ? e.emit(name, e.operands(), fused.op.attributes) : kNone;
    }));
  }
  return all;
}

}  // namespace nnferry::onnx
