// Where lookup tables get their contents.
#pragma once

#include <filesystem>

#include "graph/graph.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// The attribute of a mutable table that holds its keys from the checkpoint. Its values are in kSavedValue.
inline constexpr std::string_view kSavedKeys = "(saved keys)";
/// The attribute of a node that reads a text file: a row of name and content for each asset of the model.
inline constexpr std::string_view kAssets = "(assets)";

/// The files that a SavedModel lists. No other file is opened, whatever its graph says.
class Assets {
 public:
  /// Makes the tensors that TensorFlow feeds with their paths constants.
  Assets(pb::MetaGraph& meta, std::filesystem::path folder);

  /// Gives the nodes that read a text file their kAssets.
  void supply(Graph& graph);

 private:
  std::filesystem::path folder_;
  std::vector<std::string> names_;
  Tensor contents_;  ///< Read at the first need.
};

/// For a GraphDef, whose users run the nodes that fill its tables once, before all else.
void add_table_initializers(Graph& graph);

}  // namespace nnferry::tensorflow
