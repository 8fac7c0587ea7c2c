// A SavedModel: a folder with a graph, its signatures, and a checkpoint of its variables.
#pragma once

#include <filesystem>

#include "formats/format.h"

namespace nnferry::tensorflow {

/// The bytes of a folder's saved_model.pb or saved_model.pbtxt.
Buffer read_graph_file(const std::filesystem::path& folder);

/// What one signature needs of the graph in `bytes`, with calls inlined and with the values of its variables.
ModelFile read_saved_model(const Buffer& bytes, const std::filesystem::path& folder, const std::string& signature);

}  // namespace nnferry::tensorflow
