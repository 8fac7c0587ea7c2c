// Branches and loops, and how lists get through them.
#include <algorithm>

#include "formats/extraction.h"
#include "formats/lists.h"
#include "formats/tensorflow/control.h"
#include "formats/variables.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using Side = std::function<ValueIds()>;

/// TensorFlow takes any other tensor for true if it has elements.
ValueId truth_of(Import& n, const ValueIds& condition) {
  require(condition.size() == 1, "its condition has {} results", condition.size());
  if (n.b.type(condition[0]).rank() > 0) refuse("its condition is no scalar");
  return condition[0];
}

/// The shape of the elements of a list that a trial of a body gave, from what the node's operands tell. Else kNone.
ValueId shape_from_operands(Import& n, const Type& elements) {
  ValueIds sizes{n.b.ints({})};
  for (const Dim size : std::span(elements.dims).subspan(1)) {
    ValueId found = size.known() ? n.b.ints({size.value()}) : kNone;
    for (ValueId id : n.inputs()) {
      if (const List* list = as_list(n.b, id); list != nullptr && list->form == List::Full) id = elements_of(n.b, id);
      const Dims& dims = n.b.type(id).dims;
      const auto axis = static_cast<int>(std::ranges::find(dims, size) - dims.begin());
      if (found == kNone && axis < std::ssize(dims)) found = size_of(n.b, id, axis);
    }
    if (found == kNone) return kNone;
    sizes.push_back(found);
  }
  return concat(n.b, sizes, 0);
}

/// Builds a body only to learn the shapes of what it writes to the lists among its results.
void learn_shapes(Import& n, const Side& build, std::map<size_t, ValueId>& shapes) {
  std::map<size_t, Type> written;
  n.variables.rehearse([&] {
    const ValueIds results = build();
    for (size_t i = 0; i < results.size(); ++i) {
      if (as_list(n.b, results[i]) != nullptr && !lacks_shape(n.b, results[i]))
        written[i] = n.b.type(elements_of(n.b, results[i]));
    }
  });
  for (const auto& [i, type] : written) shapes[i] = shape_from_operands(n, type);
}

ValueIds either(Import& n, ValueId condition, const Side& if_true, const Side& if_false) {
  if (n.b.is_constant(condition)) return n.variables.branch(condition, if_true, if_false);
  std::map<size_t, ValueId> shapes;
  if (std::ranges::any_of(n.inputs(), [&](ValueId id) { return lacks_shape(n.b, id); })) {
    for (const Side* side : {&if_true, &if_false}) learn_shapes(n, *side, shapes);
  }
  std::set<size_t> lists;
  const auto unpacked = [&](const Side& side) {
    ValueIds results = side();
    for (size_t i = 0; i < results.size(); ++i) {
      if (as_list(n.b, results[i]) == nullptr) continue;
      lists.insert(i);
      results[i] = elements_of(n.b, results[i], shapes.contains(i) ? shapes[i] : kNone);
    }
    return results;
  };
  ValueIds results = n.variables.branch(
      condition, [&] { return unpacked(if_true); }, [&] { return unpacked(if_false); });
  for (const size_t i : lists) results.at(i) = full_list(n.b, results.at(i));
  return results;
}

Side side_of(Import& n, const std::string& attribute) {
  return [&n, &body = *n.get<Subgraph>(attribute)] { return n.call(body, {n.inputs().begin() + 1, n.inputs().end()}); };
}

/// Halves the range, so that branches nest as little as can be.
ValueIds one_of(Import& n, ValueId index, std::span<const Side> sides, size_t first) {
  if (sides.size() == 1) return sides[0]();
  const size_t half = sides.size() / 2;
  return either(
      n, with_number(n.b, Binary::Less, index, static_cast<double>(first + half)),
      [&] { return one_of(n, index, sides.first(half), first); },
      [&] { return one_of(n, index, sides.subspan(half), first + half); });
}

