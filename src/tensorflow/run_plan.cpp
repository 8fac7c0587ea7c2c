#include "tensorflow/run_plan.h"

#include <algorithm>

#include "formats/lowering.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/preparation.h"
#include "formats/tensorflow/variables.h"
#include "passes/rules.h"
#include "tensorflow/embedded.h"
#include "tensorflow/graph_impl.h"
#include "tensorflow/part.h"

namespace nnferry::tensorflow {
namespace {

/// How much a plan takes for granted. Some operators can be lowered only for known sizes or constant operands, so each
/// of these is tried in turn.
enum class Fixed { StatedSizes, AllSizes, FewIntegers, Scalars, AllValues };

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  return element_size(a.dtype()) > 0 ? a.buffer().text() == b.buffer().text()
                                     : std::ranges::equal(a.strings(), b.strings());
}

bool has_type(const Tensor& value, const Type& type) {
  return value.dtype() == type.dtype && std::ranges::equal(type.dims, value.shape(), &Dim::may_equal);
}

/// The first stage at which a plan takes this very value for granted. Axes and sizes come first.
Fixed stage_of(const Tensor& value) {
  constexpr int64_t kFew = 64;
  if (value.size() <= kFew && is_integer(value.dtype())) return Fixed::FewIntegers;
  return value.rank() == 0 ? Fixed::Scalars : Fixed::AllValues;
}

Foreign handle_of(const std::string& variable, DataType dtype) {
  return {"VarHandleOp", {{"dtype", dtype}, {"shared_name", variable}}};
}

void set_attribute(Node& node, std::string_view key, Attribute value) {
  Foreign op = *node.op.as<Foreign>();
  op.attributes[std::string(key)] = std::move(value);
  node.op = std::move(op);
}

bool may_hold_variable(const Node& node) {
  const Foreign& op = *node.op.as<Foreign>();
  return is_variable(op.operator_name) || is_branch(op.operator_name) || is_loop(op.operator_name);
}

/// Ties the feeds and variables of a needed part to those of a session. What a run changes becomes plain inputs and
/// outputs, so that a variable may get its first value, or another shape, in any run.
class Binder {
 public:
  Binder(Graph part, const Request& request, SessionState& state)
      : part_(std::move(part)), request_(request), state_(state) {
    for (Node& node : part_.nodes) {
      if (node.op.name() == "Placeholder") add_feed(node);
    }
    if (!part_.has_node(may_hold_variable)) return;
    for (const Node& node : prepare(part_).nodes) {
      if (is_variable(node.op.name())) add_variable(node);
      for (const auto& [key, attribute] : node.op.as<Foreign>()->attributes) {
        const auto* body = std::get_if<Subgraph>(&attribute);
        if (body == nullptr || !(*body)->has_node([](const Node& inner) { return is_variable(inner.op.name()); }))
          continue;
        refuse("{}: a variable is made inside its body, which is not supported; pass its handle in", node.place());
      }
    }
  }

  /// Also updates `operands`.
  Graph bound(Fixed fixed) {
    Graph graph = part_;
    for (PlanOperand& operand : operands) {
      choose(operand, fixed);
      operand.variable != nullptr ? bind_variable(graph, operand) : bind_feed(graph, operand);
    }
    for (Node& node : graph.nodes) {
      const auto found =
          is_variable(node.op.name()) ? variable_operands_.find(resource_name(node)) : variable_operands_.end();
      if (found != variable_operands_.end()) await_value(node, operands[found->second]);
    }
    add_tables(graph);
    add_outputs(graph);
    return graph;
  }

  std::vector<PlanOperand> operands;
  std::map<std::string, SessionVariable*> assigned;

 private:
  void add_feed(Node& node) {
    size_t feed = 0;
    while (feed_name(feed) != node.name) ++feed;
    operands.push_back({feed, nullptr, node.name});
    const Tensor& value = request_.values[feed];
    if (value.dtype() != DataType::Resource) return;
    const auto known = value.size() == 1 ? state_.variables.find(value.strings()[0]) : state_.variables.end();
    if (known == state_.variables.end()) refuse("a fed resource must be the handle of one of this session's variables");
    node.op = handle_of(known->first, known->second.dtype);
  }

  void add_variable(const Node& node) {
    const Attributes& attributes = node.op.as<Foreign>()->attributes;
    const std::string name = resource_name(node);
    const auto stated = attributes.find("dtype");
    require(stated != attributes.end() && std::holds_alternative<DataType>(stated->second), "{} has no type",
            node.place());
    const DataType dtype = std::get<DataType>(stated->second);
    SessionVariable& variable = state_.variables[name];
    require(!variable.value || variable.value.dtype() == dtype, "{} is {}, but its variable holds {}", node.place(),
            dtype, variable.value.dtype());
    variable.dtype = dtype;
    if (attributes.contains(kIsAssigned)) assigned.emplace(name, &variable);
    if (variable_operands_.emplace(name, operands.size()).second) operands.push_back({0, &variable, name});
  }

