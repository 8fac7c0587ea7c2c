// The LSTM and attention.
#include <cmath>

#include "formats/samediff/table.h"
#include "ops/indexing.h"
#include "ops/recurrent.h"

namespace nnferry::samediff {
namespace {

using enum Binary::Kind;

enum Layout { kStepsFirst, kBatchFirst, kStepsLast, kStepsThenDirections };
enum Direction { kForward, kBackward, kSummed, kJoined, kStacked };

GateFunction gate_function(int64_t code) {
  switch (code) {
    case 0: return {GateFunction::Tanh};
    case 1: return GateFunction::clamped(Clamp::relu());
    case 2: return {GateFunction::Sigmoid};
    case 7: return {GateFunction::Ramp, 0.2f, 0.5f, {0, 1}};
    case 9: return {GateFunction::Softsign};
    case 10: return {GateFunction::Softplus};
    default: refuse("its activation {} is not supported", code);
  }
}

/// The first five flags say which of the optional inputs are there. `side` picks a direction's half of each.
ValueIds lstm_operands(Call& n, std::optional<int64_t> side) {
  using enum Recurrent::Operand;
  size_t next = 1;
  const auto own = [&](ValueId id) { return side ? squeeze(n.b, slice_axis(n.b, id, 0, *side, *side + 1), {0}) : id; };
  ValueIds operands(size_t{kOperandCount}, kNone);
  for (const int weights : {kWeights, kRecurrentWeights}) operands[weights] = transpose(n.b, own(n[next++]), {1, 0});
  for (size_t flag = 0; const int optional : {kBias, kLengths, kHidden, kCell, kPeepholes}) {
    if (n.flag(flag++))
      operands[optional] = optional == kLengths ? cast(n.b, n[next++], {DataType::Int32}) : own(n[next++]);
  }
  return operands;
}

ValueIds read_lstm(Call& n) {
  const int64_t layout = n.integer(0), direction = n.integer(1);
  require(layout >= 0 && layout <= kStepsThenDirections && direction >= 0 && direction <= kStacked &&
              (layout == kStepsThenDirections) == (direction == kStacked),
          "its layout {} does not go with its direction {}", layout, direction);
  if (n.flag(1) && direction != kForward) refuse("lengths are supported in the forward direction only");
  Recurrent layer{Recurrent::Lstm, layout == kBatchFirst || layout == kStepsLast};
  // So the kernel takes them. Java's configuration has the last two the other way round.
  layer.gate = gate_function(n.integer(2));
  layer.candidate = gate_function(n.integer(3));
  layer.output = gate_function(n.integer(4));
  if (n.real(0) != 0) layer.cell_clip = static_cast<float>(n.real(0));
  const auto run = [&](bool reversed, std::optional<int64_t> side) {
    ValueIds operands = lstm_operands(n, side);
    operands[Recurrent::kInput] = layout == kStepsLast ? transpose(n.b, n[0], {0, 2, 1}) : n[0];
    layer.reversed = reversed;
    return n.b.add_all(layer, operands);
  };
  ValueIds all = direction < kSummed ? run(direction == kBackward, {}) : run(false, 0);
  if (direction >= kSummed) {
    const ValueIds back = run(true, 1);
    all[0] = direction == kSummed   ? n.b.binary(Add, all[0], back[0])
             : direction == kJoined ? concat(n.b, {all[0], back[0]}, 2)
                                    : stack(n.b, {all[0], back[0]}, 1);
    for (const size_t state : {1, 2}) all[state] = stack(n.b, {all[state], back[state]}, 0);
  }
  if (layout == kStepsLast) all[0] = transpose(n.b, all[0], {0, 2, 1});
  ValueIds results;
  for (size_t i = 0; i < all.size(); ++i) {
    if (n.flag(5 + i)) results.push_back(all[i]);
  }
  return results;
}

/// All three are [batch, heads?, features, steps]. Gives the values and the weights.
ValueIds attend(Call& n, ValueId queries, ValueId keys, ValueId values, ValueId mask) {
  Builder& b = n.b;
  const int rank = b.type(keys).rank();
  require(rank == 3 || rank == 4, "its keys are {}", b.type(keys).dims);
  ValueId scores = b.add(MatMul{true, false}, {queries, keys});
  if (n.integer(0) != 0) scores = with_number(b, Div, scores, std::sqrt(b.type(keys).dims[rank - 2].value()));
  if (mask != kNone) {
    mask = cast(b, mask, b.type(scores));
    for (int i = 2; i < rank; ++i) mask = unsqueeze(b, mask, 1);
    scores = b.binary(Add, scores, with_number(b, Mul, with_number(b, Sub, mask, 1), 1e9));
  }
  const ValueId weights = move_axis(b, b.add(Softmax{}, {scores}), rank - 1, rank - 2);
  return {b.add(MatMul{}, {values, weights}), weights};
}

ValueIds read_heads(Call& n) {
  Builder& b = n.b;
  const auto projected = [&](size_t i) { return b.add(MatMul{}, {n[3 + i], unsqueeze(b, n[i], 1)}); };
  ValueIds results = attend(n, projected(0), projected(1), projected(2), n.in.optional_input(7));
  const ValueId heads = transpose(b, results[0], {0, 3, 1, 2});
  const ValueId joined = reshape_to(b, heads, {sizes_of(b, heads, 0, 2), size_of(b, n[6], 0)});
  results[0] = transpose(b, matmul(b, joined, n[6], {}), {0, 2, 1});
  return results;
}

}  // namespace

Rows sequence_rows() {
  return {
      {"lstmLayer", read_lstm},
      {"dot_product_attention", [](Call& n) { return attend(n, n[0], n[1], n[2], n.in.optional_input(3)); }},
      {"multi_head_dot_product_attention", read_heads},
  };
}

}  // namespace nnferry::samediff
