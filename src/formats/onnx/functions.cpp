#include "formats/onnx/functions.h"

#include "graph/limits.h"
#include "graph/message.h"

namespace nnferry::onnx {
namespace {

using Arguments = std::map<std::string, const pb::Attribute*>;

/// A reference to an attribute that the call leaves out means that the node leaves it out too.
void substitute(pb::Graph& graph, const Arguments& arguments) {
  for (pb::Node& node : *graph.mutable_node()) {
    google::protobuf::RepeatedPtrField<pb::Attribute> stated;
    stated.Swap(node.mutable_attribute());
    for (pb::Attribute& attribute : stated) {
      if (attribute.reference().empty()) {
        if (attribute.has_graph()) substitute(*attribute.mutable_graph(), arguments);
        *node.add_attribute() = std::move(attribute);
      } else if (const auto found = arguments.find(attribute.reference()); found != arguments.end()) {
        (*node.add_attribute() = *found->second).set_name(attribute.name());
      }
    }
  }
}

}  // namespace

Functions::Functions(const pb::Model& model) {
  for (const pb::Function& function : model.function()) {
    functions_.emplace(std::tuple(function.domain(), function.name(), function.overload()), &function);
  }
}

const pb::Function* Functions::called_by(const pb::Node& node) const {
  if (functions_.empty()) return nullptr;
  const auto found = functions_.find({node.domain(), node.op(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

pb::Graph Functions::instantiate(const pb::Function& function, const pb::Node& call) {
  pb::Graph graph;
  *graph.mutable_node() = function.node();
  for (const std::string& name : function.input()) graph.add_input()->set_name(name);
  for (const std::string& name : function.output()) graph.add_output()->set_name(name);
  Arguments arguments;
  for (const auto* list : {&call.attribute(), &function.default_attribute()}) {
    for (const pb::Attribute& attribute : *list) arguments.emplace(attribute.name(), &attribute);
  }
  substitute(graph, arguments);
  // Functions that each call the next one twice make a small file huge.
  constexpr size_t kBytesPerNode = 2048;
  expanded_bytes_ += graph.ByteSizeLong() + kBytesPerNode * (1 + graph.node_size());
  if (std::cmp_greater(expanded_bytes_, limit(Limit::Memory))) fail("its functions expand {}", past(Limit::Memory));
  return graph;
}

}  // namespace nnferry::onnx
