// From a graph of Foreign nodes to the messages of a GraphDef.
#pragma once

#include "graph/foreign.h"
#include "graph/graph.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

inline pb::Type type_code(DataType dtype) { return static_cast<pb::Type>(dtype); }
void set_shape(pb::Shape& to, const std::optional<Shape>& shape);
void set_tensor(pb::Tensor& to, const Tensor& value);
void set_attribute(pb::Attribute& to, const Attribute& value);
pb::Attribute& add_attribute(pb::Node& node, const std::string& name);
/// The name itself if TensorFlow takes it for a node.
std::string acceptable(std::string name);

/// The inputs become the placeholders and the outputs the nodes that nothing consumes, both in their order, and the
/// outputs wait for the effects. Bodies become functions. The graph loses its constants, and its ports get the names of
/// their nodes. Returns the name under which the file has each value.
std::vector<std::string> encode(Graph& graph, pb::GraphDef& file);

}  // namespace nnferry::tensorflow