/// Whether all that a body does with an input is to write one item to it and give it back.
bool only_writes(const Graph& body, size_t index) {
  const std::vector<int> uses = body.use_counts();
  ValueId id = body.inputs[index].value;
  int writes = 0;
  for (const Node& node : body.nodes) {
    const auto place = std::ranges::find(node.inputs, id) - node.inputs.begin();
    if (place == std::ssize(node.inputs)) continue;
    const std::string op = node.op.name();
    const bool is_write = op == "TensorArrayWriteV3"
                              ? place == 3
                              : (op == "TensorListSetItem" || op == "TensorListPushBack") && place == 0;
    if (uses[id] != 1 || (!is_write && !op.starts_with("Identity"))) return false;
    writes += is_write ? 1 : 0;
    id = node.outputs.at(is_write ? 0 : place);
  }
  return writes == 1 && uses[id] == 1 && id == body.outputs[index].value;
}

/// Import::repeat, with lists. One that is only written takes no part in the loop, which stacks the items instead.
class LoopReader {
 public:
  explicit LoopReader(Import& n)
      : n_(n), b_(n.b), condition_(*n.get<Subgraph>("cond")), body_(*n.get<Subgraph>("body")), first_(n.inputs()) {
    require(body_.inputs.size() == first_.size() && body_.outputs.size() == first_.size() &&
                condition_.inputs.size() == first_.size(),
            "its body or its condition does not fit its {} inputs", first_.size());
    const std::vector<int> tested = condition_.use_counts();
    const std::vector<bool> is_handed_on = handed_on(body_);
    for (size_t i = 0; i < first_.size(); ++i) {
      if (is_handed_on[i]) continue;
      const bool is_recorded = is_list(i) && tested[condition_.inputs[i].value] == 0 && only_writes(body_, i);
      (is_recorded ? recorded_ : carried_).push_back(i);
    }
  }

  ValueIds read() {
    const ValueId start = truth_of(n_, n_.call(condition_, first_));
    const ValueIds first = first_carried();
    first_inner_ = static_cast<ValueId>(b_.graph().values.size());
    const ValueIds last = n_.variables.loop(start, first, [&](const ValueIds& carried) { return iterate(carried); });
    ValueIds results = completed(last);
    auto stack = last.begin() + std::ssize(carried_);
    for (const Write& write : writes_) {
      const ValueId list = first_[write.list], items = with_known_count(*stack++);
      switch (write.place) {
        case Write::AtEnd: results[write.list] = append_items(b_, list, items); break;
        case Write::AtCounter: results[write.list] = write_first_items(b_, list, items, write.grows); break;
        case Write::AtConstant: results[write.list] = overwrite_item(b_, list, write.index, items); break;
        case Write::Anywhere:
          results[write.list] = write_items(b_, list, with_known_count(*stack++), items, write.grows);
      }
    }
    return results;
  }

 private:
  struct Write {
    enum Place { AtEnd, AtCounter, AtConstant, Anywhere };
    size_t list;
    Place place;
    ValueId index;
    bool grows;
  };

  bool is_list(size_t i) const { return as_list(b_, first_[i]) != nullptr; }

  ValueIds first_carried() {
    std::map<size_t, ValueId> shapes;
    if (std::ranges::any_of(carried_, [&](size_t i) { return lacks_shape(b_, first_[i]); })) {
      ValueIds some = first_;
      for (const size_t i : carried_) some[i] = is_list(i) ? first_[i] : b_.parameter(b_.type(first_[i]));
      learn_shapes(
          n_, [&] { return n_.call(body_, some); }, shapes);
    }
    ValueIds values;
    for (const size_t i : carried_) {
      values.push_back(is_list(i) ? elements_of(b_, first_[i], shapes.contains(i) ? shapes[i] : kNone) : first_[i]);
    }
    return values;
  }

  ValueIds completed(const ValueIds& carried) {
    ValueIds all = first_;
    for (size_t k = 0; k < carried_.size(); ++k)
      all[carried_[k]] = is_list(carried_[k]) ? full_list(b_, carried[k]) : carried[k];
    return all;
  }

