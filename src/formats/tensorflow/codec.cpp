#include "formats/tensorflow/codec.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <limits>

#include "graph/message.h"

namespace nnferry::tensorflow {
namespace {

namespace protobuf = google::protobuf;

constexpr size_t kLargestFile = std::numeric_limits<int>::max();  // protobuf's own limit

int stream_size(std::string_view bytes) { return static_cast<int>(std::min(bytes.size(), kLargestFile)); }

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

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Keeps the first complaint, which protobuf would otherwise log.
class Complaint final : public protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int /*column*/, const std::string& text) override {
    if (first.empty()) first = message("line {}: {}", line + 1, text);
  }
  /// Unknown fields are warnings. Outside the parts that are skipped, a misspelt one would change the result.
  void AddWarning(int line, int column, const std::string& text) override {
    if (text.find(pb::Unread::descriptor()->full_name()) == std::string::npos) AddError(line, column, text);
  }

  std::string first;
};

/// A field of a GraphDef, and then its value.
bool is_text(std::string_view bytes) {
  constexpr size_t kLongestHeader = 1 << 16;
  const std::string_view start = without_byte_order_mark(bytes).substr(0, kLongestHeader);
  protobuf::io::ArrayInputStream stream(start.data(), stream_size(start));
  Complaint complaint;
  protobuf::io::Tokenizer tokens(&stream, &complaint);
  tokens.set_comment_style(protobuf::io::Tokenizer::SH_COMMENT_STYLE);
  const auto next = [&] { return tokens.Next() ? tokens.current().text : ""; };
  const std::string field = next(), opening = next();
  return (opening == "{" || opening == ":" || opening == "<") &&
         pb::GraphDef::descriptor()->FindFieldByName(field) != nullptr;
}

void parse_text(std::string_view text, protobuf::Message& file) {
  protobuf::io::ArrayInputStream stream(text.data(), stream_size(text));
  Complaint complaint;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(100);
  const bool parsed = parser.Parse(&stream, &file);
  require(parsed && complaint.first.empty(), "the {} text is cut short or damaged: {} Mend it, or export it again",
          file.GetDescriptor()->name(), complaint.first);
}

template <class File>
File parse_as(std::string_view bytes, bool binary) {
  const std::string& kind = File::descriptor()->name();
  require(bytes.size() <= kLargestFile, "a {} cannot be larger than 2 GiB", kind);
  File file;
  if (binary) {
    require(file.ParseFromArray(bytes.data(), stream_size(bytes)),
            "the {} is truncated or damaged; fetch or export it again", kind);
  } else {
    parse_text(without_byte_order_mark(bytes), file);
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

pb::GraphDef parse(std::string_view bytes) { return parse_as<pb::GraphDef>(bytes, is_binary(bytes)); }

pb::SavedModel parse_saved_model(std::string_view bytes) {
  return parse_as<pb::SavedModel>(bytes, is_binary_saved_model(bytes));
}

std::string serialize(const pb::GraphDef& file, bool as_text) {
  const auto expect_fits = [](size_t size) {
    if (size > kLargestFile) refuse("a GraphDef cannot be larger than 2 GiB, and this one needs {} bytes", size);
  };
  expect_fits(file.ByteSizeLong());
  if (!as_text) return file.SerializeAsString();
  std::string text;
  require(protobuf::TextFormat::PrintToString(file, &text), "the GraphDef is too large to be written as text");
  expect_fits(text.size());
  return text;
}

}  // namespace nnferry::tensorflow
