// A counted loop that does nothing but run recurrent cells over a sequence becomes those layers.
#include <algorithm>
#include <set>

#include "ops/control.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"
#include "passes/cells.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

const Encoding kFloat32{DataType::Float32}, kInt32{DataType::Int32};

ValueId behind_reshapes(const Builder& b, ValueId id) {
  while (const Node* view = b.producer<Reshape>(id)) id = view->inputs[0];
  return id;
}

/// Whether `result` is plainly `list` with `item` in place of one entry: a concatenation of that and of two slices.
bool replaces_entry(const Builder& b, ValueId result, ValueId list, ValueId item, int64_t index) {
  if (behind_reshapes(b, result) == item) return b.type(result) == b.type(list);
  const Node* joined = b.producer<Concat>(behind_reshapes(b, result));
  if (joined == nullptr || joined->op.as<Concat>()->axis != 0 || joined->inputs.size() != 3 ||
      b.type(joined->output()) != b.type(list) || behind_reshapes(b, joined->inputs[1]) != item)
    return false;
  const int64_t count = b.type(list).dims[0].value();
  const auto holds = [&](ValueId part, int64_t first, int64_t end) {
    const Node* slice = b.producer<Slice>(behind_reshapes(b, part));
    Type wanted = b.type(list);
    wanted.dims[0] = end - first;
    return slice != nullptr && slice->inputs[0] == list && slice->op.as<Slice>()->steps == Shape{1, 1, 1} &&
           b[slice->inputs[1]].entries()[0] == first && b.type(slice->output()) == wanted;
  };
  return holds(joined->inputs[0], 0, index) && holds(joined->inputs[2], index + 1, count);
}

/// Whether it only moves elements, at positions that it at most shifts by 1 or compares with the -1 that means "to the
/// end". What holds of the first few steps then holds of all.
bool treats_all_steps_alike(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    const auto* binary = node.op.as<Binary>();
    if (binary == nullptr) return node.op.is<Reshape, Slice, Concat, ShapeOf, Select>();
    const auto is_small = [&](ValueId id) {
      const Tensor& values = graph.values[id].constant;
      return values.size() == 0 || std::abs(to_vector<double>(values)[0]) <= 1;  // the first entry is for the steps
    };
    return (binary->kind == Add || binary->kind == Equal) && std::ranges::all_of(node.inputs, is_small);
  });
}

class LoopReader {
 public:
  LoopReader(Rewriter& r, const Node& node)
      : r_(r), node_(node), loop_(*node.op.as<Loop>()), body_(loop_.body()), results_(node.outputs.size(), kNone) {}

  /// Empty unless the layers give every result.
  ValueIds read() {
    if (!sort_carried() || states_.empty() || !read_steps()) return {};
    for (size_t found = 1; found > 0;) {  // a stacked cell is found once the one that feeds it is
      found = 0;
      for (size_t i = 0; i < states_.size(); ++i) found += results_[positions_[i]] == kNone && read_layer(i) ? 1 : 0;
    }
    for (size_t i = 0; i < results_.size() && !sequences_.empty(); ++i) {
      if (results_[i] != kNone) continue;
      if (i >= loop_.carried) results_[i] = stack_of(after(i));
      if (i < loop_.carried) results_[i] = counters_.contains(before(i)) ? steps_ : filled_list(i);
    }
    return std::ranges::count(results_, kNone) == 0 ? results_ : ValueIds();
  }

 private:
  ValueId before(size_t i) const { return body_.graph.inputs[i].value; }
  ValueId after(size_t i) const { return body_.origin(body_.graph.outputs[1 + i].value); }
  ValueId first(size_t i) const { return node_.inputs[1 + i]; }
  const Type& type(ValueId id) const { return body_.graph.type(id); }

  /// A value of the body that is the same in each step, in the builder. Else kNone.
  ValueId outside(ValueId id) {
    for (size_t i = loop_.carried; i < body_.graph.inputs.size(); ++i) {
      if (before(i) == id) return first(i);
    }
    return body_.graph.values[id].constant ? r_.constant(body_.graph.values[id].constant) : kNone;
  }

  /// The value that this one is one more than, or kNone.
  ValueId predecessor(ValueId id) const {
    const Node* sum = body_.binary(Add, id);
    return sum != nullptr && body_.number(sum->inputs[1]) == 1 ? sum->inputs[0] : kNone;
  }