  Iteration iterate(const ValueIds& carried) {
    ValueIds before = completed(carried);
    for (const size_t i : recorded_)
      before[i] = b_.add(List{List::Recording, as_list(b_, first_[i])->dtype}, {first_[i]});
    const ValueIds after = n_.call(body_, before);
    Iteration next{truth_of(n_, n_.call(condition_, after)), {}};
    ValueIds counters, counted;
    for (const size_t i : carried_) {
      next.carried.push_back(is_list(i) ? elements_of(b_, after[i]) : after[i]);
      if (!counts(first_[i], before[i], after[i])) continue;
      counters.push_back(before[i]);
      counted.push_back(after[i]);
    }
    iterations_ = iterations_until(next.go_on, counted);
    writes_.clear();
    for (const size_t i : recorded_) {
      const Node& written = *b_.producer<List>(after[i]);
      Write& write = writes_.emplace_back(Write{i, Write::Anywhere, written.input(1), written.op.as<List>()->grows});
      if (write.index == kNone) write.place = Write::AtEnd;
      if (std::ranges::count(counters, write.index) > 0) write.place = Write::AtCounter;
      if (b_.is_constant(write.index) && !write.grows) write.place = Write::AtConstant;
      next.stacked.push_back(written.inputs[0]);
      if (write.place == Write::Anywhere) next.stacked.push_back(write.index);
    }
    return next;
  }

  const Node* binary(Binary::Kind kind, ValueId id) const {
    const Node* node = b_.producer<Binary>(id);
    return node != nullptr && node->op.as<Binary>()->kind == kind ? node : nullptr;
  }

  /// Whether a carried value is 0, 1, 2 and so on.
  bool counts(ValueId first, ValueId before, ValueId after) const {
    const Node* sum = binary(Binary::Add, after);
    return sum != nullptr && sum->inputs[0] == before && b_[sum->inputs[1]].uniform_value() == 1 &&
           b_[first].uniform_value() == 0 && b_.type(after).dtype == DataType::Int32 && b_.type(after).rank() == 0;
  }

  /// The number of iterations, if the condition only compares counters with it. Else kNone.
  ValueId iterations_until(ValueId go_on, const ValueIds& counted, int depth = 0) {
    if (const Node* both = binary(Binary::And, go_on); both != nullptr && depth < 2) {
      const ValueId one = iterations_until(both->inputs[0], counted, depth + 1);
      const ValueId other = iterations_until(both->inputs[1], counted, depth + 1);
      if (one == kNone || other == kNone) return kNone;
      if (b_.is_constant(one) && b_.is_constant(other)) return b_.binary(Binary::Min, one, other);
      return is_same_number(b_, one, other) ? one : kNone;
    }
    const Node* less = binary(Binary::Less, go_on);
    if (less == nullptr || std::ranges::count(counted, less->inputs[0]) == 0) return kNone;
    const ValueId limit = less->inputs[1];
    if (b_.is_constant(limit)) return with_number(b_, Binary::Max, limit, 0);
    return limit < first_inner_ && b_[limit].tracked ? limit : kNone;  // a size, and so not negative
  }

  ValueId with_known_count(ValueId stack) {
    if (iterations_ == kNone) return stack;
    return b_.add(Reshape{}, {stack, concat(b_, {reshape(b_, iterations_, {1}), item_shape(b_, stack)}, 0)});
  }

  Import& n_;
  Builder& b_;
  const Graph &condition_, &body_;
  const ValueIds first_;
  std::vector<size_t> carried_, recorded_;  ///< Positions among the operands. The others are handed on.
  ValueId first_inner_ = kNone;             ///< Values before this one are from outside the loop.
  // What the latest build of the body showed.
  std::vector<Write> writes_;
  ValueId iterations_ = kNone;
};

}  // namespace

ValueIds read_if(Import& n) {
  n.ignore("output_shapes");
  return either(n, truth_of(n, {n[0]}), side_of(n, "then_branch"), side_of(n, "else_branch"));
}

ValueIds read_case(Import& n) {
  n.ignore("output_shapes");
  std::vector<Side> sides;
  while (n.has(message("branches {}", sides.size()))) sides.push_back(side_of(n, message("branches {}", sides.size())));
  require(!sides.empty(), "it has no branches");
  // An index out of range picks the last.
  const ValueId index = reshape(n.b, n[0], {}), last = n.b.scalar_like(index, static_cast<double>(sides.size()));
  return one_of(n, n.b.add(Select{}, {with_number(n.b, Binary::Less, index, 0), last, index}), sides, 0);
}

ValueIds read_while(Import& n) {
  n.ignore("output_shapes");
  n.ignore("parallel_iterations");
  return LoopReader(n).read();
}

}  // namespace nnferry::tensorflow
