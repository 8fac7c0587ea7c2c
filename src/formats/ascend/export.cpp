#include "formats/ascend/export.h"

#include <algorithm>
#include <numbers>

#include "ops/shape.h"
#include "passes/rules.h"

namespace nnferry::ascend {
namespace {

ValueId split_transposed_groups(Rewriter& r, const Node& node) {
  return node.op.is<Conv>() && node.op.as<Conv>()->transposed ? split_groups(r, node) : kNone;
}

/// GE does not state which of the two forms its Gelu computes. The exact one is spelt with Erf, as exporters do.
ValueId expand_gelu(Rewriter& r, const Node& node) {
  using enum Binary::Kind;
  const auto* unary = node.op.as<Unary>();
  if (unary == nullptr || unary->kind == Unary::HardSwish) return kNone;
  if (unary->kind != Unary::Gelu) return expand_gate(r, node);
  const ValueId x = node.inputs[0], erf = r.unary(Unary::Erf, with_number(r, Div, x, std::numbers::sqrt2));
  return with_number(r, Mul, r.binary(Mul, x, with_number(r, Add, erf, 1)), 0.5);
}

Rules target_rules() {
  return cleanup_rules() + Rules{unfold_quantization, expand_scaling, merge_reinterpretations} +
         Rules{apply_conv_scale,         add_height,  split_transposed_groups,
               expand_clamp_unless_relu, expand_gelu, expand_expectation};
}

}  // namespace

Graph Export::run(Graph core) {
  return Export(rewrite(std::move(core), target_rules()))
      .translate_all("the model needs what cannot be written as .air");
}

void Export::write() {
  const bool taken = std::ranges::any_of(writers(), [&](const Writer& writer) {
    writer_ = &writer;
    return writer.write(*this);
  });
  if (!taken) refuse("no operator of GE is written for it");
}

bool Export::emit(ValueIds inputs, Attributes attributes) {
  for (const ValueId id : inputs) {
    if (id != kNone && type(id).quantized() && !node().op.is<Reinterpret>())
      refuse("quantised {} tensors are not written", type(id).dtype);
  }
  attributes[kPorts] = writer_->ports;
  put_for(node().outputs, {writer_->name, std::move(attributes)}, std::move(inputs));
  return true;
}

}  // namespace nnferry::ascend
