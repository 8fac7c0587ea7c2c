#include "formats/samediff/export.h"

#include <algorithm>

#include "formats/samediff/arrays.h"
#include "ops/control.h"
#include "ops/shape.h"
#include "passes/indexing.h"
#include "passes/recurrent.h"
#include "passes/rules.h"
#include "passes/signal.h"

namespace nnferry::samediff {
namespace {

ValueId split_other_groups(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr) return kNone;
  const bool is_depthwise =
      !conv->transposed && conv->window.rank() == 2 && r.type(node.inputs[0]).dims.back() == conv->groups;
  return is_depthwise ? kNone : split_groups(r, node);
}

/// ND4J's softplus overflows.
ValueId expand_softplus(Rewriter& r, const Node& node) {
  return node.op.is<Unary>() && node.op.as<Unary>()->kind == Unary::Softplus ? expand_activation(r, node) : kNone;
}

/// ND4J's floordiv truncates integers.
ValueId expand_floor_division(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || op->kind != Binary::FloorDiv || is_float(r.type(node.output()).dtype)) return kNone;
  const ValueId x = node.inputs[0], y = node.inputs[1], rest = r.binary(Binary::FloorMod, x, y);
  return r.binary(Binary::Div, r.binary(Binary::Sub, x, rest), y);
}

/// Recurrent layers become loops, since ND4J 1.0.0-M2.1 cannot load a file with its own lstmLayer.
Rules target_rules() {
  return cleanup_rules() + complex_rules() + Rules{expand_recurrent,        unfold_quantization, expand_scaling,
                                                   merge_reinterpretations, apply_conv_scale,    add_height,
                                                   split_other_groups,      unfold_padding,      expand_gate,
                                                   expand_softplus,         expand_expectation,  carry_stacks,
                                                   count_from_start,        fourier_as_product,  expand_mfcc,
                                                   expand_floor_division,   expand_saturation};
}

}  // namespace

Graph Export::run(Graph core) {
  for (const auto* ports : {&core.inputs, &core.outputs}) {
    for (const Port& port : *ports)
      at_place(message("\"{}\"", port.name), [&] { type_code(core.type(port.value).dtype); });
  }
  return translated(rewrite(std::move(core), target_rules()));
}

Graph Export::translated(Graph core) {
  return Export(std::move(core)).translate_all("the model needs what cannot be written as .fb");
}

void Export::write() {
  if (node().op.is<If, Loop>()) {
    Foreign op{node().op.name(), {}};
    for (const Subgraph& body : node().op.bodies()) {
      const std::string key = std::to_string(op.attributes.size());
      op.attributes[key] = std::make_shared<const Graph>(translated(*body));
    }
    return put_for(node().outputs, std::move(op), operands());
  }
  const bool taken = std::ranges::any_of(writers(), [&](const Writer& writer) {
    writer_ = &writer;
    return writer.write(*this);
  });
  if (!taken) refuse("no operator of ND4J is written for it");
}

bool Export::emit(ValueIds inputs, Ints integers, Attributes more) {
  std::erase(inputs, kNone);
  for (const ValueId id : inputs) {
    if (type(id).quantized() && !node().op.is<Reinterpret>())
      refuse("quantised {} tensors are not written", type(id).dtype);
    type_code(type(id).dtype);
  }
  for (const ValueId id : node().outputs) type_code(type(id).dtype);
  more[kIntegers] = std::move(integers);
  put_for(node().outputs, {writer_->name, std::move(more)}, std::move(inputs));
  return true;
}

ValueId Export::widened(ValueId x, const Dims& dims, const std::function<ValueId()>& shape) {
  if (type(x).dims == dims) return x;
  return add(Broadcast{}, {x, all_known(dims) ? ints(to_shape(dims)) : shape()});
}

}  // namespace nnferry::samediff
