// Large constants bypass protobuf's parser. What that parser makes of the same bytes is the oracle.
#include <gtest/gtest.h>

#include <random>

#include "formats/tensorflow/constants.h"
#include "nnferry/tensorflow/graph.h"

namespace nnferry::tensorflow {
namespace {

pb::Attribute& add_attribute(pb::Node& node, const std::string& key) {
  pb::Node::Entry& entry = *node.add_attr();
  entry.set_key(key);
  return *entry.mutable_value();
}

pb::Node& add_node(pb::GraphDef& file, const std::string& name, const std::string& op) {
  pb::Node& node = *file.add_node();
  node.set_name(name);
  node.set_op(op);
  return node;
}

pb::Node& add_constant(pb::GraphDef& file, const std::string& name, pb::Type type, int size, const std::string& bytes) {
  pb::Node& node = add_node(file, name, "Const");
  add_attribute(node, "dtype").set_type(type);
  pb::Tensor& tensor = *add_attribute(node, "value").mutable_tensor();
  tensor.set_dtype(type);
  tensor.mutable_tensor_shape()->add_dim()->set_size(size);
  tensor.set_tensor_content(bytes);
  return node;
}

pb::GraphDef sample() {
  pb::GraphDef file;
  add_constant(file, "small", pb::DT_FLOAT, 1, "abcd");
  add_constant(file, "large", pb::DT_FLOAT, 1024, std::string(4096, 'x'));
  add_constant(file, "other", pb::DT_FLOAT, 1024, std::string(4096, 'y')).set_op("Novelty");
  add_constant(file, "text", pb::DT_STRING, 1, "\x80\x20" + std::string(4096, 'z'));
  return file;
}

/// The message with its constants put back, or nothing if it is damaged.
std::optional<std::string> joined(const std::string& bytes) {
  pb::GraphDef file;
  Constants constants;
  if (!parse_apart(bytes, file, constants)) return {};
  for (pb::Node& node : *file.mutable_node()) {
    for (pb::Node::Entry& entry : *node.mutable_attr()) {
      if (entry.key() == "value" && constants.contains(node.name()))
        entry.mutable_value()->mutable_tensor()->set_tensor_content(
            std::string(constants[node.name()].buffer().text()));
    }
  }
  return file.SerializeAsString();
}

TEST(LargeFields, OnlyLargeNumbersOfConstNodesAreTakenOut) {
  pb::GraphDef file;
  Constants constants;
  ASSERT_TRUE(parse_apart(sample().SerializeAsString(), file, constants));
  ASSERT_EQ(constants.size(), 1);
  EXPECT_EQ(constants["large"].buffer().text(), std::string(4096, 'x'));
  EXPECT_EQ(file.node(1).attr(1).value().tensor().tensor_content(), "");
}

TEST(LargeFields, DamagedFilesFareAsWithProtobuf) {
  std::mt19937 random(1);
  const std::string sound = sample().SerializeAsString();
  std::vector<size_t> structure;
  for (size_t i = 0; i < sound.size(); ++i) {
    if (sound[i] < 'x') structure.push_back(i);
  }
  int parsed = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string bytes = i % 10 == 0 ? sound.substr(0, random() % sound.size()) : sound;
    if (i % 10 > 0) bytes[structure[random() % structure.size()]] = static_cast<char>(random());
    pb::GraphDef file;
    const bool parses = file.ParseFromString(bytes);
    parsed += parses ? 1 : 0;
    ASSERT_EQ(joined(bytes), parses ? std::optional(file.SerializeAsString()) : std::nullopt) << i;
  }
  EXPECT_GT(parsed, 300);
}

TEST(LargeFields, TheLastOfTwoContentsCounts) {
  const auto field = [](char tag, const std::string& content) {
    return std::string{tag, static_cast<char>(content.size() | 128), static_cast<char>(content.size() >> 7)} + content;
  };
  const pb::Tensor tensor = sample().node(1).attr(1).value().tensor();
  const std::string twice = field(0x42, tensor.SerializeAsString() + field(0x22, "late"));
  const std::string bytes = field(0x0a, field(0x12, "Const") + field(0x2a, field(0x0a, "value") + field(0x12, twice)));
  pb::GraphDef file;
  ASSERT_TRUE(file.ParseFromString(bytes));
  ASSERT_EQ(file.node(0).attr(0).value().tensor().tensor_content(), "late");
  EXPECT_EQ(joined(bytes), file.SerializeAsString());
}

TEST(LargeFields, AnImportedGraphGivesThemBack) {
  const OperationGraph graph;
  graph.import(sample().SerializeAsString(), {.prefix = "outer"});
  pb::GraphDef written;
  ASSERT_TRUE(written.ParseFromString(graph.graph_def()));
  for (int i = 0; i < 4; ++i)
    EXPECT_EQ(written.node(i).attr(1).SerializeAsString(), sample().node(i).attr(1).SerializeAsString());
}

}  // namespace
}  // namespace nnferry::tensorflow
