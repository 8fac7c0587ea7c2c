// "RKNN", a version, and then two parts, each after its length: the compiled model, and a description in JSON.
#include <cstring>
#include <nlohmann/json.hpp>

#include "formats/nbg/binary.h"
#include "formats/nbg/wrapping.h"
#include "graph/message.h"

namespace nnferry::nbg {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kRknnMagic = "RKNN", kEncryptedMagic = "CYPTRKNN";

std::string_view take(std::string_view& rest, uint64_t size) {
  require(size <= rest.size(), "the RKNN container is cut short or damaged; download or export it again");
  const std::string_view part = rest.substr(0, size);
  rest.remove_prefix(size);
  return part;
}

uint64_t take_number(std::string_view& rest) {
  uint64_t number = 0;
  std::memcpy(&number, take(rest, sizeof number).data(), sizeof number);
  return number;
}

/// Toolkits differ in which fields they write. An absent one reads as null, which is also an empty list.
const Json& field(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found != object.end() ? *found : absent;
}

/// Follows the connections of the node that stands for the NBG to the tensors of the source model.
SourceNames names_in(const Json& description) {
  const Json& nodes = field(description, "nodes");
  std::map<size_t, std::string> tensors;
  for (const Json& tensor : field(description, "norm_tensor")) {
    if (tensor.contains("url")) tensors[tensor.at("tensor_id").get<size_t>()] = tensor.at("url").get<std::string>();
  }
  SourceNames names;
  for (const Json& connection : field(description, "connection")) {
    const Json &node = nodes.at(connection.at("node_id").get<size_t>()), &end = field(connection, "right_tensor");
    if (field(node, "op") != "VSI_NN_OP_NBG" || field(end, "type") != "norm_tensor") continue;
    auto tensor = tensors.extract(end.at("tensor_id").get<size_t>());
    auto& side = connection.at("left") == "input" ? names.inputs : names.outputs;
    if (tensor) side[connection.at("left_tensor_id").get<size_t>()] = std::move(tensor.mapped());
  }
  return names;
}

Fact plain_fact(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_integer()) return json.get<int64_t>();
  return json.is_number() ? Fact(json.get<double>()) : Fact();
}

Facts facts_in(const Json& description) {
  Facts facts;
  for (const char* key : {"name", "version", "target_platform", "ori_network_platform", "node_num", "mean_value",
                          "mean_value_chns", "std_value", "reorder"}) {
    const Json& value = field(description, key);
    if (value.is_null()) continue;
    FactList items;
    for (const Json& item : value) items.push_back(plain_fact(item));
    facts.push_back({key, value.is_array() ? Fact(std::move(items)) : plain_fact(value)});
  }
  return facts;
}

}  // namespace

bool is_rknn(std::string_view bytes) { return bytes.starts_with(kRknnMagic) || bytes.starts_with(kEncryptedMagic); }

RknnContents open_rknn(std::string_view bytes) {
  if (bytes.starts_with(kEncryptedMagic)) refuse("it is an encrypted RKNN file; use the file that it was made from");
  take(bytes, 8);
  const uint64_t version = take_number(bytes), size = take_number(bytes);
  if ((version & 0xFFF) > 1 && size > 0) take(bytes, 40);  // the header grew after the first version
  const std::string_view model = take(bytes, size);
  if (!model.starts_with(kMagic)) {
    refuse(
        "this RKNN container (version {}) holds no NBG: it is not pre-compiled, or is for Rockchip's own NPU, as in "
        "the RK356x and RK3588. Use the model that it was made from",
        version);
  }
  const std::string_view text = take(bytes, take_number(bytes));
  try {
    const Json description = Json::parse(text);
    return {model, names_in(description), facts_in(description)};
  } catch (const Json::exception&) {
    fail("the description at the end of the RKNN container is damaged; download or export the file again");
  }
}

}  // namespace nnferry::nbg
