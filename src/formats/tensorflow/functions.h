// The function library of a GraphDef.
#pragma once

#include <optional>
#include <unordered_map>

#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// The attribute of a node that was a call.
inline constexpr std::string_view kWasCall = "_was_call";

/// One per file, since it limits how far all of the file's calls together may expand.
class Functions {
 public:
  /// The library must outlive this.
  explicit Functions(const pb::Library& library);

  /// Replaces each plain call by the nodes of its function, named "call/node". The call keeps its name and its
  /// outputs, as an IdentityN that waits for all of them. Functions that are branches or loop bodies stay where they
  /// are.
  void inline_calls(pb::GraphDef& graph);
  /// A graph that starts with a placeholder for each argument of a function, and then calls it under its own name.
  pb::GraphDef graph_of(const std::string& function);

 private:
  class Inliner;

  std::unordered_map<std::string_view, const pb::Function*> library_;
  int nodes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace nnferry::tensorflow
