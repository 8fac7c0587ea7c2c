#include "formats/import.h"

#include <algorithm>

#include "formats/extraction.h"
#include "formats/lowering.h"
#include "formats/variable_operands.h"
#include "graph/limits.h"
#include "nnferry/cancel.h"
#include "ops/carried.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

constexpr const char* kHeading = "the model needs what nnferry does not support";

/// A body could not be lowered, for reasons that have been noted.
struct Incomplete {};

/// One lowering of a foreign graph. The results of a node that fails stay unmapped, and the nodes behind it are then
/// checked by name alone.
struct Scope {
  const Graph& source;
  std::vector<int> uses = source.use_counts();
  ValueIds mapped = ValueIds(source.values.size(), kNone);
  const Node* first_skipped = nullptr;
};

/// Weights that an operator computes in several steps would otherwise be held once for each step.
class TidyBuilder : public Builder {
 public:
  using Builder::Builder;

  ValueId next_value() const { return static_cast<ValueId>(graph_.values.size()); }
  /// Unlike handles and lists, these refer to no other value.
  bool are_fixed_numbers(const ValueIds& ids) const {
    return !ids.empty() &&
           std::ranges::all_of(ids, [&](ValueId id) { return is_constant(id) && element_size(type(id).dtype) > 0; });
  }
  void drop_constants_from(ValueId first, ValueId kept) {
    for (ValueId id = first; id < next_value(); ++id) {
      if (id != kept) graph_.values[id].constant = {};
    }
  }
};

void note_unknown_operators(const Node& node, const Format& format, Refusals& refusals, std::set<const Graph*>& seen) {
  if (format.reader(node.op.name()) == nullptr) return refusals.add(node.op.name(), node.name);
  for (const auto& [name, attribute] : node.op.as<Foreign>()->attributes) {
    const auto* body = std::get_if<Subgraph>(&attribute);
    if (body == nullptr || !seen.insert(body->get()).second) continue;
    for (const Node& inner : (*body)->nodes) note_unknown_operators(inner, format, refusals, seen);
  }
}

}  // namespace

class Lowering {
 public:
  Lowering(const Graph& source, const Format& format, LoweringOptions options)
      : builder(options.weights),
        variables(builder, options.used_elsewhere),
        options_(std::move(options)),
        format_(format),
        top_{source} {
    for (const Port& port : source.inputs) {
      const Type& type = source.type(port.value);
      if (type.ranked) top_.mapped[port.value] = builder.input(port, type);
    }
  }

  void translate(const Node& node) { translate(top_, node); }

  ValueIds call(const Graph& body, const ValueIds& arguments) {
    require(arguments.size() == body.inputs.size(), "its body takes {} values, not {}", body.inputs.size(),
            arguments.size());
    // Bodies are lowered once per call, and more often in loops, so that a small file could take forever.
    if (depth_ >= limit(Limit::Nesting)) refuse("bodies nest {}", past(Limit::Nesting));
    if ((nodes_in_bodies_ += 1 + std::ssize(body.nodes)) > limit(Limit::Nodes)) {
      refuse("its bodies expand {}", past(Limit::Nodes));
    }
    const std::string name = builder.name();
    Scope scope{body};
    checked_by_name_.insert(&body);
    for (size_t i = 0; i < arguments.size(); ++i) scope.mapped[body.inputs[i].value] = arguments[i];
    ++depth_;
    const std::unique_ptr<int, void (*)(int*)> leave(&depth_, [](int* depth) { --*depth; });
    for (const Node& node : body.nodes) {
      try {
        translate(scope, node);
      } catch (const Error&) {
        rethrow_at(node.place());
      }
    }
    builder.set_name(name);
    ValueIds results;
    for (const Port& port : body.outputs) results.push_back(mapped(scope, port.value));
    if (scope.first_skipped == nullptr && std::ranges::count(results, kNone) == 0) return results;
    require(!refusals_.empty(), "its body reads a tensor that nothing computes");
    throw Incomplete();
  }