  /// The sizes that the graph states, where the value has them. TensorFlow does not hold a feed to those.
  Dims stated_dims(const PlanOperand& operand) const {
    const Shape& shape = operand.value(request_).shape();
    if (operand.variable != nullptr) return to_dims(shape);
    const Endpoint fed = request_.feeds[operand.feed];
    const std::scoped_lock lock(fed.operation->impl->graph.mutex);
    const Type& stated = inferred(fed).type;
    if (!stated.ranked) return to_dims(Shape(shape.size(), kOpen));
    return to_dims(std::ranges::equal(stated.dims, shape, &Dim::may_equal) ? stated.shape() : shape);
  }

  void choose(PlanOperand& operand, Fixed fixed) const {
    const Tensor& value = operand.value(request_);
    const bool changes =
        operand.variable == nullptr || operand.variable->keeps_changing() || assigned.contains(operand.name);
    const bool is_built_in = !value || !changes || value.dtype() == DataType::Resource || fixed >= stage_of(value);
    operand.input.reset();
    if (!is_built_in) {
      operand.input = {{value.dtype()}, fixed == Fixed::StatedSizes ? stated_dims(operand) : to_dims(value.shape())};
      validate(*operand.input);
    } else if (operand.variable != nullptr) {
      operand.version = operand.variable->version;
    } else {
      operand.built_in = value.cloned();
    }
  }

  static void bind_feed(Graph& graph, const PlanOperand& operand) {
    const auto node = std::ranges::find(graph.nodes, operand.name, &Node::name);
    if (operand.input) {
      graph.values[node->output()].type = *operand.input;
      graph.inputs.push_back({operand.name, node->output()});
      graph.nodes.erase(node);
    } else if (operand.built_in.dtype() != DataType::Resource) {
      node->op = Foreign{"Const", {{"dtype", operand.built_in.dtype()}, {"value", operand.built_in}}};
    }
  }

  /// Before all else, the variable is assigned its value: a constant, or an input of the graph.
  void bind_variable(Graph& graph, const PlanOperand& operand) {
    const Tensor& held = operand.variable->value;
    if (!held) return;
    const std::string name = "(load) " + operand.name;
    const ValueId value = graph.add_value(operand.input ? Value{name, *operand.input} : Value::of(held));
    const ValueId handle = graph.add_value({name, {{DataType::Resource}, {}}}), done = graph.add_value({name, {}});
    if (operand.input) graph.inputs.push_back({operand.name, value});
    graph.nodes.push_front({Foreign{"AssignVariableOp", {{"dtype", held.dtype()}}}, {handle, value}, {done}, name});
    graph.nodes.push_front({handle_of(operand.name, held.dtype()), {}, {handle}, name});
    loaded_[operand.name] = done;
  }

  void await_value(Node& node, const PlanOperand& operand) const {
    if (operand.variable->unreadable) set_attribute(node, kSavedValue, *operand.variable->unreadable);
    if (operand.variable->value && !node.name.starts_with("(load) ")) node.after.push_back(loaded_.at(operand.name));
  }

  void add_tables(Graph& graph) const {
    if (state_.assets) state_.assets->supply(graph);
    for (Node& node : graph.nodes) {
      const auto saved = node.op.name() == "MutableHashTableV2" ? state_.saved_tables.find(resource_name(node))
                                                                : state_.saved_tables.end();
      if (saved == state_.saved_tables.end()) continue;
      for (const auto& [key, value] : saved->second) set_attribute(node, key, value);
    }
    if (state_.table_fillings.empty()) return;
    for (const Graph& filling : state_.table_fillings) add_initializers(graph, filling, [](Graph& /*body*/) {});
    for (Node& node : graph.nodes) {
      if (!is_variable(node.op.name())) continue;
      Foreign op = *node.op.as<Foreign>();
      op.attributes.erase(std::string(kInitializer));
      node.op = std::move(op);
    }
  }

  /// The variables that were assigned are read last. A graph needs an output for its assertions to be checked.
  void add_outputs(Graph& graph) const {
    ValueIds all = graph.effects;
    for (const Port& port : graph.outputs) all.push_back(port.value);
    const auto add = [&](Foreign op, ValueIds inputs, DataType dtype, const std::string& name) {
      const ValueId result = graph.add_value({name, {{dtype}, {}}});
      graph.nodes.push_back({std::move(op), std::move(inputs), {result}, name, {all}});
      all = {result};
      return result;
    };
    if (graph.outputs.empty()) {
      const Foreign truth{"Const", {{"dtype", DataType::Bool}, {"value", Tensor::scalar(true)}}};
      graph.outputs.push_back({"(done)", add(truth, {}, DataType::Bool, "(done)")});
    }
    for (const auto& [name, variable] : assigned) {
      const ValueId handle = add(handle_of(name, variable->dtype), {}, DataType::Resource, name);
      graph.outputs.push_back(
          {name, add({"ReadVariableOp", {{"dtype", variable->dtype}}}, {handle}, variable->dtype, name)});
    }
  }

