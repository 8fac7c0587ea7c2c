// From the attributes of a GraphDef's nodes to ours.
#pragma once

#include "graph/foreign.h"
#include "graph/limits.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

DataType data_type(int number);
/// Whether files store elements of this type as a Tensor does.
bool is_number(DataType dtype);
ShapeAttribute shape_of(const pb::Shape& shape);
/// An empty attribute if the node has none of that name.
const pb::Attribute& attribute_of(const pb::Node& node, std::string_view name);

/// For one that holds no tensor.
Attribute plain_value(const pb::Attribute& attribute);

/// One per file, since it limits how far all of the file's constants together may grow.
class AttributeDecoder {
 public:
  /// Moves the bytes of tensors out of `node`. Attributes that start with "_" are notes, and are dropped.
  Attributes decode(pb::Node& node);

 private:
  Attribute decode(pb::Tensor& tensor);

  /// Bytes left for repeating the last element of constants.
  int64_t room_ = limit(Limit::Memory);
};

}  // namespace nnferry::tensorflow