  /// Finds the counters, which are 0, 1, 2 and so on, and the states.
  bool sort_carried() {
    for (size_t i = 0; i < loop_.carried; ++i) {
      if (type(before(i)) == Type(kInt32, {}) && r_[first(i)].uniform_value() == 0 &&
          predecessor(after(i)) == before(i))
        counters_.insert(before(i));
    }
    size_t masked = 0;
    for (size_t i = 0; i < loop_.carried; ++i) {
      const Type& state = type(before(i));
      if (state.encoding() != kFloat32 || state.rank() != 2 || !state.dims[1].known() || state.dims[1] == 0) continue;
      const Node* mask = mask_of(after(i));
      masked += mask != nullptr && body_.origin(mask->inputs[1]) == before(i) ? 1 : 0;
      states_.push_back({before(i), mask != nullptr ? body_.origin(mask->inputs[2]) : after(i)});
      positions_.push_back(i);
    }
    return masked == (lengths_ != kNone ? states_.size() : 0);
  }

  /// The node behind a value that is Select(step >= lengths, ...), with the same lengths throughout. Else null.
  const Node* mask_of(ValueId id) {
    const Node* select = body_.producer<Select>(id);
    if (select == nullptr || type(select->inputs[0]).rank() != 2 || type(select->inputs[0]).dims[1] != 1)
      return nullptr;
    const Node* rows = body_.producer<Reshape>(select->inputs[0]);
    const Node* ended = rows != nullptr ? body_.binary(GreaterEqual, rows->inputs[0]) : nullptr;
    if (ended == nullptr || !counters_.contains(ended->inputs[0]) || type(ended->inputs[1]).rank() != 1) return nullptr;
    if (lengths_ == kNone) lengths_ = ended->inputs[1];
    return lengths_ == ended->inputs[1] ? select : nullptr;
  }

  /// The least of the limits below which the condition keeps the counters, or kNone if it does anything else.
  ValueId limit_of(ValueId condition, int depth = 0) {
    if (const Node* both = body_.binary(And, condition); both != nullptr && depth < 2) {
      const ValueId one = limit_of(both->inputs[0], depth + 1), other = limit_of(both->inputs[1], depth + 1);
      if (one == kNone || other == kNone) return kNone;
      return r_[one].entries() == r_[other].entries() ? one : r_.binary(Min, one, other);
    }
    const Node* less = body_.binary(Less, condition);
    return less != nullptr && counters_.contains(predecessor(less->inputs[0])) ? outside(less->inputs[1]) : kNone;
  }

  /// Whether a condition outside the loop is that a size is above 0.
  bool is_not_empty(ValueId condition, ValueId size) const {
    const Node* test = r_.producer<Binary>(condition);
    const auto is_leaf = [&](ValueId id) {
      const Node* less = r_.producer<Binary>(id);
      return less != nullptr && less->op.as<Binary>()->kind == Less && r_[less->inputs[0]].uniform_value() == 0 &&
             r_[less->inputs[1]].entries() == r_[size].entries();
    };
    const bool is_pair = test != nullptr && test->op.as<Binary>()->kind == And;
    return r_[size].tracked && (is_pair ? std::ranges::all_of(test->inputs, is_leaf) : is_leaf(condition));
  }

  bool read_steps() {
    const ValueId limit = limit_of(body_.graph.outputs[0].value);
    if (limit == kNone || (lengths_ != kNone && outside(lengths_) == kNone)) return false;
    const ValueId start = node_.inputs[0];
    steps_ = is_not_empty(start, limit)
                 ? limit
                 : r_.add(Select{}, {start, with_number(r_, Max, limit, 1), r_.scalar_like(limit, 0)});
    return true;
  }

  /// The values that one of the body takes in all steps, if it is an entry of a sequence or a layer's result.
  ValueId sequence_of(ValueId id) {
    if (const auto known = sequences_.find(id); known != sequences_.end()) return known->second;
    const Node* entry = body_.producer<Gather>(id);
    if (entry == nullptr || entry->op.as<Gather>()->axis != 0 || !counters_.contains(entry->inputs[1])) return kNone;
    const ValueId all = outside(entry->inputs[0]);
    if (all == kNone || r_[steps_].entries() == Dims{r_.type(all).dims[0]}) return all;
    return r_.add(Gather{}, {all, r_.add(Range{}, {r_.scalar_like(steps_, 0), steps_, r_.scalar_like(steps_, 1)})});
  }

  bool is_zeros(ValueId id) const {
    const Node* fill = r_.producer<Broadcast>(id);
    return r_[fill != nullptr ? fill->inputs[0] : id].uniform_value() == 0;
  }

