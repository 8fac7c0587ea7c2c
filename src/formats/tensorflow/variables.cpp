#include "formats/tensorflow/variables.h"

#include <algorithm>
#include <array>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/topology.h"

namespace nnferry::tensorflow {
namespace {

bool is_variable(const pb::Node& node) {
  return node.op() == "VarHandleOp" || node.op() == "VariableV2" || node.op() == "Variable";
}

/// Nodes with one shared name are one variable.
std::string identity_of(const pb::Node& variable) {
  const std::string& shared = attribute_of(variable, "shared_name").s();
  return attribute_of(variable, "container").s() + ":" + (shared.empty() ? variable.name() : shared);
}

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

  void restore(const std::string& target) {
    const std::vector<bool> runs = topology_.needed_for(file_, {target});
    for (int i = 0; i < file_.node_size(); ++i) {
      const std::string& op = file_.node(i).op();
      if (!runs[i] || (op != "Assign" && op != "AssignVariableOp") || origins_[i].size() < 2) continue;
      const pb::Node& variable = file_.node(origins_[i][0].node);
      const auto [reader, position] = origins_[i][1];
      if (!is_variable(variable) || file_.node(reader).op() != "RestoreV2") continue;
      const bool is_whole = listed_string(reader, 2, position).empty();
      saved_[identity_of(variable)] = {listed_string(reader, 1, position),
                                       is_whole ? "" : "partitioned variables are not supported"};
    }
  }

  void initialize(const std::vector<std::string>& targets) {
    const std::vector<bool> runs = topology_.needed_for(file_, targets);
    for (int i = 0; i < file_.node_size(); ++i) {
      for (const Edge edge : origins_[i]) {
        const pb::Node& source = file_.node(edge.node);
        if (!runs[i] || edge.output == Edge::kControl || !is_variable(source)) continue;
        const bool is_handle = source.op() == "VarHandleOp", is_target = edge.node == origins_[i][0].node;
        if ((is_handle || is_target) && may_assign(file_.node(i).op(), is_handle)) {
          saved_[identity_of(source)].obstacle = "variables that are assigned when the model loads are not supported";
        }
      }
    }
  }

  std::map<std::string, SavedVariable> by_node() const {
    std::map<std::string, SavedVariable> variables;
    for (const pb::Node& node : file_.node()) {
      const auto found = is_variable(node) ? saved_.find(identity_of(node)) : saved_.end();
      if (found != saved_.end()) variables.emplace(node.name(), found->second);
    }
    return variables;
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
  std::map<std::string, SavedVariable> saved_;
};

}  // namespace

bool may_assign(std::string_view op, bool takes_handle) {
  if (takes_handle && find_operator(op) == nullptr) return true;
  constexpr std::array kFamilies{"Assign", "Apply", "SparseApply", "Scatter", "StridedSliceAssign", "CountUpTo"};
  if (op.starts_with("Resource")) op.remove_prefix(std::string_view("Resource").size());
  return op != "ScatterNd" && std::ranges::any_of(kFamilies, [&](const char* name) { return op.starts_with(name); });
}

std::map<std::string, SavedVariable> saved_variables(const pb::GraphDef& file, const std::string& restore,
                                                     const std::vector<std::string>& initializers) {
  Loading loading(file);
  if (!restore.empty()) loading.restore(restore);
  loading.initialize(initializers);
  return loading.by_node();
}

}  // namespace nnferry::tensorflow
