#include "passes/recurrent.h"

#include "ops/compose.h"

namespace nnferry {
namespace {

/// `op` in place of the node's, with its input and its sequence of results each through `turn`.
ValueIds between(Rewriter& r, const Recurrent& op, const Node& node, const std::function<ValueId(ValueId)>& turn) {
  ValueIds operands = node.inputs;
  operands[Recurrent::kInput] = turn(operands[Recurrent::kInput]);
  ValueIds results = r.add_all(op, operands);
  results[0] = turn(results[0]);
  return results;
}

}  // namespace

ValueIds expand_recurrent(Rewriter& r, const Node& node) {
  if (const auto* svdf = node.op.as<Svdf>()) return svdf->expanded(r, node.inputs);
  const auto* op = node.op.as<Recurrent>();
  return op != nullptr ? op->as_loop(r, node.inputs) : ValueIds();
}

ValueIds put_steps_first(Rewriter& r, const Node& node) {
  if (!node.op.is<Recurrent>() || !node.op.as<Recurrent>()->batch_first) return {};
  Recurrent op = *node.op.as<Recurrent>();
  op.batch_first = false;
  return between(r, op, node, [&](ValueId x) { return transpose(r, x, {1, 0, 2}); });
}

ValueIds run_forwards(Rewriter& r, const Node& node) {
  if (!node.op.is<Recurrent>() || !node.op.as<Recurrent>()->reversed || node.input(Recurrent::kLengths) != kNone)
    return {};
  Recurrent op = *node.op.as<Recurrent>();
  op.reversed = false;
  return between(r, op, node, [&](ValueId x) { return reverse(r, x, {op.time_axis()}); });
}

}  // namespace nnferry
