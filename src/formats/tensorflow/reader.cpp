#include "formats/tensorflow/reader.h"

#include <algorithm>

#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/topology.h"
#include "graph/limits.h"

namespace nnferry::tensorflow {
namespace {

/// Up to this version of the format, a placeholder's empty shape meant an unknown one and not a scalar.
constexpr int kLastVersionWithoutScalars = 21;

class GraphReader {
 public:
  GraphReader(FileReader& owner, pb::GraphDef& file, const Constants& constants)
      : owner_(owner),
        file_(file),
        constants_(constants),
        topology_(file),
        facts_(file.node_size()),
        spare_outputs_(int64_t{1} << 16) {
    for (const std::vector<Edge>& edges : topology_.edges) {
      spare_outputs_ += 8 + std::ssize(edges);
      for (const auto [node, output] : edges) {
        facts_[node].consumed = true;
        facts_[node].outputs_read = std::max(facts_[node].outputs_read, int64_t{output} + 1);
      }
    }
  }

  Graph read() {
    for (const int index : topology_.order) {
      pb::Node& node = *file_.mutable_node(index);
      facts_[index].node = &graph_.nodes.emplace_back(Node{Foreign{}, {}, {}, node.name()});
      try {
        fill_in(index, node);
      } catch (const Error&) {
        rethrow_at(message("node \"{}\" ({})", node.name(), node.op()));
      }
    }
    for (const int index : topology_.order) connect(index);
    for (int index = 0; index < file_.node_size(); ++index) add_ports(index);
    return std::move(graph_);
  }

 private:
  struct Facts {
    Node* node = nullptr;
    int64_t outputs_read = 0;
    bool consumed = false;
    bool has_results = false;
  };

  void add_bodies(const pb::Node& source, Foreign& op) {
    for (const pb::Node::Entry& entry : source.attr()) {
      if (entry.key().starts_with('_')) continue;
      if (entry.value().has_func()) op.attributes[entry.key()] = owner_.body(entry.value().func().name());
      for (int i = 0; const pb::Callee& callee : entry.value().list().func()) {
        op.attributes.erase(entry.key());
        op.attributes[message("{} {}", entry.key(), i++)] = owner_.body(callee.name());
      }
    }
  }

  Attributes attributes_of(pb::Node& source) const {
    const auto constant = constants_.find(source.name());
    if (constant == constants_.end()) return owner_.decoder.decode(source);
    for (pb::Node::Entry& entry : *source.mutable_attr()) {
      if (entry.key() == "value") entry.clear_value();  // which would pass for zeros
    }
    Attributes attributes = owner_.decoder.decode(source);
    attributes["value"] = constant->second;
    return attributes;
  }

  void fill_in(int index, pb::Node& source) {
    Facts& facts = facts_[index];
    Foreign op{source.op(), attributes_of(source)};
    if (is_branch(source.op()) || is_loop(source.op())) add_bodies(source, op);
    for (const DataType dtype : output_types(op, facts.outputs_read)) {
      const size_t k = facts.node->outputs.size();
      Value value{k == 0 ? source.name() : message("{}:{}", source.name(), k), stated_type(op, dtype)};
      facts.node->outputs.push_back(graph_.add_value(std::move(value)));
    }
    facts.has_results = !facts.node->outputs.empty();
    if (!facts.has_results) facts.node->outputs = {graph_.add_value({"^" + source.name(), {}})};
    facts.node->op = std::move(op);
  }

  /// Also fills in the defaults of attributes. An unknown operator has as many outputs as are read, and at least one.
  std::vector<DataType> output_types(Foreign& op, int64_t outputs_read) {
    std::vector<DataType> types;
    int64_t count = std::max<int64_t>(outputs_read, 1);
    if (const Operator* known = find_operator(op.operator_name)) {
      known->signature().complete(op.attributes);
      types = Signature::types(known->signature().outputs, op.attributes);
      count = std::ssize(types);
      require(outputs_read <= count, "its output {} is read, but it has only {}", outputs_read - 1, count);
    }
    require((spare_outputs_ -= count) >= 0, "its {} outputs are past the limit for a graph of this size", count);
    types.resize(count, DataType::Unknown);
    return types;
  }

