#include "formats/tensorflow/variables.h"

#include <algorithm>

#include "formats/extraction.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/topology.h"
#include "graph/ids.h"

namespace nnferry::tensorflow {
namespace {

class Loading {
 public:
  explicit Loading(const pb::GraphDef& file) : file_(file), topology_(file), origins_(topology_.edges) {
    for (const int index : topology_.order) {
      for (Edge& edge : origins_[index]) {
        const std::string& op = file.node(edge.node).op();
        const bool hands_on = op == "Identity" || op == "IdentityN";
        if (hands_on && edge.output >= 0 && edge.output < std::ssize(origins_[edge.node])) {
          edge = origins_[edge.node][edge.output];
        }
      }
    }
  }

  std::map<std::string, SavedVariable> restored_by(const std::string& target) const {
    std::map<std::string, SavedVariable> saved;
    const std::vector<bool> runs = topology_.needed_for(file_, {target});
    for (int i = 0; i < file_.node_size(); ++i) {
      const std::string& op = file_.node(i).op();
      const bool is_table = op == "LookupTableImportV2" && origins_[i].size() > 2;
      if (!runs[i] || (op != "Assign" && op != "AssignVariableOp" && !is_table) || origins_[i].size() < 2) continue;
      const pb::Node& variable = file_.node(origins_[i][0].node);
      const auto [reader, position] = origins_[i][is_table ? 2 : 1];
      if ((!is_table && !is_variable(variable.op())) || file_.node(reader).op() != "RestoreV2") continue;
      const std::string name = resource_name(attribute_of(variable, "container").s(),
                                             attribute_of(variable, "shared_name").s(), variable.name());
      saved[name] = {listed_string(reader, 1, position), listed_string(reader, 2, position)};
      if (is_table) saved[name].table_keys = listed_string(origins_[i][1].node, 1, origins_[i][1].output);
    }
    return saved;
  }

 private:
  /// An element of the constant that is an operand of a node.
  const std::string& listed_string(int node, size_t operand, int position) const {
    static const std::string empty;
    const std::string& name = file_.node(node).name();
    require(operand < origins_[node].size() && position >= 0, "node \"{}\" is damaged", name);
    const pb::Node& list = file_.node(origins_[node][operand].node);
    if (list.op() != "Const") refuse("node \"{}\" computes the names that it restores, which is not supported", name);
    const auto& strings = attribute_of(list, "value").tensor().string_val();
    return strings.empty() ? empty : strings[std::min(position, strings.size() - 1)];
  }

