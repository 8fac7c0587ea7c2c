// A SavedModel: a folder with a graph, its signatures, and a checkpoint of its variables.
#pragma once

#include <filesystem>

#include "formats/format.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// The bytes of a folder's saved_model.pb or saved_model.pbtxt.
Buffer read_graph_file(const std::filesystem::path& folder);

/// The nodes that TensorFlow runs once the variables are restored.
std::vector<std::string> initializers(const pb::MetaGraph& graph);

/// What one signature needs of the graph in `bytes`, with calls inlined and with the values of its variables.
/// Only those need the folder.
ModelFile read_saved_model(const Buffer& bytes, const std::filesystem::path& folder, const std::string& signature);

/// The keys under which `saved_model_bytes` lists these inputs or outputs, in their order.
std::vector<std::string> signature_keys(const std::vector<Port>& ports);
/// The saved_model.pb for a graph of core ops. It needs no further file.
std::string saved_model_bytes(Graph core, const std::string& signature);

}  // namespace nnferry::tensorflow
