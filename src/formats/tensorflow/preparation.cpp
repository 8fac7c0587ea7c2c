#include "formats/tensorflow/preparation.h"

#include <algorithm>

#include "formats/extraction.h"
#include "formats/tensorflow/effects.h"
#include "graph/limits.h"

namespace nnferry::tensorflow {
namespace {

const Foreign& op_of(const Node& node) { return *node.op.as<Foreign>(); }

/// Whether a node gives the variable that is its first input, and not a copy. Those that only hand a tensor on share
/// its memory, so that what reads `v/read` after an assignment sees the new value.
bool hands_reference_on(const Node& node) {
  const Foreign& op = op_of(node);
  const FrameDialect::Role role = frame_dialect().role(node);
  if (role != FrameDialect::Enter)
    return role == FrameDialect::Identity || role == FrameDialect::Switch || assigns(op.operator_name);
  const auto found = op.attributes.find("is_constant");
  const bool* is_constant = found == op.attributes.end() ? nullptr : std::get_if<bool>(&found->second);
  return is_constant != nullptr && *is_constant;
}

/// The variables of TensorFlow 1 get handles, and each node that needs the value of one gets a read in front.
void replace_references(Graph& graph) {
  if (!graph.has_node([](const Node& node) { return is_variable(op_of(node).operator_name); })) return;
  const std::vector<int> producers = find_producers(graph);
  ValueIds handles(graph.values.size(), kNone);
  std::deque<Node> nodes;
  const auto add_read = [&](ValueId reference, ValueId result, const Node& reader) {
    const Foreign read{"ReadVariableOp", {{"dtype", graph.type(reference).dtype}}};
    nodes.push_back({read, {handles[reference]}, {result}, graph.values[reference].name, reader.after});
    return result;
  };
  for (Node& node : graph.nodes) {
    const std::string op = node.op.name();
    for (ValueId& id : node.after) id = handles[id] == kNone ? id : handles[id];
    bool gives_reference = is_variable(op) && op != "VarHandleOp";
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      ValueId& id = node.inputs[i];
      if (handles[id] == kNone) continue;
      gives_reference |= i == 0 && hands_reference_on(node);
      const bool takes_it = i == 0 && (gives_reference || takes_reference(op));
      id = takes_it ? handles[id] : add_read(id, graph.add_value(graph.values[id]), node);
    }
    for (ValueId& id : node.outputs) {
      if (!gives_reference || producers[id] == kNone) continue;
      id = handles[id] = graph.add_value({graph.values[id].name, {{DataType::Resource}, {}}});
    }
    nodes.push_back(std::move(node));
  }
  for (ValueId& id : graph.effects) id = handles[id] == kNone ? id : handles[id];
  // A variable that is an output is read last.
  Node end{Foreign{}, {}, {}, {}, graph.effects};
  for (const Port& port : graph.outputs)
    end.after.push_back(handles[port.value] == kNone ? port.value : handles[port.value]);
  for (const Port& port : graph.outputs) {
    if (handles[port.value] == kNone) continue;
    add_read(port.value, port.value, end);
    handles[port.value] = kNone;
  }
  graph.nodes = std::move(nodes);
}

/// A write whose flow nothing reads is tied to the reads by control edges alone.
void refuse_stray_writes(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  for (const Node& node : graph.nodes) {
    const std::string op = node.op.name();
    if ((op == "TensorArrayWriteV3" || op == "TensorArrayScatterV3") && uses[node.output()] == 0) {
      refuse("{}: its flow is not used; go on with the TensorArray that write() returns", node.place());
    }
  }
}

/// The truth of a condition that is plainly a constant.
std::optional<bool> constant_truth(const Graph& graph, const std::vector<int>& producers, ValueId id) {
  while (producers[id] != kNone) {
    const Node& node = graph.nodes[producers[id]];
    const Foreign& op = op_of(node);
    if (const auto value = op.attributes.find("value"); op.operator_name == "Const" && value != op.attributes.end()) {
      const auto* tensor = std::get_if<Tensor>(&value->second);
      if (tensor == nullptr || tensor->dtype() != DataType::Bool || tensor->rank() != 0) break;
      return *tensor->buffer().data() != std::byte{0};
    }
    if (node.inputs.empty() || (op.operator_name != "Identity" && op.operator_name != "PlaceholderWithDefault")) break;
    id = node.inputs[0];
  }
  return {};
}

using Mask = std::vector<bool>;

/// The first `skipped` entries stay, and of the others those that the mask has.
template <class T>
void keep(std::vector<T>& list, const Mask& mask, size_t skipped = 0) {
  std::vector<T> kept;
  for (size_t i = 0; i < list.size(); ++i) {
    if (i < skipped || (i - skipped < mask.size() && mask[i - skipped])) kept.push_back(std::move(list[i]));
  }
  list = std::move(kept);
}

/// Works back from the outputs. Graphs that were built for training give many results that only gradients read.
class Trimmer {
 public:
  struct Use {
    bool is_needed = false;
    bool is_assigned = false;  ///< For a handle: a node further on may assign its variable.
  };
  using Uses = std::vector<Use>;