  Graph finish() {
    refusals_.raise(kHeading);
    std::vector<Port> outputs = top_.source.outputs;
    for (Port& port : outputs) {
      port.value = mapped(top_, port.value);
      require(port.value != kNone, "the output \"{}\" depends on a tensor that nothing computes or feeds", port.name);
    }
    if (top_.first_skipped != nullptr)
      fail("{} reads a tensor that nothing computes or feeds", top_.first_skipped->place());
    return variables.finish(std::move(outputs), options_.used_here);
  }

  const Type& type(ValueId id) const {
    return top_.mapped[id] == kNone ? top_.source.type(id) : builder.type(top_.mapped[id]);
  }

  TidyBuilder builder;
  Variables variables;

 private:
  void translate(Scope& scope, const Node& node) {
    CancelWatch::poll();
    const Reader* reader = format_.reader(node.op.name());
    const auto has_unknown_rank = [&](ValueId id) {
      return id != kNone && of_unknown_rank_.contains(scope.mapped[id]);
    };
    if (std::ranges::any_of(node.inputs, has_unknown_rank)) {
      if (!carry(scope, node)) refusals_.add(node.op.name() + ": the file states no shape for its input", node.name);
      return;
    }
    if (reader == nullptr && carry(scope, node)) return;
    const std::string& obstacle = node.op.as<Foreign>()->obstacle;
    if (reader != nullptr && !obstacle.empty()) return refusals_.add(node.op.name() + ": " + obstacle, node.name);
    ValueIds inputs;
    bool ready = reader != nullptr;
    for (const ValueId id : node.inputs) {
      inputs.push_back(id == kNone ? kNone : mapped(scope, id));
      ready &= id == kNone || inputs.back() != kNone;
    }
    if (!ready) {
      if (scope.first_skipped == nullptr) scope.first_skipped = &node;
      return note_unknown_operators(node, format_, refusals_, checked_by_name_);
    }
    try {
      builder.set_name(node.name);
      const ValueIds results = read(*reader, scope, node, std::move(inputs));
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        ValueId& result = scope.mapped[node.outputs[i]];
        if (result != kNone) continue;  // the graph is cut here
        if (i < results.size()) result = results[i];
        if (result == kNone && scope.uses[node.outputs[i]] > 0) refuse("its output {} is not computed", i);
      }
    } catch (const Unsupported& error) {
      if (!carry(scope, node)) refusals_.add(node.op.name() + ": " + error.what(), node.name);
    } catch (const Incomplete&) {
      note_unknown_operators(node, format_, refusals_, checked_by_name_);  // in the bodies that were not reached
    }
  }

  ValueIds read(const Reader& reader, const Scope& scope, const Node& node, ValueIds inputs) {
    const ValueId first_new = builder.next_value();
    const std::pair before(builder.node_count(), nodes_in_bodies_);
    Import import(*this, scope.source, node, std::move(inputs));
    ValueIds results = reader(import);
    import.expect_all_consumed();
    const bool was_folded = results.size() == 1 && builder.are_fixed_numbers(results) &&
                            builder.are_fixed_numbers(import.inputs()) && !import.has(kVariableOperands) &&
                            before == std::pair(builder.node_count(), nodes_in_bodies_);
    if (was_folded) builder.drop_constants_from(first_new, results[0]);
    return results;
  }

  /// Bodies, handles and effects tie a node to others in ways that the core graph would not show.
  bool can_carry(const Scope& scope, const Node& node) const {
    const Foreign& op = *node.op.as<Foreign>();
    const auto is_body = [](const auto& entry) { return std::holds_alternative<Subgraph>(entry.second); };
    const auto is_plain_result = [&](ValueId id) {
      const DataType dtype = scope.source.type(id).dtype;
      return dtype != DataType::Unknown && dtype != DataType::Resource &&
             std::ranges::count(scope.source.effects, id) == 0;
    };
    return options_.carry && op.obstacle.empty() && format_.carries(op) &&
           std::ranges::none_of(op.attributes, is_body) && !node.outputs.empty() &&
           std::ranges::all_of(node.outputs, is_plain_result);
  }

  /// Keeps a node as it is, if that can be.
  bool carry(Scope& scope, const Node& node) {
    if (!can_carry(scope, node)) return false;
    ValueIds inputs{builder.ints({})};
    for (const ValueId id : node.inputs) {
      ValueId& input = inputs.emplace_back(id == kNone ? kNone : mapped(scope, id));
      if (id == kNone) continue;
      if (input == kNone) {  // it is not this node that stands in the way
        if (scope.first_skipped == nullptr) scope.first_skipped = &node;
        return true;
      }
      const Type &declared = scope.source.type(id), &actual = builder.type(input);
      if (actual.dtype == DataType::Resource) return false;
      // A codec may leave off a scale that no reader needs.
      if (declared.quantized() && !actual.quantized()) input = builder.add(Reinterpret{declared}, {input});
    }
    Carried carried{*node.op.as<Foreign>(), {}};
    for (const ValueId id : node.outputs) {
      Type& type = carried.types.emplace_back(scope.source.type(id));
      if (options_.is_resized) type.dims = to_dims(Shape(type.rank(), kOpen));
    }
    builder.set_name(node.name);
    const ValueIds results = builder.add_all(std::move(carried), std::move(inputs));
    for (size_t i = 0; i < results.size(); ++i) {
      // Some files spell an unknown rank like a scalar.
      if (builder.type(results[i]).rank() == 0) of_unknown_rank_.insert(results[i]);
      if (ValueId& result = scope.mapped[node.outputs[i]]; result == kNone) result = results[i];
    }
    return true;
  }

  ValueId mapped(Scope& scope, ValueId id) {
    const Value& value = scope.source.values[id];
    if (scope.mapped[id] == kNone && value.constant) {
      builder.set_name(value.name);
      scope.mapped[id] = builder.constant(value.constant);
    }
    return scope.mapped[id];
  }

  LoweringOptions options_;
  const Format& format_;
  std::set<ValueId> of_unknown_rank_;
  Scope top_;
  Refusals refusals_;
  std::set<const Graph*> checked_by_name_;
  int depth_ = 0;
  int64_t nodes_in_bodies_ = 0;
};

