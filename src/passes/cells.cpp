#include "passes/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

using enum Binary::Kind;
using enum Recurrent::Operand;

const Encoding kFloat32{DataType::Float32};

bool is_float_matrix(const Type& type) {
  return type.encoding() == kFloat32 && type.rank() == 2 && type.dims[1].known();
}

/// As many columns of a matrix as the cell has units, from `first` on.
struct Columns {
  ValueId value;
  int64_t first = 0;
};

/// The sum of dense layers on some values of the body, of a bias, and of products that are not such.
struct LinearSum {
  std::map<ValueId, ValueId> weights;
  ValueId bias = kNone;
  std::vector<const Node*> products;
};

/// Each member that returns bool says whether the arithmetic is as it expects.
class CellReader {
 public:
  CellReader(Builder& b, const BodyView& body, const std::vector<CarriedState>& states, size_t hidden)
      : b_(b), body_(body), states_(states), hidden_(states[hidden]), units_(width(hidden_.before)) {}

  std::optional<FoundCell> read() {
    for (const auto attempt : {&CellReader::read_lstm, &CellReader::read_gru, &CellReader::read_plain}) {
      for (const bool swapped : {false, true}) {
        found_ = {{Recurrent::Plain}, ValueIds(kOperandCount, kNone), kNone};
        units_ = width(hidden_.before);
        weights_ = recurrent_ = biases_ = peepholes_ = {};
        if (!(this->*attempt)(swapped)) continue;
        found_.operands[kWeights] = join_gates(b_, weights_);
        found_.operands[kRecurrentWeights] = join_gates(b_, recurrent_);
        found_.operands[kBias] = join_gates(b_, biases_);
        if (!peepholes_.empty()) found_.operands[kPeepholes] = join_gates(b_, peepholes_);
        return found_;
      }
    }
    return {};
  }

 private:
  int64_t width(ValueId id) const {
    return is_float_matrix(body_.graph.type(id)) ? body_.graph.type(id).dims[1].value() : -1;
  }

  /// The other operand of a commuting op that has this one, or kNone.
  ValueId beside(const Node* node, ValueId one) const {
    for (int i = 0; node != nullptr && i < 2; ++i) {
      if (body_.origin(node->inputs[i]) == one) return body_.origin(node->inputs[1 - i]);
    }
    return kNone;
  }

  /// A constant of the body, or one that a Cast widens, in the builder. Else kNone.
  ValueId constant(ValueId id) {
    if (const Tensor& tensor = body_.graph.values[id].constant) return b_.constant(tensor);
    const Node* widening = body_.producer<Cast>(id);
    if (widening == nullptr || !body_.graph.values[widening->inputs[0]].constant) return kNone;
    return cast(b_, constant(widening->inputs[0]), body_.graph.type(id));
  }

  /// The part for some columns of a constant that is the same in all rows of a matrix of `whole` columns. Else kNone.
  ValueId vector_for(ValueId id, int64_t whole, int64_t first) {
    const ValueId all = constant(id);
    if (all == kNone) return kNone;
    const Type& type = b_.type(all);
    if (type.count() != 1 && (type.count() != whole || type.dims.back() != whole)) return kNone;
    const ValueId flat = reshape(b_, cast(b_, all, kFloat32), {type.count()});
    return type.count() == 1 ? b_.add(Broadcast{}, {flat, b_.ints({units_})})
                             : slice_axis(b_, flat, 0, first, first + units_);
  }

  /// The same columns, in front of any slices.
  Columns unsliced(Columns at) const {
    while (const Node* slice = body_.producer<Slice>(at.value)) {
      const ValueId whole = slice->inputs[0];
      const Dims begin = body_.graph.values[slice->inputs[1]].entries();
      if (width(whole) < 0 || slice->op.as<Slice>()->steps != Shape{1, 1} || !all_known(begin) ||
          body_.graph.type(whole).dims[0] != body_.graph.type(slice->output()).dims[0])
        break;
      at = {whole, at.first + Slice::clip(width(whole), begin[1].value(), Slice::kFar, 1).first};
    }
    return {body_.origin(at.value), at.first};
  }

