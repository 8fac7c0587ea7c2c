// A model's own functions, which its nodes call like operators.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "nnferry_onnx.pb.h"

namespace nnferry::onnx {

class Functions {
 public:
  explicit Functions(const pb::Model& model);

  /// Null if the node is an operator.
  const pb::Function* called_by(const pb::Node& node) const;
  /// The function as a graph, with the attributes of this call in place of the references to them.
  pb::Graph instantiate(const pb::Function& function, const pb::Node& call);

 private:
  std::map<std::tuple<std::string, std::string, std::string>, const pb::Function*> functions_;
  size_t expanded_bytes_ = 0;
};

}  // namespace nnferry::onnx
