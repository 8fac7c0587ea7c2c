#include "formats/tensorflow/tables.h"

#include <set>

#include "formats/model_folder.h"
#include "formats/tensorflow/encode.h"
#include "formats/tensorflow/variables.h"
#include "graph/limits.h"
#include "graph/stand_in.h"

namespace nnferry::tensorflow {
namespace {

/// TensorFlow 1 lists them in a collection.
std::vector<pb::Asset> listed_assets(const pb::MetaGraph& meta) {
  std::vector<pb::Asset> assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  for (const auto& entry : meta.collection_def()) {
    if (entry.key() != "saved_model_assets") continue;
    pb::AssetList list;
    require(list.ParseFromString(entry.value().any_list().SerializeAsString()), "its list of assets is damaged");
    for (const auto& packed : list.value()) assets.push_back(packed.value());
  }
  return assets;
}

void make_constant(pb::Node& node, const std::string& text) {
  node.set_op("Const");
  node.clear_input();
  node.clear_attr();
  const auto add = [&](const char* key) {
    pb::Node::Entry& entry = *node.add_attr();
    entry.set_key(key);
    return entry.mutable_value();
  };
  add("dtype")->set_type(type_code(DataType::String));
  pb::Tensor& value = *add("value")->mutable_tensor();
  value.set_dtype(type_code(DataType::String));
  value.add_string_val(text);
}

/// A row of name and content for each that is a file.
Tensor read_assets(const std::filesystem::path& folder, const std::set<std::string>& names) {
  std::vector<std::string> rows;
  int64_t bytes = 0;  // a model can give one file any number of names
  for (const std::string& name : names) {
    const std::filesystem::path path = path_inside(folder, name);
    if (std::error_code ignored; is_directory(path, ignored)) continue;
    const Buffer content = Buffer::read(path);
    at_place(name, [&] { expect_no_pointer(content.text()); });  // a vocabulary may well start like a web page
    bytes += std::ssize(content.text());
    require(bytes <= limit(Limit::Memory), "its assets are {}", past(Limit::Memory));
    rows.push_back(name);
    rows.emplace_back(content.text());
  }
  const int64_t count = std::ssize(rows) / 2;
  return Tensor::of_strings(std::move(rows), {count, 2});
}

}  // namespace

Assets::Assets(pb::MetaGraph& meta, std::filesystem::path folder) : folder_(std::move(folder)) {
  std::map<std::string, std::string> by_node;
  for (const pb::Asset& asset : listed_assets(meta)) {
    const std::string& tensor = asset.tensor_info().name();
    by_node[tensor.substr(0, tensor.find(':'))] = "assets/" + asset.filename();
  }
  for (pb::Node& node : *meta.mutable_graph_def()->mutable_node()) {
    const auto found = by_node.find(node.name());
    if (found != by_node.end()) make_constant(node, names_.emplace_back(found->second));
  }
}

void Assets::supply(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op.name() != "InitializeTableFromTextFileV2" || folder_.empty()) continue;
    if (!contents_) contents_ = read_assets(folder_, {names_.begin(), names_.end()});
    Foreign op = *node.op.as<Foreign>();
    op.attributes[std::string(kAssets)] = contents_;
    node.op = std::move(op);
  }
}

void add_table_initializers(Graph& graph) {
  ValueIds fillers;
  for (const Node& node : graph.nodes) {
    const std::string op = node.op.name();
    if (op.starts_with("InitializeTable") || op == "LookupTableImportV2") fillers.push_back(node.output());
  }
  if (fillers.empty()) return;
  Graph loading = graph;
  loading.inputs.clear();
  loading.outputs.clear();
  loading.effects = std::move(fillers);
  loading.prune();
  add_initializers(graph, loading, [](Graph& /*initializer*/) {});
}

}  // namespace nnferry::tensorflow
