#include "formats/tensorflow/constants.h"

#include <algorithm>
#include <array>

#include "formats/large_fields.h"
#include "formats/protobuf.h"
#include "formats/tensorflow/attributes.h"

namespace nnferry::tensorflow {
namespace {

constexpr auto kPathToContent = std::to_array<FieldStep>({{pb::GraphDef::kNodeFieldNumber, true},
                                                          {pb::Node::kAttrFieldNumber, true},
                                                          {pb::Node::Entry::kValueFieldNumber},
                                                          {pb::Attribute::kTensorFieldNumber},
                                                          {pb::Tensor::kTensorContentFieldNumber}});

/// Empty for all but sound numbers. The usual way reads the others, or says what is wrong with them.
Tensor numbers_in(const pb::Tensor& head, std::string_view content) {
  try {
    const DataType dtype = data_type(head.dtype());
    const std::optional<Shape> shape = shape_of(head.tensor_shape()).shape;
    return is_number(dtype) && shape ? Tensor(dtype, *shape, Buffer::copy_of(content.data(), content.size()))
                                     : Tensor();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool parse_apart(std::string_view bytes, pb::GraphDef& file, Constants& constants) {
  const SplitMessage parts(bytes, kPathToContent);
  if (bytes.size() > kLargestMessage || !file.ParseFromArray(parts.rest().data(), stream_size(parts.rest())))
    return false;
  for (const auto& [indices, content] : parts.large_fields()) {
    pb::Node& node = *file.mutable_node(indices[0]);
    pb::Node::Entry& entry = *node.mutable_attr(indices[1]);
    if (!entry.value().has_tensor()) continue;  // a field of another kind has replaced it
    constexpr int kMostAttributes = 16;
    const bool is_value = node.op() == "Const" && entry.key() == "value" && node.attr_size() <= kMostAttributes &&
                          std::ranges::count(node.attr(), "value", &pb::Node::Entry::key) == 1;
    if (Tensor value = is_value ? numbers_in(entry.value().tensor(), content) : Tensor()) {
      constants[node.name()] = std::move(value);
    } else {
      entry.mutable_value()->mutable_tensor()->set_tensor_content(content.data(), content.size());
    }
  }
  return true;
}

}  // namespace nnferry::tensorflow