  /// Moves `at` to the argument of the function that gives it. That is the identity if nothing else.
  GateFunction peel_function(Columns& at) const {
    at = unsliced(at);
    if (const Node* node = body_.producer<Unary>(at.value)) {
      const Unary::Kind kind = node->op.as<Unary>()->kind;
      if (kind != Unary::Sigmoid && kind != Unary::Tanh) return {GateFunction::Ramp};
      at = unsliced({node->inputs[0], at.first});
      return {kind == Unary::Sigmoid ? GateFunction::Sigmoid : GateFunction::Tanh};
    }
    GateFunction ramp{GateFunction::Ramp};
    while (std::ranges::count(states_, at.value, &CarriedState::after) == 0) {
      const Node* node = body_.producer<Clamp>(at.value);
      if (node == nullptr) node = body_.producer<Binary>(at.value);
      if (node == nullptr || width(node->inputs[0]) != width(at.value) || !take_into(ramp, *node)) break;
      at = unsliced({node->inputs[0], at.first});
    }
    return ramp;
  }

  bool take_into(GateFunction& ramp, const Node& node) const {
    const auto bound_by = [&](Clamp inner) {
      const auto outer = [&](float x) {
        return std::clamp(ramp.alpha * x + ramp.beta, ramp.bounds.low, ramp.bounds.high);
      };
      ramp.bounds = {outer(inner.low), outer(inner.high)};
      return true;
    };
    if (const auto* clamp = node.op.as<Clamp>()) return clamp->low <= clamp->high && bound_by(*clamp);
    const auto number = static_cast<float>(body_.number(node.inputs[1]).value_or(Clamp::kNoBound));
    const Binary::Kind kind = node.op.as<Binary>()->kind;
    if (!std::isfinite(number)) return false;
    if (kind == Max || kind == Min) return bound_by(kind == Max ? Clamp{.low = number} : Clamp{.high = number});
    const float slope = kind == Mul ? ramp.alpha * number : kind == Div ? ramp.alpha / number : 0;
    if (kind == Add) ramp.beta += ramp.alpha * number;
    if (std::isnormal(slope) && slope > 0) ramp.alpha = slope;
    return kind == Add || (std::isnormal(slope) && slope > 0);
  }

  bool add_bias(LinearSum& sum, ValueId bias) {
    if (bias != kNone) sum.bias = sum.bias == kNone ? bias : b_.binary(Add, sum.bias, bias);
    return bias != kNone;
  }

  /// A dense layer on a concatenation is one on each part.
  bool add_product(LinearSum& sum, ValueId input, ValueId weights) {
    const Node* joined = body_.producer<Concat>(input);
    if (joined == nullptr) return width(input) > 0 && sum.weights.emplace(body_.origin(input), weights).second;
    if (joined->op.as<Concat>()->axis != 1 || width(input) < 0) return false;
    if (b_.type(weights).quantization.per_channel()) weights = cast(b_, weights, kFloat32);
    int64_t first = 0;
    return std::ranges::all_of(joined->inputs, [&](ValueId part) {
      first += width(part);
      return width(part) > 0 &&
             sum.weights.emplace(body_.origin(part), slice_axis(b_, weights, 1, first - width(part), first)).second;
    });
  }

  bool add_dense(LinearSum& sum, const Node& node, int64_t first) {
    const Conv& dense = *node.op.as<Conv>();
    const int64_t whole = width(node.output());
    ValueId weights = constant(node.inputs[Conv::kWeights]);
    if (weights == kNone || dense.groups != 1 || whole % units_ != 0 || first % units_ != 0) return false;
    if (dense.order == Conv::OutputsLast) weights = transpose(b_, weights, {1, 0});
    weights = split_gates(b_, weights, whole / units_)[first / units_];
    if (node.input(Conv::kScale) != kNone) {
      const ValueId scale = vector_for(node.inputs[Conv::kScale], whole, first);
      if (scale == kNone) return false;
      weights = b_.binary(Mul, cast(b_, weights, kFloat32), unsqueeze(b_, scale, 1));
    }
    return add_product(sum, node.inputs[Conv::kInput], weights) &&
           (node.input(Conv::kBias) == kNone || add_bias(sum, vector_for(node.inputs[Conv::kBias], whole, first)));
  }