  Graph part_;
  const Request& request_;
  SessionState& state_;
  std::map<std::string, size_t> variable_operands_;
  std::map<std::string, ValueId> loaded_;
};

/// An embedded model's state moves on in each run, also where that run fetches nothing that depends on it.
Graph lowered(const Graph& foreign) {
  VariableUse used;
  LoweringOptions options{.used_here = &used, .assertions = Assertions::Checked};
  Graph core = lower(foreign, session_format(), options);
  if (!foreign.has_node([](const Node& node) { return node.op.name() == kEmbeddedModel; }) ||
      std::ranges::includes(used.read, used.assigned)) {
    return core;
  }
  options.used_elsewhere.read = used.assigned;
  return lower(foreign, session_format(), options);
}

/// Lists, and the flows and handles of arrays, exist only while a graph is lowered.
void expect_tensors(const Graph& core, const Endpoints& fetches) {
  for (size_t i = 0; i < fetches.size(); ++i) {
    const DataType stated = type_of(fetches[i]), computed = core.type(core.outputs[i].value).dtype;
    if (computed != DataType::Variant && (stated == computed || stated == DataType::Unknown)) continue;
    refuse("{} is a list or a part of one, and cannot be fetched; stack it first", fetches[i].name());
  }
}

/// Lowering takes a variable without a value for a shortcoming of the file, but a session can still assign it.
void blame_missing_values(const Unsupported& refusal, const std::vector<PlanOperand>& operands) {
  if (std::string_view(refusal.what()).find("it reads a variable") == std::string_view::npos) return;
  std::vector<std::string> names;
  for (const PlanOperand& operand : operands) {
    if (operand.variable != nullptr && !operand.variable->value && names.size() < 8) names.push_back(operand.name);
  }
  throw Failure(Code::FailedPrecondition,
                message("Attempting to use uninitialized value {}; run its initializer first", join(names)));
}

bool fills_tables(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op.name().starts_with("InitializeTable") || node.op.name() == "LookupTableImportV2";
  });
}

}  // namespace

RunPlan::RunPlan(const OperationGraph& graph, const Request& request, SessionState& state, const EngineOptions& options)
    : state_(state),
      feeds_(request.feeds.begin(), request.feeds.end()),
      fetches_(request.fetches.begin(), request.fetches.end()),
      targets_(request.targets.begin(), request.targets.end()),
      table_fillings_(state.table_fillings.size()) {
  Graph part = needed_part(graph, request);
  const bool is_filling = request.fetches.empty() && fills_tables(part);
  Binder binder(std::move(part), request, state);
  for (const Fixed fixed :
       {Fixed::StatedSizes, Fixed::AllSizes, Fixed::FewIntegers, Fixed::Scalars, Fixed::AllValues}) {
    if (is_filling && fixed != Fixed::AllValues) continue;
    const Graph foreign = binder.bound(fixed);
    try {
      Graph core = lowered(foreign);
      expect_tensors(core, fetches_);
      engine_.emplace(rewrite(std::move(core), simplification_rules()), options);
      if (is_filling) table_filling_ = foreign;
      break;
    } catch (const Unsupported& refusal) {
      refuse_unknown_operators(foreign, session_format());
      blame_missing_values(refusal, binder.operands);
      if (fixed == Fixed::AllValues) throw;
    }
  }
  operands_ = std::move(binder.operands);
  for (const PlanOperand& operand : operands_) {
    if (operand.variable != nullptr && !operand.input && operand.variable->value) operand.variable->is_built_in = true;
  }
  for (const auto& [name, variable] : binder.assigned) assigned_.push_back(variable);
}

bool RunPlan::is_current() const {
  return table_fillings_ == state_.table_fillings.size() &&
         std::ranges::all_of(operands_, [](const PlanOperand& operand) {
           return operand.variable == nullptr || operand.input || operand.version == operand.variable->version;
         });
}

bool RunPlan::serves(const Request& request) const {
  const auto fits = [&](const PlanOperand& operand) {
    if (operand.input) return has_type(operand.value(request), *operand.input);
    return operand.variable != nullptr || same_elements(operand.value(request), operand.built_in);
  };
  return std::ranges::equal(fetches_, request.fetches) && std::ranges::equal(feeds_, request.feeds) &&
         std::ranges::equal(targets_, request.targets) && is_current() && std::ranges::all_of(operands_, fits);
}

std::vector<Tensor> RunPlan::run(const Request& request, std::unique_lock<std::mutex> lock) const {
  std::vector<Tensor> inputs;
  for (const PlanOperand& operand : operands_) {
    if (operand.input) inputs.push_back(operand.value(request));
  }
  if (assigned_.empty() && !engine_->has_state() && !table_filling_) lock.unlock();
  std::vector<Tensor> results = engine_->run(inputs, &state_.of_embedded_models);
  const size_t first_assigned = results.size() - assigned_.size();
  for (size_t i = 0; i < assigned_.size(); ++i) assigned_[i]->assign(std::move(results[first_assigned + i]));
  if (table_filling_) state_.table_fillings.insert(state_.table_fillings.begin(), *table_filling_);
  results.resize(fetches_.size());
  return results;
}

}  // namespace nnferry::tensorflow
