#include <gmock/gmock.h>

#include "graph/foreign.h"
#include "graph/graph.h"

namespace nnferry {
namespace {

TEST(Prune, KeepsTheBodyOfALoop) {
  Graph graph;
  const ValueId start = graph.add_value({}), merged = graph.add_value({}), next = graph.add_value({});
  graph.nodes.push_back({Foreign{"Merge"}, {start, next}, {merged}, "merge"});
  graph.nodes.push_back({Foreign{"Step"}, {merged}, {next}, "body"});
  graph.nodes.push_back({Foreign{"Step"}, {merged}, {graph.add_value({})}, "unused"});
  graph.inputs = {{"start", start}};
  graph.outputs = {{"merged", merged}};
  graph.prune();
  using testing::Field;
  EXPECT_THAT(graph.nodes, testing::ElementsAre(Field(&Node::name, "merge"), Field(&Node::name, "body")));
}

}  // namespace
}  // namespace nnferry
