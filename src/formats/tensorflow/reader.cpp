#include "formats/tensorflow/reader.h"

#include <algorithm>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/topology.h"
#include "formats/tensorflow/variables.h"

namespace nnferry::tensorflow {
namespace {

/// Up to this version of the format, a placeholder's empty shape meant an unknown one and not a scalar.
constexpr int kLastVersionWithoutScalars = 21;

class GraphReader {
 public:
  explicit GraphReader(pb::GraphDef& file)
      : file_(file), topology_(file), facts_(file.node_size()), spare_outputs_(int64_t{1} << 16) {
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
    for (int index = 0; index < file_.node_size(); ++index) connect(index);
    return std::move(graph_);
  }

 private:
  struct Facts {
    Node* node = nullptr;
    int64_t outputs_read = 0;
    bool consumed = false;
    std::string assignment;  ///< The operator of an assignment that the node is or comes after, if any.
  };

  void fill_in(int index, pb::Node& source) {
    Facts& facts = facts_[index];
    Foreign op{source.op(), decoder_.decode(source)};
    for (const Edge edge : topology_.edges[index]) {
      const std::string& before = facts_[edge.node].assignment;
      if (before.empty()) continue;
      facts.assignment = before;
      if (edge.output == Edge::kControl) op.attributes.emplace(kWaitsForAssignment, before);
    }
    if (may_assign(source.op(), takes_handle(index))) facts.assignment = source.op();
    for (const DataType dtype : output_types(op, facts.outputs_read)) {
      const size_t k = facts.node->outputs.size();
      Value value{k == 0 ? source.name() : message("{}:{}", source.name(), k), stated_type(op, dtype)};
      facts.node->outputs.push_back(graph_.add_value(std::move(value)));
    }
    facts.node->op = std::move(op);
  }

  bool takes_handle(int index) const {
    return std::ranges::any_of(topology_.edges[index], [&](Edge edge) {
      const Node* producer = facts_[edge.node].node;  // null at the end of a loop
      return producer != nullptr && edge.output != Edge::kControl && edge.output < std::ssize(producer->outputs) &&
             graph_.type(producer->outputs[edge.output]).dtype == DataType::Resource;
    });
  }

  /// Also fills in the defaults of attributes. An unknown operator has as many outputs as are read, and at least one.
  std::vector<DataType> output_types(Foreign& op, int64_t outputs_read) {
    std::vector<DataType> types;
    int64_t count = std::max<int64_t>(outputs_read, 1);
    if (const Operator* known = find_operator(op.operator_name)) {
      known->signature.complete(op.attributes);
      types = Signature::types(known->signature.outputs, op.attributes);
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

  void connect(int index) {
    Node& node = *facts_[index].node;
    for (const Edge edge : topology_.edges[index]) {
      if (edge.output != Edge::kControl) node.inputs.push_back(facts_[edge.node].node->outputs[edge.output]);
    }
    const std::string& op = file_.node(index).op();
    if (op == "Placeholder") graph_.inputs.push_back({node.name, node.output()});
    if (facts_[index].consumed || node.outputs.empty()) return;
    // The parts of a split are all results. Other operators have theirs first, and by-products behind it.
    const Operator* known = find_operator(op);
    const bool all = known != nullptr && known->signature.outputs.size() == 1;
    for (const ValueId id : std::span(node.outputs).first(all ? node.outputs.size() : 1)) {
      graph_.outputs.push_back({graph_.values[id].name, id});
    }
  }

  pb::GraphDef& file_;
  const Topology topology_;
  std::vector<Facts> facts_;
  /// A few bytes can claim any number of outputs. This keeps their total in proportion to the file.
  int64_t spare_outputs_;
  AttributeDecoder decoder_;
  Graph graph_;
};

}  // namespace

Graph read_graph(pb::GraphDef file) {
  require(file.node_size() > 0, "the GraphDef has no nodes");
  return GraphReader(file).read();
}

}  // namespace nnferry::tensorflow
