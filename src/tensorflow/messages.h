// Small services on protobuf messages, also on those of which our schema keeps only the bytes.
#pragma once

#include <google/protobuf/unknown_field_set.h>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/encode.h"
#include "nnferry/tensorflow/attribute.h"

namespace nnferry::tensorflow {

/// Throws Error, with `complaint` for a message, if the bytes are none of this type.
void parse_into(google::protobuf::Message& parsed, std::string_view bytes, std::string_view complaint);

template <class Message>
Message parsed(std::string_view bytes, std::string_view complaint) {
  Message result;
  parse_into(result, bytes, complaint);
  return result;
}

/// The fields that the schema does not name. For pb::Unread, that is all of them.
google::protobuf::UnknownFieldSet& raw_fields(google::protobuf::Message& message);

/// Null if the node has none of that name.
const pb::Attribute* find_attribute(const pb::Node& node, std::string_view key);
pb::Attribute* find_attribute(pb::Node& node, std::string_view key);
void erase_attribute(pb::Node& node, std::string_view key);

pb::Attribute to_message(const AttrValue& value);
/// An empty list is given as one of integers.
AttrValue from_message(pb::Attribute attribute);
/// TensorFlow's word for the kind, such as "list(int)". An empty list is "list".
std::string kind_of(const pb::Attribute& attribute);
/// The kind of the entries of a list that TensorFlow calls so.
AttrValue::Kind entry_kind(std::string_view list);

}  // namespace nnferry::tensorflow