Import::Import(Lowering& lowering, const Graph& source, const Node& node, ValueIds inputs)
    : b(lowering.builder),
      variables(lowering.variables),
      lowering_(lowering),
      source_(source),
      node_(node),
      inputs_(std::move(inputs)) {
  if (!has(kVariableOperands)) return;
  const auto& names = get<std::vector<std::string>>(kVariableOperands);
  for (const int64_t i : has(kFilledOperands) ? get<Ints>(kFilledOperands) : Ints())
    variables.assign(names.at(i), (*this)[i]);
  for (size_t i = 0; i < std::min(names.size(), inputs_.size()); ++i) {
    if (names[i].empty()) continue;
    if (!variables.has_value(names[i])) {
      require(b.is_constant(inputs_[i]), "its variable \"{}\" has no first value", names[i]);
      variables.declare(names[i], b[inputs_[i]].constant);
    }
    inputs_[i] = variables.read(names[i]);
  }
}

void assign_operand(Import& in, size_t operand, ValueId next) {
  if (!in.has(kVariableOperands)) return;
  const std::string& name = in.get<std::vector<std::string>>(kVariableOperands).at(operand);
  if (!name.empty()) in.variables.assign(name, next);
}

ValueIds Import::call(const Graph& body, const ValueIds& arguments) { return lowering_.call(body, arguments); }

/// What the body hands on is not carried, so that weights and handles are constants inside it.
ValueIds Import::repeat(const Graph& condition, const Graph& body, const ValueIds& first) {
  require(body.outputs.size() >= first.size() && body.inputs.size() == first.size() && condition.outputs.size() == 1,
          "its condition or body does not fit its {} inputs", first.size());
  const std::vector<bool> is_handed_on = handed_on(body);
  std::vector<size_t> changing;
  for (size_t i = 0; i < first.size(); ++i) {
    if (!is_handed_on[i]) changing.push_back(i);
  }
  const auto picked = [&](const ValueIds& all) {
    ValueIds carried;
    for (const size_t i : changing) carried.push_back(all[i]);
    return carried;
  };
  const auto completed = [&](const ValueIds& carried) {
    ValueIds all = first;
    for (size_t i = 0; i < changing.size(); ++i) all[changing[i]] = carried[i];
    return all;
  };
  const ValueIds last = variables.loop(call(condition, first)[0], picked(first), [&](const ValueIds& carried) {
    const ValueIds given = call(body, completed(carried)), next = picked(given);
    return Iteration{call(condition, completed(next))[0], next, {given.begin() + std::ssize(first), given.end()}};
  });
  ValueIds results = completed(last);
  results.insert(results.end(), last.begin() + std::ssize(changing), last.end());
  return results;
}

