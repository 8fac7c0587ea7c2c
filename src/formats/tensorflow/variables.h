// Which nodes change variables, and where a checkpoint has their values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// An unknown operator that is given the handle of a variable may do anything to it, as a branch or a loop can.
bool may_assign(std::string_view op, bool takes_handle);

struct SavedVariable {
  std::string key;            ///< In the checkpoint.
  std::string obstacle = {};  ///< Why that is not the variable's value once the model is loaded. Else empty.
};

/// By the name of each variable's node. TensorFlow loads a model by running `restore` and then `initializers`.
std::map<std::string, SavedVariable> saved_variables(const pb::GraphDef& file, const std::string& restore,
                                                     const std::vector<std::string>& initializers);

}  // namespace nnferry::tensorflow