  bool read_layer(size_t hidden) {
    std::optional<FoundCell> found = find_cell(r_, body_, states_, hidden);
    const ValueId input = found ? sequence_of(found->input) : kNone;
    if (input == kNone) return false;
    std::vector own{positions_[hidden]};
    if (found->cell >= 0) own.push_back(positions_[found->cell]);
    const Dim batch = r_.type(input).dims[1];
    ValueIds& operands = found->operands;
    operands[Recurrent::kInput] = input;
    if (lengths_ != kNone) operands[Recurrent::kLengths] = outside(lengths_);
    for (size_t k = 0; k < own.size(); ++k) {
      // The loop would broadcast what has a batch of 1, as an open one may have beside a fixed state.
      const Dim rows = r_.type(first(own[k])).dims[0];
      if (rows != batch && (rows == 1 || batch == 1 || (rows.known() && !batch.known()))) return false;
      if (!is_zeros(first(own[k]))) operands[Recurrent::kHidden + k] = first(own[k]);
    }
    if (lengths_ != kNone && type(lengths_).dims[0] == 1 && batch != 1) return false;
    const ValueIds given = r_.add_all(found->op, operands);
    sequences_[states_[hidden].after] = given[0];
    for (size_t k = 0; k < own.size(); ++k) {
      results_[own[k]] = given[1 + k];
      if (lengths_ == kNone || operands[Recurrent::kHidden + k] == kNone) continue;
      const ValueId has_steps = unsqueeze(r_, with_number(r_, Greater, operands[Recurrent::kLengths], 0), 1);
      results_[own[k]] = r_.add(Select{}, {has_steps, given[1 + k], first(own[k])});
    }
    return true;
  }

  ValueId stack_of(ValueId id) {
    if (lengths_ != kNone) {
      const Node* mask = mask_of(id);
      if (mask == nullptr) return kNone;
      const Node* fill = body_.producer<Broadcast>(mask->inputs[1]);
      const ValueId after_end = outside(fill != nullptr ? fill->inputs[0] : mask->inputs[1]);
      if (after_end == kNone || !is_zeros(after_end)) return kNone;
      id = body_.origin(mask->inputs[2]);
    }
    const auto known = sequences_.find(id);
    return known != sequences_.end() ? known->second : kNone;
  }

  /// The last value of a carried tensor into which each step writes a layer's result: to its own entry, or the only
  /// one.
  ValueId filled_list(size_t i) {
    const Type list = r_.type(first(i));
    const Dim steps = r_[steps_].entries()[0];
    const bool keeps_last = list.rank() == 3 && list.dims[0] == 1 && steps.known() && steps.value() > 1;
    if (lengths_ != kNone || list.encoding() != kFloat32 || list.rank() != 3 || (list.dims[0] != steps && !keeps_last))
      return kNone;
    for (const auto& [item, sequence] : sequences_) {
      if (writes_in_order(i, item, keeps_last))
        return keeps_last ? slice_axis(r_, sequence, 0, -1, Slice::kFar) : sequence;
    }
    return kNone;
  }

  /// Converters spell the positions of such a write in many ways. Built for one step of known sizes, they all fold.
  bool writes_in_order(size_t list, ValueId item, bool to_one_entry) const {
    constexpr int64_t kStepsTried = 4, kBatch = 3, kEntries = 1 << 20;  // the last two stand in for open sizes
    Graph writing = body_.graph;
    writing.inputs.push_back({"item", item});
    writing.outputs = {{"list", after(list)}};
    writing.prune();
    if (!treats_all_steps_alike(writing)) return false;
    const Dim stated = r_.type(first(list)).dims[1].known() ? r_.type(first(list)).dims[1] : type(item).dims[0];
    const Dim batch = stated.known() ? stated : Dim(kBatch), units = type(item).dims[1];
    const Dim count = r_.type(first(list)).dims[0];
    const int64_t entries = count.known() ? count.value() : kEntries;
    for (int32_t step = 0; step < (to_one_entry ? kStepsTried : std::clamp<int64_t>(entries, 1, kStepsTried)); ++step) {
      Builder b;
      ValueIds inputs;
      for (const Port& port : body_.graph.inputs)
        inputs.push_back(counters_.contains(port.value) ? b.constant(Tensor::scalar(step))
                                                        : b.parameter(type(port.value)));
      inputs[list] = b.parameter({kFloat32, {entries, batch, units}});
      inputs.push_back(b.parameter({kFloat32, {batch, units}}));
      if (!replaces_entry(b, inline_graph(b, writing, inputs)[0], inputs[list], inputs.back(), to_one_entry ? 0 : step))
        return false;
    }
    return true;
  }

  Rewriter& r_;
  const Node& node_;
  const Loop& loop_;
  const BodyView body_;
  ValueIds results_;
  ValueId steps_ = kNone;
  // In values of the body.
  std::set<ValueId> counters_;
  std::vector<CarriedState> states_;
  std::vector<size_t> positions_;  ///< Of the states, among what is carried.
  ValueId lengths_ = kNone;
  std::map<ValueId, ValueId> sequences_;  ///< By a layer's new hidden state: those of all steps, in the builder.
};

ValueIds loop_as_layers(Rewriter& r, const Node& node) {
  if (!node.op.is<Loop>()) return {};
  try {
    return LoopReader(r, node).read();
  } catch (const Error&) {  // the sizes do not fit a layer, and may yet fit the loop
    return {};
  }
}

}  // namespace

Rules loop_rules() { return {loop_as_layers}; }

}  // namespace nnferry