ValueId Import::operator[](size_t index) const {
  require(optional_input(index) != kNone, "its input {} is missing", index);
  return inputs_[index];
}

const Type& Import::declared(size_t output) const {
  require(output < node_.outputs.size(), "its output {} is missing", output);
  return source_.type(node_.outputs[output]);
}

const Attribute& Import::take(std::string_view attribute) {
  const auto found = op().attributes.find(attribute);
  require(found != op().attributes.end(), "its attribute {} is missing", attribute);
  if (const auto* opaque = std::get_if<Opaque>(&found->second))
    refuse("its attribute {} is {}", attribute, opaque->what);
  ignore(attribute);
  return found->second;
}

void Import::expect_all_consumed() const {
  for (const auto& [name, value] : op().attributes) {
    if (!consumed_.contains(name)) refuse("its attribute {} is not supported", name);
  }
}

void Refusals::add(const std::string& what, const std::string& node) {
  Entry& entry = entries_[what];
  if (entry.count++ == 0) entry.first_node = node;
}

void Refusals::raise(const std::string& heading) const {
  if (entries_.empty()) return;
  std::string text = heading + ":";
  for (const auto& [what, entry] : entries_) {
    const std::string others = entry.count > 1 ? message(" and {} more", entry.count - 1) : "";
    text += message("\n  {} (node \"{}\"{})", what, entry.first_node, others);
  }
  throw Unsupported(text +
                    "\n--inputs and --outputs can cut such nodes off; `nnferry operators` lists what is supported");
}

void refuse_unknown_operators(const Graph& foreign, const Format& format) {
  Refusals refusals;
  std::set<const Graph*> seen;
  const std::optional<Graph> prepared = format.prepared(foreign);
  for (const Node& node : (prepared ? *prepared : foreign).nodes) note_unknown_operators(node, format, refusals, seen);
  refusals.raise(kHeading);
}

Graph lower(const Graph& foreign, const Format& format, Builder::Weights weights, Assertions assertions) {
  return lower(foreign, format, LoweringOptions{.weights = weights, .assertions = assertions});
}

Graph lower(const Graph& foreign, const Format& format, const LoweringOptions& options) {
  for (const Port& port : foreign.inputs) {
    if (foreign.type(port.value).ranked) continue;
    refuse_unknown_operators(foreign, format);  // no shape would help with those
    fail("the file states no shape for the input \"{0}\"; give one, such as --shape {0}=1x224x224x3", port.name);
  }
  const std::optional<Graph> prepared = format.prepared(foreign);
  const Graph& source = prepared ? *prepared : foreign;
  Lowering lowering(source, format, options);
  if (options.assertions == Assertions::Dropped) lowering.variables.ignore_expectations();
  for (const Node& node : source.nodes) {
    try {
      lowering.translate(node);
    } catch (const Error&) {
      rethrow_at(node.place());
    }
  }
  return lowering.finish();
}

std::vector<Type> infer_types(const Graph& foreign, const Format& format) {
  std::optional<Graph> prepared;
  try {
    prepared = format.prepared(foreign);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): running the model reports it
  }
  const Graph& source = prepared ? *prepared : foreign;
  Lowering lowering(source, format, {Builder::Weights::KeptCompact});
  for (const Node& node : source.nodes) {
    try {
      lowering.translate(node);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): running the model reports it
    }
  }
  std::vector<Type> types;
  for (ValueId id = 0; id < std::ssize(foreign.values); ++id) types.push_back(lowering.type(id));
  return types;
}

}  // namespace nnferry