  Type stated_type(const Foreign& op, DataType dtype) const {
    Type type;
    type.dtype = dtype;
    const auto found = op.attributes.find("shape");
    if (!op.operator_name.starts_with("Placeholder") || found == op.attributes.end()) return type;
    const auto* stated = std::get_if<ShapeAttribute>(&found->second);
    require(stated != nullptr, "its attribute shape is of the wrong kind");
    const bool is_old = op.operator_name == "Placeholder" && file_.versions().producer() <= kLastVersionWithoutScalars;
    if (!stated->shape || (is_old && stated->shape->empty())) return type;
    type = {{dtype}, to_dims(*stated->shape)};
    validate(type);
    return type;
  }

  /// A call waits for all nodes of its function, but TensorFlow runs only those that do something or are read.
  void connect(int index) {
    Node& node = *facts_[index].node;
    const bool was_call = std::ranges::count(file_.node(index).attr(), kWasCall, &pb::Node::Entry::key) > 0;
    node.inputs.reserve(topology_.edges[index].size());
    for (const Edge edge : topology_.edges[index]) {
      const Node& source = *facts_[edge.node].node;
      if (edge.output != Edge::kControl) {
        node.inputs.push_back(source.outputs[edge.output]);
      } else if (frame_dialect().role(source) == FrameDialect::Switch) {
        std::ranges::copy(source.inputs, std::back_inserter(node.after));  // and not one of its sides
      } else if (!was_call || !source.after.empty() || has_effect(graph_, source)) {
        node.after.push_back(source.output());
      }
    }
  }

  /// TensorFlow names both sides of a branch by such a node, whether or not it uses them.
  bool marks_a_side(int index) const {
    const std::vector<Edge>& edges = topology_.edges[index];
    return file_.node(index).op() == "Identity" && !edges.empty() && file_.node(edges[0].node).op() == "Switch";
  }

  void add_ports(int index) {
    const Node& node = *facts_[index].node;
    const std::string& op = file_.node(index).op();
    if (op == "Placeholder") graph_.inputs.push_back({node.name, node.output()});
    if (facts_[index].consumed || !facts_[index].has_results || marks_a_side(index)) return;
    // The parts of a split are all results. Other operators have theirs first, and by-products behind it.
    const Operator* known = find_operator(op);
    const bool all = known != nullptr && known->signature().outputs.size() == 1;
    for (const ValueId id : std::span(node.outputs).first(all ? node.outputs.size() : 1)) {
      graph_.outputs.push_back({graph_.values[id].name, id});
    }
  }

  FileReader& owner_;
  pb::GraphDef& file_;
  const Constants& constants_;
  const Topology topology_;
  std::vector<Facts> facts_;
  /// A few bytes can claim any number of outputs. This keeps their total in proportion to the file.
  int64_t spare_outputs_;
  Graph graph_;
};

void list_effects(Graph& graph) {
  graph.effects.clear();
  for (const Node& node : graph.nodes) {
    if (has_effect(graph, node)) graph.effects.push_back(node.output());
  }
}

/// From the graph that Functions::graph_of gives.
Graph as_body(Graph graph, const std::string& function) {
  const Node& call = *std::ranges::find(graph.nodes, function, &Node::name);
  graph.outputs.clear();
  for (const ValueId id : call.inputs) graph.outputs.push_back({graph.values[id].name, id});
  std::erase_if(graph.inputs, [&](const Port& port) { return !port.name.ends_with(" of " + function); });
  list_effects(graph);
  graph.prune();
  graph.effects.clear();
  rebuild_frames(graph, frame_dialect());
  list_effects(graph);
  return graph;
}

}  // namespace

Graph FileReader::read(pb::GraphDef& file, const Constants& constants) {
  require(file.node_size() > 0, "the GraphDef has no nodes");
  return GraphReader(*this, file, constants).read();
}

Attribute FileReader::body(const std::string& function) {
  if (depth_ >= limit(Limit::Nesting))
    return Opaque{message("a function inside {} others, which is {}", depth_, past(Limit::Nesting))};
  const auto [entry, is_new] = bodies_.emplace(function, Opaque{"a function that calls itself"});
  if (!is_new) return entry->second;
  ++depth_;
  try {
    pb::GraphDef graph = functions.graph_of(function);
    entry->second = std::make_shared<const Graph>(as_body(read(graph), function));
  } catch (const Unsupported& error) {
    entry->second = Opaque{message("not supported: {}", error.what())};
  }
  --depth_;
  return entry->second;
}

}  // namespace nnferry::tensorflow
