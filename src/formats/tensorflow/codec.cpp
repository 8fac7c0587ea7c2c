#include "formats/tensorflow/codec.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/text_format.h>

#include "formats/protobuf.h"
#include "formats/size_limit.h"
#include "graph/message.h"

namespace nnferry::tensorflow {
namespace {

/// A node, with its name and then its operator: the fields 1, 1 and 2.
bool is_binary(std::string_view bytes) {
  protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()), stream_size(bytes));
  int length = 0;
  const auto enters = [&](uint32_t field) {
    return in.ReadTag() == (field << 3 | 2) && in.ReadVarintSizeAsInt(&length);
  };
  const bool has_node = enters(1);
  return has_node && enters(1) && in.Skip(length) && enters(2);
}

/// Descriptors take long to build, so only text asks for them.
bool is_text(std::string_view bytes) {
  const std::string field = first_field_of_text(bytes);
  return !field.empty() && pb::GraphDef::descriptor()->FindFieldByName(field) != nullptr;
}

template <class File, class Parse>
File parse_as(std::string_view kind, std::string_view bytes, bool binary, Parse parse_binary) {
  require(bytes.size() <= kLargestMessage, "a {} cannot be larger than 2 GiB", kind);
  File file;
  if (binary) {
    require(parse_binary(file), "the {} is truncated or damaged; fetch or export it again", kind);
  } else {
    // Outside the parts that are skipped, a misspelt field would change the result.
    parse_text(bytes, file, pb::Unread::descriptor()->full_name());
  }
  return file;
}

/// Version 1 of the schema, and then a graph.
bool is_binary_saved_model(std::string_view bytes) { return bytes.starts_with("\x08\x01\x12"); }

}  // namespace

bool starts_like_graphdef(std::string_view bytes) { return is_binary(bytes) || is_text(bytes); }

bool starts_like_saved_model(std::string_view bytes) {
  return is_binary_saved_model(bytes) || without_byte_order_mark(bytes).starts_with("saved_model_schema_version");
}

pb::GraphDef parse(std::string_view bytes, Constants& constants) {
  return parse_as<pb::GraphDef>("GraphDef", bytes, is_binary(bytes),
                                [&](pb::GraphDef& file) { return parse_apart(bytes, file, constants); });
}

pb::SavedModel parse_saved_model(std::string_view bytes) {
  return parse_as<pb::SavedModel>("SavedModel", bytes, is_binary_saved_model(bytes), [&](pb::SavedModel& file) {
    return file.ParseFromArray(bytes.data(), stream_size(bytes));
  });
}

std::string serialize(const protobuf::Message& file, bool as_text) {
  expect_below_2_gib("a GraphDef", file.ByteSizeLong());
  if (!as_text) return file.SerializeAsString();
  std::string text;
  require(protobuf::TextFormat::PrintToString(file, &text), "the GraphDef is too large to be written as text");
  expect_below_2_gib("a GraphDef", text.size());
  return text;
}

}  // namespace nnferry::tensorflow