  const pb::GraphDef& file_;
  const Topology topology_;
  std::vector<std::vector<Edge>> origins_;  ///< What each node consumes, seen through the nodes that only hand it on.
};

/// A variable or a table.
bool is_resource(const Graph& graph, const Node& node) {
  return is_variable(node.op.name()) || (node.inputs.empty() && graph.type(node.output()).dtype == DataType::Resource);
}

/// The node of the variable or table that a value is, or null.
const Node* resource_behind(const Graph& graph, const std::vector<int>& producers, ValueId id) {
  while (producers[id] != kNone) {
    const Node& node = graph.nodes[producers[id]];
    if (node.inputs.empty()) return is_resource(graph, node) ? &node : nullptr;
    const FrameDialect::Role role = frame_dialect().role(node);
    const bool is_list = node.op.name() == "IdentityN" && node.inputs.size() == node.outputs.size();
    if (!is_list && role != FrameDialect::Switch && role != FrameDialect::Enter && !takes_reference(node.op.name()))
      break;
    id = node.inputs[is_list ? id - node.output() : 0];
  }
  return nullptr;
}

/// The output of an initialiser: the value of a variable once `effects` have run, or the handle of a table.
Port result_after(Graph& body, const Node& resource, ValueId handle) {
  if (resource.op.name() != "VarHandleOp") return {resource.name, handle};
  const Attributes& attributes = resource.op.as<Foreign>()->attributes;
  const auto dtype = attributes.find("dtype");
  require(dtype != attributes.end() && std::holds_alternative<DataType>(dtype->second), "{} has no type",
          resource.place());
  const ValueId value = body.add_value({resource.name, {{std::get<DataType>(dtype->second)}, {}}});
  body.nodes.push_back({Foreign{"ReadVariableOp", {*dtype}}, {handle}, {value}, resource.name, body.effects});
  return {resource.name, value};
}

/// What `effects` need of a graph, with the resource that they change as its output.
Graph initializer(const Graph& loading, const std::vector<int>& producers, const Node& resource,
                  const ValueIds& effects) {
  Extraction extraction(loading, producers, [](int /*node*/) { return Extraction::Inside; });
  Graph body = extraction.close(extraction.find(joined({resource.output()}, effects), {}), {});
  for (const Port& port : std::span(body.outputs).subspan(1)) body.effects.push_back(port.value);
  body.outputs = {result_after(body, resource, body.outputs[0].value)};
  body.prune();
  return body;
}

void set_body(Node& node, std::string_view attribute, Graph body) {
  Foreign op = *node.op.as<Foreign>();
  op.attributes.emplace(attribute, std::make_shared<const Graph>(std::move(body)));
  node.op = std::move(op);
}

}  // namespace

std::map<std::string, SavedVariable> saved_variables(const pb::GraphDef& file, const std::string& restore) {
  return restore.empty() ? std::map<std::string, SavedVariable>() : Loading(file).restored_by(restore);
}

void add_initializers(Graph& graph, Graph loading, const std::function<void(Graph&)>& complete) {
  loading.inputs.clear();  // nothing feeds its placeholders
  struct Changes {
    const Node* resource = nullptr;
    ValueIds effects;
  };
  std::map<std::string, Changes> changes;
  const std::vector<int> producers = find_producers(loading);
  for (const Node& node : loading.nodes) {
    if (!has_effect(loading, node)) continue;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool may_change =
          loading.type(node.inputs[i]).dtype == DataType::Resource || (i == 0 && assigns(node.op.name()));
      const Node* resource = may_change ? resource_behind(loading, producers, node.inputs[i]) : nullptr;
      if (resource == nullptr) continue;
      Changes& own = changes[resource_name(*resource)];
      own.resource = resource;
      own.effects.push_back(node.output());
    }
  }
  for (Node& node : graph.nodes) {
    const auto found = is_resource(graph, node) ? changes.find(resource_name(node)) : changes.end();
    if (found == changes.end()) continue;
    Graph body = initializer(loading, producers, *found->second.resource, found->second.effects);
    complete(body);
    set_body(node, kInitializer, std::move(body));
  }
}

void add_start_values(Graph& graph) {
  // State starts from a constant or a fill. The limit keeps the work in proportion to the graph.
  constexpr int kMostSteps = 256;
  const std::vector<int> producers = find_producers(graph);
  for (const Node& node : graph.nodes) {
    if ((node.op.name() != "Assign" && node.op.name() != "AssignVariableOp") || node.inputs.size() != 2) continue;
    const int variable = producers[node.inputs[0]];
    if (variable == kNone || node.name != graph.nodes[variable].name + "/Assign") continue;
    int steps = 0;
    Extraction extraction(graph, producers, [&](int i) {
      return ++steps > kMostSteps || is_resource(graph, graph.nodes[i]) ? Extraction::Outside : Extraction::Inside;
    });
    const Extraction::Part part = extraction.find({node.inputs[1]}, {});
    if (!is_variable(graph.nodes[variable].op.name()) || steps > kMostSteps || !extraction.captured.empty()) continue;
    steps = std::numeric_limits<int>::min();
    set_body(graph.nodes[variable], kStartValue, extraction.close(part, {}));
  }
}

}  // namespace nnferry::tensorflow
