#include <limits>
#include <map>

#include "graph/message.h"
#include "nnferry/inspect.h"
#include "nnferry_onnx.pb.h"

namespace nnferry {

Facts describe_onnx_header(const Buffer& file) {
  onnx::pb::Model model;
  require(file.size() <= std::numeric_limits<int>::max() &&
              model.ParseFromArray(file.data(), static_cast<int>(file.size())),
          "the ONNX file is truncated or damaged; fetch or export it again");
  std::map<std::string, std::string> distinct;
  for (const auto& property : model.property()) distinct[property.key()] = property.value();
  Facts properties;
  for (const auto& [key, value] : distinct) properties.push_back({key, value});
  return {{"producer_name", model.producer()},
          {"domain", model.domain()},
          {"model_version", model.has_version() ? Fact(model.version()) : Fact()},
          {"doc_string", model.doc()},
          {"graph_name", model.graph().name()},
          {"graph_doc_string", model.graph().doc()},
          {"metadata_props", std::move(properties)}};
}

}  // namespace nnferry
