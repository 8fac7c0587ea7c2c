// The fused LSTM and GRU operators. Their weights are [inputs + units, gates * units].
#include "formats/tensorflow/operators.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/recurrent.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;
using enum Recurrent::Operand;

struct Lstm {
  Recurrent op{Recurrent::Lstm};
  ValueIds operands = ValueIds(kOperandCount, kNone);
};

/// From the operands x, cs_prev, h_prev, w, wci, wcf, wco and b, which start at `first`.
Lstm read_lstm(Import& n, size_t first, ValueId sequence) {
  Builder& b = n.b;
  const ValueId weights = n[first + 3];
  require(b.type(weights).rank() == 2, "its weights are {}, not a matrix", b.type(weights).dims);
  const int64_t units = b.type(weights).dims[1].value() / 4;
  // BlockLSTMV2, which has no forget_bias, has the gates in our order. The others have the candidate second.
  const std::vector<int> order =
      n.op().operator_name == "BlockLSTMV2" ? std::vector{0, 1, 2, 3} : std::vector{0, 2, 1, 3};
  const ValueIds both = split(b, reorder_gates(b, transpose(b, weights, {1, 0}), order), 1, {-1, units});
  ValueIds biases = split_gates(b, reorder_gates(b, n[first + 7], order), 4);
  ValueId& forget = biases[Recurrent::kForgetGate];
  if (n.has("forget_bias")) forget = with_number(b, Add, forget, n.get<float>("forget_bias"));
  Lstm lstm;
  std::ranges::copy(ValueIds{sequence, both[0], both[1], join_gates(b, biases), n[first + 2], n[first + 1]},
                    lstm.operands.begin());
  if (n.get<bool>("use_peephole"))
    lstm.operands[kPeepholes] = join_gates(b, {n[first + 4], n[first + 5], n[first + 6]});
  if (const float clip = n.get<float>("cell_clip"); clip > 0) lstm.op.cell_clip = clip;
  lstm.op.infer(b.graph().operands(lstm.operands));
  return lstm;
}

ValueIds in_order(const Recurrent::LstmStep& step) {
  return {step.input, step.cell, step.forget, step.output, step.candidate, step.activated_cell, step.hidden};
}

ValueIds read_lstm_cell(Import& n) {
  Builder& b = n.b;
  const auto [op, in] = read_lstm(n, 0, unsqueeze(b, n[0], 0));
  const ValueId x = b.add(Conv{}, {n[0], in[kWeights], in[kBias]});
  return in_order(op.lstm_step(b, b.binary(Add, x, b.add(Conv{}, {in[kHidden], in[kRecurrentWeights]})), in));
}

/// The layer gives only h. Given that, the other results take one more product, and a loop over their elements.
ValueIds read_lstm_block(Import& n) {
  Builder& b = n.b;
  Lstm lstm = read_lstm(n, 1, n[1]);
  const Recurrent& op = lstm.op;
  const Dims steps = b[n[0]].entries();
  const bool takes_all_steps = steps.size() == 1 && steps[0] == b.type(n[1]).dims[0];
  const ValueId length = cast(b, reshape(b, n[0], {}), {DataType::Int32});
  if (!takes_all_steps) lstm.operands[kLengths] = b.add(Broadcast{}, {length, size_of(b, n[1], 1)});
  const ValueId hidden = b.add_all(op, lstm.operands)[0];

  ValueIds real = op.real_operands(b, lstm.operands);
  const ValueId earlier = slice_axis(b, concat(b, {unsqueeze(b, n[3], 0), hidden}, 0), 0, 0, -1);
  const ValueId recurrent = b.add(Conv{}, {cast(b, earlier, b.type(real[kInput])), real[kRecurrentWeights]});
  const ValueId sums = b.binary(Add, op.input_sums(b, real), recurrent);
  ValueIds results = scan(b, sums, 0, false, {real[kCell]}, [&](ValueId position, const ValueIds& carried) {
    real[kCell] = carried[0];
    const Recurrent::LstmStep step = op.lstm_step(b, b.add(Gather{}, {sums, position}), real);
    ValueIds given = in_order(step);
    given.pop_back();
    for (ValueId& id : given) {
      if (!takes_all_steps) id = b.add(Select{}, {b.binary(Less, position, length), id, b.scalar_like(id, 0)});
    }
    given.insert(given.begin(), step.cell);
    return given;
  });
  results.erase(results.begin());
  for (ValueId& id : results) id = cast(b, id, b.type(hidden));
  results.push_back(hidden);
  return results;
}

ValueIds read_gru_cell(Import& n) {
  Builder& b = n.b;
  const auto sum = [&](ValueId hidden, ValueId weights, ValueId bias) {
    return b.binary(Add, matmul(b, concat(b, {n[0], hidden}, 1), weights, {}), bias);
  };
  const ValueIds gates = split_evenly(b, b.unary(Unary::Sigmoid, sum(n[1], n[2], n[4])), 1, 2);
  const ValueId candidate = b.unary(Unary::Tanh, sum(b.binary(Mul, n[1], gates[0]), n[3], n[5]));
  const ValueId added = b.binary(Mul, b.binary(Sub, b.scalar_like(n[1], 1), gates[1]), candidate);
  return {gates[0], gates[1], candidate, b.binary(Add, added, b.binary(Mul, gates[1], n[1]))};
}

}  // namespace

Rows recurrent_rows() {
  const std::string cell =
      "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T -> i: T, cs: T, f: T, o: T, ci: T, co: T, h: T; "
      "use_peephole: bool = false";
  const std::string block = "seq_len_max: int64, " + cell,
                    first_form = "; forget_bias: float = 1; cell_clip: float = 3";
  return {
      {"BlockLSTM", block + first_form, read_lstm_block},
      {"BlockLSTMV2", block + "; cell_clip: float = 0", read_lstm_block},
      {"LSTMBlockCell", cell + first_form, read_lstm_cell},
      {"GRUBlockCell", "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T -> r: T, u: T, c: T, h: T", read_gru_cell},
  };
}

}  // namespace nnferry::tensorflow
