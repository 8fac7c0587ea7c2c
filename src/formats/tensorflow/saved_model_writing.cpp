// A SavedModel in the manner of TensorFlow 1, which the loaders of both generations take. Weights are constants. State
// is local variables, which the model's main op assigns when it loads, so there is no checkpoint.
#include <set>

#include "formats/protobuf.h"
#include "formats/size_limit.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/encode.h"
#include "formats/tensorflow/export.h"
#include "formats/tensorflow/saved_model.h"
#include "graph/allowance.h"

namespace nnferry::tensorflow {
namespace {

pb::MetaGraph::Collection& add_collection(pb::MetaGraph& meta, const std::string& key) {
  pb::MetaGraph::CollectionEntry& entry = *meta.add_collection_def();
  entry.set_key(key);
  return *entry.mutable_value();
}

void describe(protobuf::RepeatedPtrField<pb::SignatureDef::Entry>& entries, const std::vector<std::string>& keys,
              const Graph& graph, const std::vector<Port>& ports) {
  for (size_t i = 0; i < keys.size(); ++i) {
    pb::SignatureDef::Entry& entry = *entries.Add();
    entry.set_key(keys[i]);
    pb::SignatureDef::TensorInfo& info = *entry.mutable_value();
    info.set_name(ports[i].name + ":0");
    info.set_dtype(type_code(graph.type(ports[i].value).dtype));
    set_shape(*info.mutable_tensor_shape(), graph.type(ports[i].value).shape());
  }
}

/// Names of nodes, by the values that stand for them until the graph is encoded.
struct Variable {
  ValueId handle, first, initializer, snapshot;
};

/// Turns the last inputs and outputs of a foreign graph into reads and assignments, for which the outputs wait.
std::vector<Variable> hold_state(Graph& graph, ValueId& main_op) {
  std::vector<Variable> variables;
  std::deque<Node> before, behind;
  const auto add = [&](std::deque<Node>& nodes, const std::string& name, Foreign op, ValueIds inputs,
                       ValueIds after = {}) {
    nodes.push_back({std::move(op), std::move(inputs), {graph.add_value({name, {}})}, name, std::move(after)});
    return nodes.back().output();
  };
  const size_t count = graph.state.size();
  ValueIds initializers;
  for (size_t i = 0; i < count; ++i) {
    const Port &port = std::span(graph.inputs).last(count)[i], &next = std::span(graph.outputs).last(count)[i];
    const Tensor& first = graph.state[i];
    const Foreign read{"ReadVariableOp", {{"dtype", first.dtype()}}}, assign{"AssignVariableOp", read.attributes};
    const Attributes labels{{"dtype", first.dtype()}, {"shape", ShapeAttribute{first.shape()}}};
    Variable& variable = variables.emplace_back();
    variable.handle = add(before, port.name, {"VarHandleOp", labels}, {});
    variable.first = add(before, port.name + "/first", {"Const", {{"dtype", first.dtype()}, {"value", first}}}, {});
    variable.initializer = add(before, port.name + "/Assign", assign, {variable.handle, variable.first});
    variable.snapshot = add(before, port.name + "/snapshot", read, {variable.handle});
    before.push_back({read, {variable.handle}, {port.value}, port.name + "/read"});
    graph.effects.push_back(add(behind, next.name, assign, {variable.handle, next.value}, {port.value}));
    initializers.push_back(variable.initializer);
  }
  if (count > 0) main_op = add(before, "initialize", {"NoOp", {}}, {}, initializers);
  graph.inputs.resize(graph.inputs.size() - count);
  graph.outputs.resize(graph.outputs.size() - count);
  graph.nodes.insert(graph.nodes.begin(), before.begin(), before.end());
  graph.nodes.insert(graph.nodes.end(), behind.begin(), behind.end());
  return variables;
}

/// With these, tf.saved_model.load gives each loaded model variables of its own.
void list_variables(pb::MetaGraph& meta, const std::vector<Variable>& variables,
                    const std::vector<std::string>& names) {
  pb::MetaGraph::Names& list = *add_collection(meta, "local_variables").mutable_bytes_list();
  for (const Variable& variable : variables) {
    pb::VariableDef entry;
    entry.set_variable_name(names[variable.handle] + ":0");
    entry.set_initializer_name(names[variable.initializer]);
    entry.set_snapshot_name(names[variable.snapshot] + ":0");
    entry.set_initial_value_name(names[variable.first] + ":0");
    entry.set_is_resource(true);
    list.add_value(entry.SerializeAsString());
  }
}

}  // namespace

std::vector<std::string> signature_keys(const std::vector<Port>& ports) {
  std::vector<std::string> keys;
  std::set<std::string> taken{""};
  for (const Port& port : ports) {
    const std::string& wanted = port.key.empty() ? port.name : port.key;
    std::string& key = keys.emplace_back(wanted);
    for (int i = 1; !taken.insert(key).second; ++i) key = message("{}_{}", wanted, i);
  }
  return keys;
}

std::string saved_model_bytes(Graph core, const std::string& signature) {
  Graph graph = Export::run(std::move(core));
  expect_below_2_gib("a SavedModel with its weights in the graph", constant_bytes(graph));
  ValueId main_op = kNone;
  const std::vector<Variable> variables = hold_state(graph, main_op);
  const std::vector<std::string> input_keys = signature_keys(graph.inputs), output_keys = signature_keys(graph.outputs);

  pb::SavedModel file;
  file.set_saved_model_schema_version(1);
  pb::MetaGraph& meta = *file.add_meta_graphs();
  meta.mutable_meta_info_def()->add_tags("serve");
  const std::vector<std::string> names = encode(graph, *meta.mutable_graph_def());
  pb::MetaGraph::SignatureEntry& entry = *meta.add_signature_def();
  entry.set_key(signature.empty() ? "serving_default" : signature);
  entry.mutable_value()->set_method_name("tensorflow/serving/predict");
  describe(*entry.mutable_value()->mutable_inputs(), input_keys, graph, graph.inputs);
  describe(*entry.mutable_value()->mutable_outputs(), output_keys, graph, graph.outputs);
  if (main_op != kNone) {
    add_collection(meta, "saved_model_main_op").mutable_node_list()->add_value(names[main_op]);
    list_variables(meta, variables, names);
  }
  return serialize(file, /*as_text=*/false);
}

}  // namespace nnferry::tensorflow
