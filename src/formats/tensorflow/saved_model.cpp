#include "formats/tensorflow/saved_model.h"

#include <algorithm>
#include <set>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/checkpoint.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/format.h"
#include "formats/tensorflow/reader.h"
#include "formats/tensorflow/tables.h"
#include "formats/tensorflow/topology.h"
#include "formats/tensorflow/variables.h"
#include "formats/value_finder.h"

namespace nnferry::tensorflow {
namespace {

using Names = std::vector<std::string>;
using TensorInfos = std::map<std::string, pb::SignatureDef::TensorInfo>;

std::string tags_of(const pb::MetaGraph& graph) {
  Names tags(graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end());
  std::ranges::sort(tags);
  return join(tags, ",");
}

/// The graph whose tags are in front of the key, as in "gpu,serve:predict"; those are then taken off. Else the one
/// tagged "serve" alone, the first that has this tag among others, or the only one.
pb::MetaGraph& choose_graph(pb::SavedModel& file, std::string& signature) {
  pb::MetaGraph* chosen = nullptr;
  Names all_tags;
  for (pb::MetaGraph& graph : *file.mutable_meta_graphs()) {
    if (const std::string prefix = all_tags.emplace_back(tags_of(graph)) + ":"; signature.starts_with(prefix)) {
      signature.erase(0, prefix.size());
      return graph;
    }
    const auto& tags = graph.meta_info_def().tags();
    if (std::ranges::count(tags, "serve") > 0 && (chosen == nullptr || tags.size() == 1)) chosen = &graph;
  }
  require(!all_tags.empty() && !all_tags[0].empty(), "the SavedModel has no tagged graph; it may be truncated");
  require(chosen != nullptr || all_tags.size() == 1,
          "no graph of the SavedModel is tagged serve; pick one of {} with --signature TAGS:KEY",
          join(all_tags, " and "));
  return chosen != nullptr ? *chosen : *file.mutable_meta_graphs(0);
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
  ValueFinder tensors(graph, format());
  for (const auto& [key, info] : infos) {
    const std::string_view name = info.name();
    const ValueId id = tensors.find(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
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

class Restorer {
 public:
  Restorer(std::map<std::string, SavedVariable> variables, std::filesystem::path folder)
      : variables_(std::move(variables)), folder_(std::move(folder)) {}

  /// Gives the variables and mutable tables of a graph their kSavedValue.
  void restore(Graph& graph) {
    for (Node& node : graph.nodes) {
      const bool is_table = node.op.name() == "MutableHashTableV2";
      const auto found =
          is_table || is_variable(node.op.name()) ? variables_.find(resource_name(node)) : variables_.end();
      if (found == variables_.end()) continue;
      require(!folder_.empty(), "a SavedModel is a folder, and cannot be read from bytes alone; load it by its path");
      if (!checkpoint_) checkpoint_.emplace(folder_);
      Foreign op = *node.op.as<Foreign>();
      op.attributes[std::string(kSavedValue)] = checkpoint_->value(found->second.key, found->second.slice);
      if (is_table) op.attributes[std::string(kSavedKeys)] = checkpoint_->value(found->second.table_keys, "");
      node.op = std::move(op);
    }
  }

 private:
  std::map<std::string, SavedVariable> variables_;
  std::filesystem::path folder_;
  std::optional<Checkpoint> checkpoint_;
};

/// What these nodes need of a graph, which stays as it is.
Graph read_part(FileReader& reader, const pb::GraphDef& file, const Names& targets) {
  const std::vector<bool> needed = Topology(file).needed_for(file, targets);
  pb::GraphDef part;
  for (int i = 0; i < file.node_size(); ++i) {
    if (needed[i]) *part.add_node() = file.node(i);
  }
  return targets.empty() ? Graph() : reader.read(part);
}

}  // namespace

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

Buffer read_graph_file(const std::filesystem::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    std::error_code ignored;
    if (std::filesystem::exists(folder / name, ignored)) return read_inside(folder, name);
  }
  fail("it is a folder without a saved_model.pb; name a model file, or the folder of a SavedModel");
}

ModelFile read_saved_model(const Buffer& bytes, const std::filesystem::path& folder, const std::string& signature) {
  pb::SavedModel file = parse_saved_model(bytes.text());
  std::string key = signature;
  pb::MetaGraph& meta = choose_graph(file, key);
  ModelFile model;
  const pb::SignatureDef& chosen = choose_signature(meta, key, model);
  const TensorInfos inputs = by_key(chosen.inputs()), outputs = by_key(chosen.outputs());
  require(!outputs.empty(), "the signature \"{}\" has no outputs; choose another with --signature", model.signature);

  Assets assets(meta, folder);
  pb::GraphDef& graph = *meta.mutable_graph_def();
  const Names readers = add_readers(graph, inputs, outputs);
  const std::string& restorer = meta.saver_def().restore_op_name();
  Names roots = initializers(meta);
  roots.insert(roots.end(), readers.begin(), readers.end());
  if (!restorer.empty()) roots.push_back(restorer);
  keep_needed(graph, roots);
  FileReader reader(graph.library());
  reader.functions.inline_calls(graph);
  Restorer variables(saved_variables(graph, restorer), folder);
  Graph loading = read_part(reader, graph, initializers(meta));
  keep_needed(graph, readers);

  model.graph = reader.read(graph);
  model.graph.inputs = ports(model.graph, inputs);
  model.graph.outputs = ports(model.graph, outputs);
  shape_inputs(model.graph, inputs);
  model.graph.prune();
  const auto complete = [&](Graph& part) {
    variables.restore(part);
    assets.supply(part);
  };
  complete(model.graph);
  add_initializers(model.graph, std::move(loading), complete);
  return model;
}

}  // namespace nnferry::tensorflow