  /// Drops the nodes that are not needed. Gives the use of each input.
  Uses trim(Graph& graph) {
    if ((work_ += std::ssize(graph.nodes) + 1) > kPasses * limit(Limit::Nodes))
      refuse("its bodies expand {}", past(Limit::Nodes));
    const std::vector<int> producers = find_producers(graph);
    Uses uses(graph.values.size());
    for (const Port& port : graph.outputs) uses[port.value].is_needed = true;
    Mask kept(graph.nodes.size());
    for (size_t i = graph.nodes.size(); i-- > 0;) {
      Node& node = graph.nodes[i];
      if (node.op.name().ends_with("If") && is_branch(node.op.name()) && !node.inputs.empty()) {
        drop_other_side(node, constant_truth(graph, producers, node.inputs[0]));
      }
      Mask needed;
      for (const ValueId id : node.outputs) needed.push_back(uses[id].is_needed && producers[id] != kNone);
      kept[i] = std::ranges::count(needed, true) > 0 || has_effect(graph, node);
      try {
        if (kept[i]) trim_node(node, needed, uses);
      } catch (const Error&) {
        rethrow_at(node.place());
      }
    }
    std::deque<Node> nodes;
    for (size_t i = 0; i < kept.size(); ++i) {
      if (kept[i]) nodes.emplace_back(std::move(graph.nodes[i])).after.clear();
    }
    graph.nodes = std::move(nodes);
    Uses inputs;
    for (const Port& port : graph.inputs) inputs.push_back(uses[port.value]);
    return inputs;
  }

  std::set<std::string> assigned_variables;

 private:
  static constexpr int64_t kPasses = 4;  ///< A loop is trimmed until its uses settle.

  static void drop_other_side(Node& node, std::optional<bool> truth) {
    if (!truth) return;
    Foreign op = op_of(node);
    const auto taken = op.attributes.find(*truth ? "then_branch" : "else_branch");
    if (taken != op.attributes.end()) op.attributes[*truth ? "else_branch" : "then_branch"] = taken->second;
    node.op = std::move(op);
  }

  void trim_node(Node& node, const Mask& needed, Uses& uses) {
    const std::string op = node.op.name();
    const bool gives_assigned = std::ranges::any_of(node.outputs, [&](ValueId id) { return uses[id].is_assigned; });
    if (gives_assigned && is_variable(op)) assigned_variables.insert(resource_name(node));
    if (op == "IdentityN") {
      trim_identities(node, needed);
      for (size_t i = 0; i < node.inputs.size(); ++i) note(uses[node.inputs[i]], uses[node.outputs[i]]);
      return;
    }
    if (op == "Assert" || op == "Print") drop_printed(node);
    if (is_branch(op) || is_loop(op)) trim_bodies(node, needed, uses);
    for (const ValueId id : node.inputs) note(uses[id], {true, gives_assigned});
    if (assigns(op) && !node.inputs.empty()) uses[node.inputs[0]].is_assigned = true;
  }

  static void note(Use& use, Use more) { use = {use.is_needed || more.is_needed, use.is_assigned || more.is_assigned}; }

  static void drop_printed(Node& node) {
    Foreign op = op_of(node);
    op.attributes[op.operator_name == "Assert" ? "T" : "U"] = std::vector<DataType>();
    node.op = std::move(op);
    keep(node.inputs, {true});
  }

  static void trim_identities(Node& node, const Mask& needed) {
    require(node.inputs.size() == node.outputs.size(), "it has {} inputs, and takes {}", node.inputs.size(),
            node.outputs.size());
    Foreign op = op_of(node);
    if (auto* types = std::get_if<std::vector<DataType>>(&op.attributes["T"])) keep(*types, needed);
    node.op = std::move(op);
    keep(node.inputs, needed);
    keep(node.outputs, needed);
  }

  /// A loop also needs each result that its next iteration reads.
  void trim_bodies(Node& node, Mask results, Uses& uses) {
    Foreign op = op_of(node);
    const bool loops = is_loop(op.operator_name);
    const size_t first = loops ? 0 : 1;
    require(node.inputs.size() >= first, "its condition is missing");
    const size_t count = node.inputs.size() - first;
    std::map<std::string, Graph> bodies;
    Mask inputs(count);
    if (loops) (inputs = results).resize(count);
    do {
      if (loops) results = inputs;
      for (const auto& [name, attribute] : op.attributes) {
        if (std::holds_alternative<Opaque>(attribute)) return;
        if (!std::holds_alternative<Subgraph>(attribute)) continue;
        Graph& body = bodies[name] = *std::get<Subgraph>(attribute);
        require(body.inputs.size() == count, "its {} takes {} values, not {}", name, body.inputs.size(), count);
        if (name != "cond") keep(body.outputs, results);
        const Uses inner = trim(body);
        for (size_t i = 0; i < count; ++i) {
          inputs[i] = inputs[i] || inner[i].is_needed;
          uses[node.inputs[first + i]].is_assigned |= inner[i].is_assigned;
        }
      }
    } while (loops && inputs != results);
    for (auto& [name, body] : bodies) {
      keep(body.inputs, inputs);
      op.attributes[name] = std::make_shared<const Graph>(std::move(body));
    }
    node.op = std::move(op);
    keep(node.inputs, inputs, first);
    keep(node.outputs, results);
  }

  int64_t work_ = 0;
};

}  // namespace

Graph prepare(Graph graph) {
  refuse_stray_writes(graph);
  replace_references(graph);
  rebuild_frames(graph, frame_dialect());
  Trimmer trimmer;
  trimmer.trim(graph);
  for (Node& node : graph.nodes) {
    if (!is_variable(node.op.name())) continue;
    Foreign op = op_of(node);
    if (trimmer.assigned_variables.contains(resource_name(node))) {
      op.attributes.emplace(kIsAssigned, true);
    } else {
      op.attributes.erase(std::string(kStartValue));
    }
    node.op = std::move(op);
  }
  return graph;
}

}  // namespace nnferry::tensorflow
