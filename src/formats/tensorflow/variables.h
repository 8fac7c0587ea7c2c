// Where variables get their first values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

struct SavedVariable {
  std::string key;              ///< In the checkpoint.
  std::string slice;            ///< For a part of a partitioned variable, as Checkpoint::value takes it. Else empty.
  std::string table_keys = {};  ///< For a mutable table, whose values are under `key`: where its keys are.
};

/// By their resource names. TensorFlow loads a model by running the node `restore`, and then its initialisers.
std::map<std::string, SavedVariable> saved_variables(const pb::GraphDef& file, const std::string& restore);

/// Gives each variable and table of `graph` what `loading` does to it, if anything, as its kInitializer.
/// `complete` gets each such body first.
void add_initializers(Graph& graph, Graph loading, const std::function<void(Graph&)>& complete);

/// Gives each variable what the node "NAME/Assign" assigns to it, as its kStartValue.
void add_start_values(Graph& graph);

}  // namespace nnferry::tensorflow
