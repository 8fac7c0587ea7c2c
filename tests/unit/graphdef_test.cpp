#include <gmock/gmock.h>

#include "formats/import.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/format.h"
#include "nnferry/session.h"

namespace nnferry::tensorflow {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kFloat = "attr { key: 'T' value { type: DT_FLOAT } }";

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                 const std::string& attributes = kFloat) {
  std::string text = message("node {{ name: '{}' op: '{}' {}", name, op, attributes);
  for (const std::string& input : inputs) text += message(" input: '{}'", input);
  return text + " }\n";
}

std::string attribute(const std::string& key, const std::string& value) {
  return message("attr {{ key: '{}' value {{ {} }} }} ", key, value);
}

std::string placeholder(const std::string& name, const std::string& shape = "dim { size: 2 }") {
  return node(name, "Placeholder", {},
              attribute("dtype", "type: DT_FLOAT") + attribute("shape", "shape {" + shape + "}"));
}

std::string constant(int64_t size, const std::string& elements, const std::string& dtype = "DT_FLOAT") {
  const std::string tensor =
      message("tensor {{ dtype: {} tensor_shape {{ dim {{ size: {} }} }} {} }}", dtype, size, elements);
  return node("c", "Const", {}, attribute("dtype", "type: " + dtype) + attribute("value", tensor));
}

Graph read(const std::string& bytes) { return format().read(Buffer::adopt(bytes), "").graph; }

Graph lowered(const std::string& bytes) {
  Graph graph = read(bytes);
  graph.prune();
  return lower(graph, format());
}

template <class Kind = Error>
void expect_rejected(const std::string& bytes, const std::string& cause) {
  EXPECT_THAT([&] { lowered(bytes); }, ThrowsMessage<Kind>(HasSubstr(cause)));
}

auto named(const char* name) { return Field(&Port::name, name); }

TEST(GraphDef, PortsAreInFileOrder) {
  const Graph graph = read(node("sum", "Add", {"a", "b:0", "^waited"}) + placeholder("b") + placeholder("a") +
                           node("waited", "Neg", {"a"}) + node("idle", "NoOp", {}, "") + node("new", "Novelty", {"a"}));
  EXPECT_THAT(graph.inputs, ElementsAre(named("b"), named("a")));
  EXPECT_THAT(graph.outputs, ElementsAre(named("sum"), named("new")));
  EXPECT_EQ(format().find_value(graph, "sum:0"), graph.outputs[0].value);
  EXPECT_EQ(format().find_value(graph, "sum:1"), kNone);
}

TEST(GraphDef, EmptyShapeIsAScalarOnlyInLaterVersions) {
  EXPECT_FALSE(read(placeholder("x", "") + "versions { producer: 21 }").type(0).ranked);
  EXPECT_TRUE(read(placeholder("x", "") + "versions { producer: 22 }").type(0).ranked);
}

TEST(GraphDef, DeepGraphInReverseOrder) {
  constexpr int kDepth = 100000;
  pb::GraphDef file;
  for (int i = kDepth; i >= 0; --i) {
    pb::Node& link = *file.add_node();
    link.set_name(std::to_string(i));
    link.set_op("Link");
    if (i > 0) link.add_input(std::to_string(i - 1));
  }
  EXPECT_EQ(read(file.SerializeAsString()).nodes.back().name, std::to_string(kDepth));
}

TEST(GraphDef, BadEdges) {
  expect_rejected(node("a", "Neg", {"b"}) + node("b", "Neg", {"a"}), "depends on its own result");
  expect_rejected(node("a", "Neg", {"gone"}), "\"gone\", which is not in the graph");
  expect_rejected(placeholder("x") + placeholder("x"), "two nodes are named");
  expect_rejected(placeholder("x") + node("a", "Neg", {"x:1"}), "output 1 is read");
  expect_rejected(node("x", "Novelty") + node("a", "Neg", {"x:2147483647"}), "past the limit");
  expect_rejected(placeholder("x") + node("a", "Add", {"x"}), "it has 1 inputs, and takes 2");
}