  bool add_terms(LinearSum& sum, Columns at, int depth = 0) {
    constexpr int kDeepest = 5;
    at = unsliced(at);
    if (width(at.value) < at.first + units_ || depth > kDeepest) return false;
    if (const Node* dense = body_.producer<Conv>(at.value)) return add_dense(sum, *dense, at.first);
    if (const Node* product = body_.binary(Mul, at.value); product != nullptr && width(at.value) == units_) {
      sum.products.push_back(product);
      return true;
    }
    const Node* both = body_.binary(Add, at.value);
    return both != nullptr && std::ranges::all_of(both->inputs, [&](ValueId id) {
             return add_bias(sum, vector_for(id, width(at.value), at.first)) ||
                    (width(id) == width(at.value) && add_terms(sum, {id, at.first}, depth + 1));
           });
  }

  /// Reads `id` as a function of a sum.
  bool read_gate(ValueId id, GateFunction& function, LinearSum& sum) {
    if (id == kNone || width(id) != units_) return false;
    Columns at{id};
    function = peel_function(at);
    return add_terms(sum, at);
  }

  /// Makes a sum the next gate of the cell. It must be of the cell's input and of `state`, and of nothing else.
  bool append_gate(LinearSum sum, ValueId state) {
    const auto recurrent = sum.weights.extract(state);
    if (!recurrent || sum.weights.size() != 1 || !sum.products.empty()) return false;
    const auto [input, weights] = *sum.weights.begin();
    weights_.push_back(weights);
    recurrent_.push_back(recurrent.mapped());
    biases_.push_back(sum.bias != kNone ? sum.bias : b_.constant(Tensor::of(std::vector<float>(units_))));
    const ValueId earlier = std::exchange(found_.input, input);
    return earlier == kNone || earlier == input;
  }

  bool append_gate(ValueId id, GateFunction& function, ValueId seen_cell = kNone) {
    LinearSum sum;
    if (!read_gate(id, function, sum)) return false;
    if (seen_cell != kNone && sum.products.size() == 1) {
      const ValueId weights = beside(sum.products[0], seen_cell);
      peepholes_.push_back(weights == kNone ? kNone : vector_for(weights, units_, 0));
      if (peepholes_.back() != kNone) sum.products.clear();
    }
    return append_gate(sum, hidden_.before);
  }

  bool read_plain(bool /*swapped*/) { return append_gate(hidden_.after, found_.op.candidate); }

  /// z * hidden + (1 - z) * n.
  bool read_gru(bool swapped) {
    const Node* blend = body_.binary(Add, hidden_.after);
    if (blend == nullptr) return false;
    const ValueId kept = beside(body_.binary(Mul, blend->inputs[swapped]), hidden_.before);
    const Node* added = body_.binary(Mul, blend->inputs[!swapped]);
    ValueId candidate = kNone;
    for (int i = 0; added != nullptr && i < 2; ++i) {
      const Node* rest = body_.binary(Sub, added->inputs[i]);
      if (rest != nullptr && body_.number(rest->inputs[0]) == 1 && body_.origin(rest->inputs[1]) == kept)
        candidate = added->inputs[1 - i];
    }
    Recurrent& op = found_.op;
    LinearSum sum;
    if (!read_gate(candidate, op.candidate, sum) || !append_gate(kept, op.gate)) return false;
    op.cell = sum.products.empty() ? Recurrent::Gru : Recurrent::GruResetAfter;
    ValueId reset = kNone, state = hidden_.before;
    for (const auto& [source, weights] : sum.weights) {
      if (op.cell == Recurrent::Gru && source != found_.input)
        reset = beside(body_.binary(Mul, state = source), hidden_.before);
    }
    for (int i = 0; i < 2 && sum.products.size() == 1; ++i) {
      LinearSum inner;
      const ValueIds factors = sum.products[0]->inputs;
      if (width(factors[i]) != units_ || !add_terms(inner, {factors[i]}) || !inner.products.empty() ||
          inner.weights.size() != 1 || !sum.weights.insert(*inner.weights.begin()).second)
        continue;
      reset = factors[1 - i];
      found_.operands[kResetBias] = inner.bias;
      sum.products.clear();
    }
    GateFunction second = op.gate;
    return append_gate(reset, second) && second == op.gate && append_gate(sum, state) &&
           (op.cell == Recurrent::Gru || sum.weights.size() == 2);
  }

