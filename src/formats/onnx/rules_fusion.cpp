// Operators that ONNX Runtime computes in one pass, recognised in the arithmetic that the core has for them.
#include <algorithm>

#include "formats/onnx/export.h"
#include "passes/normalization.h"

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

/// With a scale of 1 and a bias of 0, which `absorb_affine` then replaces.
ValueId normalization(Rewriter& r, const Standardizing& how, int opset) {
  const ValueId x = how.x;
  const int axis = how.axes[0];
  if (!how.centres || axis + std::ssize(how.axes) != r.type(x).rank()) return kNone;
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

ValueId fuse_normalization(Rewriter& r, const Node& node, int opset) {
  const std::optional<Standardizing> how = find_standardizing(r, node);
  const ValueId plain = how ? normalization(r, *how, opset) : kNone;
  return plain == kNone ? kNone : how->scaled(r, plain);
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
  return {[opset](Rewriter& r, const Node& node) { return fuse_normalization(r, node, opset); }, absorb_affine,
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
