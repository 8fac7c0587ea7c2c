#include "tensorflow/part.h"

#include <algorithm>
#include <unordered_map>

#include "formats/import.h"
#include "formats/tensorflow/reader.h"
#include "tensorflow/embedded.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

constexpr const char* kEnd = "(the fetches and targets)";

class Cut {
 public:
  explicit Cut(const Request& request) : request_(request) {
    for (size_t i = 0; i < request.feeds.size(); ++i) {
      const Endpoint fed = request.feeds[i];
      require(feeds_.emplace(fed, feed_name(i)).second, "Endpoint \"{}\" fed more than once", fed.name());
      require(std::ranges::count(request.fetches, fed) == 0, "{} is both fed and fetched", fed.name());
      // Whatever waits for a placeholder is content with its feed.
      if (fed.operation->type.starts_with("Placeholder"))
        feeds_[{fed.operation, ImportOptions::kControl}] = "^" + feed_name(i);
    }
  }

  /// Its last node reads the fetches and waits for the targets. The values of `constants()` are left out.
  pb::GraphDef graph_def() {
    Endpoints ends(request_.fetches.begin(), request_.fetches.end());
    for (const Operation* target : request_.targets) ends.push_back({target, ImportOptions::kControl});
    Operations roots;
    for (const Endpoint end : ends) {
      if (!feeds_.contains(end)) roots.push_back(end.operation);
    }
    for (size_t i = 0; i < request_.feeds.size(); ++i) {
      set_attribute(add_attribute(add_node(feed_name(i), "Placeholder"), "dtype"), request_.values[i].dtype());
    }
    for (const Operation* operation : ancestors(roots, [&](Endpoint edge) { return !feeds_.contains(edge); }))
      add(*operation);
    pb::Node& last = add_node(kEnd, "NoOp");
    for (const Endpoint end : ends) last.add_input(source_name(end));
    file_.mutable_versions()->set_producer(kGraphDefVersion);
    return std::move(file_);
  }

  const Constants& constants() const { return constants_; }

  /// Gives nodes what the GraphDef could not: the types of operators outside the table.
  void complete(Graph& graph) const {
    for (Node& node : graph.nodes) {
      const auto found = operations_.find(node.name);
      if (found == operations_.end()) continue;
      const Operation& operation = *found->second;
      for (size_t i = 0; i < std::min(node.outputs.size(), operation.output_types.size()); ++i) {
        DataType& dtype = graph.values[node.outputs[i]].type.dtype;
        if (dtype == DataType::Unknown) dtype = data_type(operation.output_types[i]);
      }
    }
  }

 private:
  pb::Node& add_node(const std::string& name, const std::string& op) {
    pb::Node& node = *file_.add_node();
    node.set_name(name);
    node.set_op(op);
    return node;
  }

  std::string source_name(Endpoint source) const {
    const auto fed = feeds_.find(source);
    return fed != feeds_.end() ? fed->second : input_name(source);
  }

  void add(const Operation& operation) {
    operations_.emplace(operation.name, &operation);
    const Operation::Impl& impl = *operation.impl;
    pb::Node& node = add_node(operation.name, operation.type);
    if (impl.constant) constants_.emplace(operation.name, impl.constant);
    for (const pb::Node::Entry& entry : impl.node.attr()) {
      const std::string& key = entry.key();
      const bool is_left_out = (key.starts_with('_') && key != kWasCall) || (impl.constant && key == "value");
      if (!is_left_out && std::ranges::count(impl.ignored, key) == 0) *node.add_attr() = entry;
    }
    for (const Endpoint input : operation.inputs) node.add_input(source_name(input));
    for (const Operation* awaited : operation.control_inputs)
      node.add_input(source_name({awaited, ImportOptions::kControl}));
  }

  const Request& request_;
  std::map<Endpoint, std::string> feeds_;
  pb::GraphDef file_;
  Constants constants_;
  std::unordered_map<std::string_view, const Operation*> operations_;
};

void expect_all_fed(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    require(node.op.name() != "Placeholder" || node.name.starts_with("(feed "),
            "You must feed a value for placeholder tensor '{}' with dtype {}", node.name,
            graph.type(node.output()).dtype);
  }
}

/// Lowering drops what nothing reads, but an operator that is only waited for, such as SaveV2, is there for its effect.
void refuse_unknown_effects(const Graph& graph) {
  std::vector<bool> awaited(graph.values.size());
  for (const ValueId id : graph.effects) awaited[id] = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.after) awaited[id] = true;
  }
  Refusals refusals;
  for (const Node& node : graph.nodes) {
    const std::string op = node.op.name();
    if (awaited[node.output()] && op != "PrintV2" && session_format().reader(op) == nullptr)
      refusals.add(op, node.name);
  }
  refusals.raise("the run needs what nnferry does not support");
}

}  // namespace

std::string feed_name(size_t feed) { return message("(feed {})", feed); }

Graph needed_part(const OperationGraph& graph, const Request& request) {
  Cut cut(request);
  Graph part;
  {
    const std::scoped_lock lock(graph.impl().mutex);
    pb::GraphDef file = cut.graph_def();
    FileReader reader(graph.impl().library);
    reader.functions.inline_calls(file);
    part = reader.read(file, cut.constants());
  }
  cut.complete(part);
  const Node& end = *std::ranges::find(part.nodes, kEnd, &Node::name);
  part.inputs.clear();
  part.outputs.clear();
  for (size_t i = 0; i < end.inputs.size(); ++i) part.outputs.push_back({request.fetches[i].name(), end.inputs[i]});
  part.effects = end.after;
  part.prune();
  expect_all_fed(part);
  refuse_unknown_effects(part);
  return part;
}

}  // namespace nnferry::tensorflow
