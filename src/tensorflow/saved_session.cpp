// A session for a SavedModel.
#include <algorithm>

#include "formats/tensorflow/checkpoint.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/functions.h"
#include "formats/tensorflow/saved_model.h"
#include "formats/tensorflow/tables.h"
#include "formats/tensorflow/topology.h"
#include "formats/tensorflow/variables.h"
#include "tensorflow/graph_impl.h"
#include "tensorflow/local_executor.h"

namespace nnferry::tensorflow {
namespace {

pb::SavedModel read_file(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!exists(folder / "saved_model.pb", ignored) && !exists(folder / "saved_model.pbtxt", ignored)) {
    throw Failure(Code::NotFound, message("Could not find SavedModel .pb or .pbtxt in {}", folder));
  }
  return parse_saved_model(read_graph_file(folder).text());
}

pb::MetaGraph& tagged_graph(pb::SavedModel& file, std::vector<std::string> wanted) {
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  std::vector<std::string> others;
  for (pb::MetaGraph& graph : *file.mutable_meta_graphs()) {
    std::vector<std::string> tags(graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end());
    std::ranges::sort(tags);
    if (tags == wanted) return graph;
    others.push_back("{" + join(tags) + "}");
  }
  throw Failure(Code::NotFound, message("Could not find meta graph def with the tags {{{}}}; the model has {}",
                                        join(wanted), join(others, " and ")));
}

/// What the node `restore` would read from the checkpoint.
std::map<std::string, SavedVariable> restored_by(const pb::GraphDef& file, const std::string& restore) {
  if (restore.empty()) return {};
  const std::vector<bool> needed = Topology(file).needed_for(file, {restore});
  pb::GraphDef part;
  for (int i = 0; i < file.node_size(); ++i) {
    if (needed[i]) *part.add_node() = file.node(i);
  }
  Functions(file.library()).inline_calls(part);
  return saved_variables(part, restore);
}

void restore(SessionState& state, const std::map<std::string, SavedVariable>& saved,
             const std::filesystem::path& folder) {
  if (std::error_code ignored; saved.empty() || !exists(folder / "variables/variables.index", ignored)) return;
  Checkpoint checkpoint(folder);
  for (const auto& [name, place] : saved) {
    const Attribute value = checkpoint.value(place.key, place.slice);
    if (!place.table_keys.empty()) {
      state.saved_tables[name] = {{std::string(kSavedKeys), checkpoint.value(place.table_keys, "")},
                                  {std::string(kSavedValue), value}};
      continue;
    }
    SessionVariable& variable = state.variables[name];
    if (const auto* opaque = std::get_if<Opaque>(&value)) variable.unreadable = *opaque;
    if (const auto* tensor = std::get_if<Tensor>(&value)) variable.assign(*tensor);
  }
}

}  // namespace

std::unique_ptr<GraphSession> GraphSession::load(const OperationGraph& graph, const SessionConfig& config,
                                                 const std::filesystem::path& folder, std::vector<std::string> tags,
                                                 std::string* meta_graph_def) {
  auto session = std::make_unique<GraphSession>(graph, config);
  auto* local = dynamic_cast<LocalExecutor*>(session->executor_.get());
  if (local == nullptr) refuse("a SavedModel cannot be loaded into a remote session");
  pb::SavedModel file = read_file(folder);
  pb::MetaGraph& meta = tagged_graph(file, std::move(tags));
  if (meta_graph_def != nullptr) *meta_graph_def = meta.SerializeAsString();
  at_place(folder.string(), [&] {
    local->state().assets.emplace(meta, folder);
    restore(local->state(), restored_by(meta.graph_def(), meta.saver_def().restore_op_name()), folder);
    const std::scoped_lock lock(graph.impl().mutex);
    graph.impl().import(std::move(*meta.mutable_graph_def()), {});
  });

  Operations targets;
  for (const std::string& name : initializers(meta)) targets.push_back(graph.find(name.substr(0, name.find(':'))));
  if (!targets.empty()) session->run({.targets = targets});
  return session;
}

}  // namespace nnferry::tensorflow
