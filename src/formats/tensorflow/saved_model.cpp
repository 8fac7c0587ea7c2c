#include "formats/tensorflow/saved_model.h"

#include <algorithm>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/checkpoint.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/format.h"
#include "formats/tensorflow/functions.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/reader.h"
#include "formats/tensorflow/topology.h"
#include "formats/tensorflow/variables.h"

namespace nnferry::tensorflow {
namespace {

using Names = std::vector<std::string>;
using TensorInfos = std::map<std::string, pb::SignatureDef::TensorInfo>;

/// The graph tagged "serve" alone, or else the first that has this tag among others.
pb::MetaGraph& serving_graph(pb::SavedModel& file) {
  pb::MetaGraph* chosen = nullptr;
  Names all_tags;
  for (pb::MetaGraph& graph : *file.mutable_meta_graphs()) {
    const auto& tags = graph.meta_info_def().tags();
    all_tags.insert(all_tags.end(), tags.begin(), tags.end());
    if (std::ranges::count(tags, "serve") > 0 && (chosen == nullptr || tags.size() == 1)) chosen = &graph;
  }
  require(!all_tags.empty(), "the SavedModel has no tagged graph; it may be truncated");
  if (chosen == nullptr) refuse("only graphs tagged serve are read, and the SavedModel has {}", join(all_tags));
  return *chosen;
}

/// Also notes the keys in `model`.
const pb::SignatureDef& choose_signature(const pb::MetaGraph& graph, const std::string& wanted, ModelFile& model) {
  std::map<std::string, const pb::SignatureDef*> signatures;
  for (const auto& entry : graph.signature_def()) {
    if (!entry.key().starts_with("__saved_model_")) signatures[entry.key()] = &entry.value();
  }
  if (signatures.empty()) refuse("the SavedModel has no signature; save it again with `signatures=`");
  const std::string usual = signatures.contains("serving_default") ? "serving_default" : signatures.begin()->first;
  model.signature = wanted.empty() ? usual : wanted;
  for (const auto& [key, signature] : signatures) {
    if (key != model.signature) model.other_signatures.push_back(key);
  }
  require(signatures.contains(model.signature), "there is no signature \"{}\"; the model has {}", wanted,
          join(model.other_signatures));
  return *signatures[model.signature];
}

/// The nodes that TensorFlow runs once the variables are restored.
Names initializers(const pb::MetaGraph& graph) {
  Names names;
  for (const auto& entry : graph.signature_def()) {
    if (entry.key() != "__saved_model_init_op") continue;
    for (const auto& output : entry.value().outputs()) names.push_back(output.value().name());
  }
  for (const auto& entry : graph.collection_def()) {
    if (entry.key() != "saved_model_main_op" && entry.key() != "legacy_init_op") continue;
    for (const std::string& name : entry.value().node_list().value()) names.push_back(name);
  }
  return names;
}

TensorInfos by_key(const google::protobuf::RepeatedPtrField<pb::SignatureDef::Entry>& entries) {
  TensorInfos infos;
  for (const auto& entry : entries) {
    if (entry.value().name().empty())
      refuse("\"{}\" is a sparse or ragged tensor, which is not supported", entry.key());
    infos[entry.key()] = entry.value();
  }
  return infos;
}

/// An output of an unknown operator exists only if a node reads it, so each tensor of the signature gets a reader.
/// Returns their names.
Names add_readers(pb::GraphDef& file, const TensorInfos& inputs, const TensorInfos& outputs) {
  Names readers;
  for (const TensorInfos* infos : {&inputs, &outputs}) {
    for (const auto& [key, info] : *infos) {
      pb::Node& node = *file.add_node();
      node.set_name(readers.emplace_back(message("(tensor {} of the signature)", readers.size())));
      node.set_op("NoOp");
      node.add_input(info.name());
    }
  }
  return readers;
}

std::vector<Port> ports(Graph& graph, const TensorInfos& infos) {
  std::vector<Port> found;
  for (const auto& [key, info] : infos) {
    const ValueId id = format().find_value(graph, info.name());
    require(id != kNone, "\"{}\" of the signature is \"{}\", which is no tensor", key, info.name());
    Type& type = graph.values[id].type;
    if (type.dtype == DataType::Unknown) type.dtype = data_type(info.dtype());
    found.push_back({key, id, key});
  }
  return found;
}

/// Any tensor may be an input, and only a placeholder states its own shape.
void shape_inputs(Graph& graph, const TensorInfos& infos) {
  std::set<ValueId> fed;
  for (const Port& port : graph.inputs) {
    if (!fed.insert(port.value).second) refuse("the input \"{}\" is the same tensor as another", port.name);
    const auto& info = infos.at(port.name);
    const std::optional<Shape> shape = shape_of(info.tensor_shape()).shape;
    Type& type = graph.values[port.value].type;
    if (type.ranked || !info.has_tensor_shape() || !shape) continue;
    type = {type.encoding(), to_dims(*shape)};
    validate(type);
  }
}

void restore(Graph& graph, const std::map<std::string, SavedVariable>& variables, const std::filesystem::path& folder) {
  std::optional<Checkpoint> checkpoint;
  for (Node& node : graph.nodes) {
    const auto found = variables.find(node.name);
    if (found == variables.end()) continue;
    Foreign op = *node.op.as<Foreign>();
    op.obstacle = found->second.obstacle;
    if (op.obstacle.empty()) {
      if (!checkpoint) checkpoint.emplace(folder);
      op.attributes[std::string(kSavedValue)] = checkpoint->value(found->second.key);
    }
    node.op = std::move(op);
  }
}

}  // namespace

Buffer read_graph_file(const std::filesystem::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    std::error_code ignored;
    if (std::filesystem::exists(folder / name, ignored)) return read_inside(folder, name);
  }
  fail("it is a folder without a saved_model.pb; name a model file, or the folder of a SavedModel");
}

ModelFile read_saved_model(const Buffer& bytes, const std::filesystem::path& folder, const std::string& signature) {
  pb::SavedModel file = parse_saved_model(bytes.text());
  pb::MetaGraph& meta = serving_graph(file);
  ModelFile model;
  const pb::SignatureDef& chosen = choose_signature(meta, signature, model);
  const TensorInfos inputs = by_key(chosen.inputs()), outputs = by_key(chosen.outputs());
  require(!outputs.empty(), "the signature \"{}\" has no outputs; choose another with --signature", model.signature);

  pb::GraphDef& graph = *meta.mutable_graph_def();
  const Names readers = add_readers(graph, inputs, outputs);
  const std::string& restorer = meta.saver_def().restore_op_name();
  Names roots = initializers(meta);
  roots.insert(roots.end(), readers.begin(), readers.end());
  if (!restorer.empty()) roots.push_back(restorer);
  keep_needed(graph, roots);
  inline_calls(graph);
  const auto variables = saved_variables(graph, restorer, initializers(meta));
  keep_needed(graph, readers);

  model.graph = read_graph(std::move(graph));
  model.graph.inputs = ports(model.graph, inputs);
  model.graph.outputs = ports(model.graph, outputs);
  shape_inputs(model.graph, inputs);
  model.graph.prune();
  restore(model.graph, variables, folder);
  return model;
}

}  // namespace nnferry::tensorflow