TEST(GraphDef, AttributesAreReadOrRefused) {
  const std::string noted = kFloat + attribute("_class", "list { s: 'loc:@x' }");
  EXPECT_EQ(lowered(placeholder("x") + node("y", "Relu", {"x"}, noted)).nodes.size(), 1);
  expect_rejected<Unsupported>(placeholder("x") + node("y", "Relu", {"x"}, kFloat + attribute("leak", "f: 1")), "leak");
  expect_rejected(placeholder("x") + node("y", "LeakyRelu", {"x"}, attribute("alpha", "i: 1")), "wrong kind");
}

TEST(GraphDef, WhatOnlyPrintsIsNotRun) {
  const std::string waiting = node("group", "NoOp", {"^effect"}, "") + node("y", "Neg", {"x", "^group"});
  EXPECT_EQ(lowered(placeholder("x") + node("effect", "PrintV2", {"x"}) + waiting).nodes.size(), 1);
}

TEST(GraphDef, StateLastsUntilItIsReset) {
  const std::string variable = node("v", "VariableV2", {}, attribute("dtype", "type: DT_FLOAT"));
  const std::string text = placeholder("x") + constant(2, "float_val: 5") + variable +
                           node("v/Assign", "Assign", {"v", "c"}) + node("step", "AssignAdd", {"v", "x"}) +
                           node("y", "Neg", {"v", "^step"});
  const Session session(Model::from_bytes(Buffer::adopt(text), {.outputs = {"y"}}));
  const auto run = [&] { return to_vector<float>(session.run(std::vector{Tensor::of<float>({1, 2})})[0]); };
  EXPECT_THAT(run(), ElementsAre(-6, -7));
  EXPECT_THAT(run(), ElementsAre(-7, -9));
  const NamedTensors saved = session.state();
  session.reset();
  EXPECT_THAT(run(), ElementsAre(-6, -7));
  session.restore(saved);
  EXPECT_THAT(run(), ElementsAre(-8, -11));
}

TEST(GraphDef, LastListedElementRepeats) {
  const auto elements = [](const std::string& listed) {
    return to_vector<float>(evaluate(lowered(constant(3, listed)), {})[0]);
  };
  EXPECT_THAT(elements("float_val: 1 float_val: 2"), ElementsAre(1, 2, 2));
  EXPECT_THAT(elements(""), ElementsAre(0, 0, 0));
}

TEST(GraphDef, BadConstants) {
  expect_rejected(constant(1, "float_val: [1, 2]"), "lists 2");
  expect_rejected(constant(2, "tensor_content: 'abcd'"), "takes 8 bytes");
  expect_rejected(constant(2, "flaot_val: 1"), "flaot_val");
  expect_rejected<Unsupported>(constant(int64_t{1} << 40, "float_val: 1"), "limit memory=512M");
}

TEST(GraphDef, WeightsAreNotCopiedByLowering) {
  const Graph source = read(constant(1000, "float_val: 1") + node("y", "Identity", {"c"}));
  const auto& stored = std::get<Tensor>(source.nodes[0].op.as<Foreign>()->attributes.at("value"));
  EXPECT_EQ(evaluate(lower(source, format()), {})[0].buffer().data(), stored.buffer().data());
}

TEST(GraphDef, EveryTruncationAndDamagedByteEndsQuietly) {
  const std::string text = placeholder("x") + constant(2, "float_val: 1") + node("y", "Add", {"x", "c"});
  testing::internal::CaptureStderr();
  int rejected = 0;
  Constants none;
  for (const std::string& whole : {text, parse(text, none).SerializeAsString()}) {
    for (size_t at = 0; at < whole.size(); ++at) {
      std::string damaged = whole;
      damaged[at] = static_cast<char>(~damaged[at]);
      for (const std::string& bytes : {whole.substr(0, at), damaged}) {
        try {
          lowered(bytes);
        } catch (const Error&) {
          ++rejected;
        }
      }
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(rejected, text.size());
}

TEST(GraphDef, ForeignFilesAreNotRecognised) {
  for (const char* bytes : {"", "\x08\x07\x12\x07pytorch", "node.js is a runtime", "{\"node\": []}", "\n\nhello"}) {
    EXPECT_FALSE(format().recognises(Buffer::adopt(bytes))) << bytes;
  }
}

}  // namespace
}  // namespace nnferry::tensorflow