  /// The value in front of an LSTM's projection, if it has one.
  ValueId read_projection() {
    const Node* dense = body_.producer<Conv>(hidden_.after);
    LinearSum sum;
    if (dense == nullptr || !add_dense(sum, *dense, 0) || sum.weights.size() != 1) return hidden_.after;
    found_.operands[kProjection] = sum.weights.begin()->second;
    found_.operands[kProjectionBias] = sum.bias;
    return sum.weights.begin()->first;
  }

  /// o * output(cell), where the cell is f * old cell + i * candidate.
  bool read_lstm(bool swapped) {
    Recurrent& op = found_.op;
    op.cell = Recurrent::Lstm;
    const Node* product = body_.binary(Mul, read_projection());
    if (product == nullptr) return false;
    units_ = width(product->output());
    Columns at{product->inputs[swapped]};
    op.output = peel_function(at);
    const auto cell = std::ranges::find(states_, at.value, &CarriedState::after);
    if (cell == states_.end() || width(cell->after) != units_ || width(product->inputs[swapped]) != units_)
      return false;
    found_.cell = static_cast<int>(cell - states_.begin());
    ValueId unclipped = cell->after;
    if (const Node* clip = body_.producer<Clamp>(unclipped)) {
      op.cell_clip = clip->op.as<Clamp>()->high;
      if (op.cell_clip <= 0 || clip->op.as<Clamp>()->low != -op.cell_clip) return false;
      unclipped = clip->inputs[0];
    }
    const Node* blend = body_.binary(Add, unclipped);
    if (blend == nullptr) return false;
    const bool keeps_first = beside(body_.binary(Mul, blend->inputs[0]), cell->before) != kNone;
    const ValueId forget = beside(body_.binary(Mul, blend->inputs[!keeps_first]), cell->before);
    const Node* added = body_.binary(Mul, blend->inputs[keeps_first]);
    if (forget == kNone || added == nullptr) return false;
    Columns of_forget{forget}, of_first{added->inputs[0]};
    const bool gate_is_first = peel_function(of_first) == peel_function(of_forget);
    std::array<GateFunction, 2> others{};
    return append_gate(added->inputs[!gate_is_first], op.gate, cell->before) &&
           append_gate(forget, others[0], cell->before) && append_gate(added->inputs[gate_is_first], op.candidate) &&
           append_gate(product->inputs[!swapped], others[1], cell->after) && others[0] == op.gate &&
           others[1] == op.gate && peepholes_.size() % 3 == 0;
  }

  Builder& b_;
  const BodyView& body_;
  const std::vector<CarriedState>& states_;
  const CarriedState hidden_;
  int64_t units_;
  FoundCell found_{};
  ValueIds weights_, recurrent_, biases_, peepholes_;  ///< Of the gates so far.
};

}  // namespace

BodyView::BodyView(const Graph& body) : graph(body), producers_(body.values.size()), origins_(body.values.size()) {
  std::iota(origins_.begin(), origins_.end(), 0);
  for (const Node& node : body.nodes) {
    for (const ValueId id : node.outputs) producers_[id] = &node;
    const Type& result = body.type(node.output());
    if (!is_float_matrix(result)) continue;
    const Type& from = body.type(node.inputs[0]);
    // Some models multiply by a dropout mask of ones.
    const Node* mask = binary(Mul, node.output()) != nullptr ? producer<Broadcast>(node.inputs[1]) : nullptr;
    const bool copies = mask != nullptr
                            ? number(mask->inputs[0]) == 1 && from == result
                            : node.op.is<Reshape>() && is_float_matrix(from) && from.dims[1] == result.dims[1];
    if (copies) origins_[node.output()] = origin(node.inputs[0]);
  }
}

ValueId BodyView::origin(ValueId id) const { return origins_[id]; }

const Node* BodyView::binary(Binary::Kind kind, ValueId id) const {
  const Node* node = producer<Binary>(id);
  return node != nullptr && node->op.as<Binary>()->kind == kind ? node : nullptr;
}

std::optional<FoundCell> find_cell(Builder& b, const BodyView& body, const std::vector<CarriedState>& states,
                                   size_t hidden) {
  return CellReader(b, body, states, hidden).read();
}

}  // namespace nnferry
