#include "formats/protobuf.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include "graph/message.h"

namespace nnferry {
namespace {

/// Keeps the first complaint, which protobuf would otherwise log.
class Complaint final : public protobuf::io::ErrorCollector {
 public:
  explicit Complaint(std::string lenient_in = "") : lenient_in_(std::move(lenient_in)) {}

  void AddError(int line, int /*column*/, const std::string& text) override {
    if (first.empty()) first = message("line {}: {}", line + 1, text);
  }
  /// Unknown fields are warnings.
  void AddWarning(int line, int column, const std::string& text) override {
    if (text.find(lenient_in_) == std::string::npos) AddError(line, column, text);
  }

  std::string first;

 private:
  std::string lenient_in_;
};

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string first_field_of_text(std::string_view bytes) {
  constexpr size_t kLongestHeader = 1 << 16;
  const std::string_view start = without_byte_order_mark(bytes).substr(0, kLongestHeader);
  protobuf::io::ArrayInputStream stream(start.data(), stream_size(start));
  Complaint complaint;
  protobuf::io::Tokenizer tokens(&stream, &complaint);
  tokens.set_comment_style(protobuf::io::Tokenizer::SH_COMMENT_STYLE);
  const auto next = [&] { return tokens.Next() ? tokens.current().text : ""; };
  const std::string field = next(), opening = next();
  return opening == "{" || opening == ":" || opening == "<" ? field : "";
}

void parse_text(std::string_view text, protobuf::Message& file, const std::string& lenient_in) {
  text = without_byte_order_mark(text);
  protobuf::io::ArrayInputStream stream(text.data(), stream_size(text));
  Complaint complaint(lenient_in);
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(100);
  const bool parsed = parser.Parse(&stream, &file);
  require(parsed && complaint.first.empty(), "the {} text is cut short or damaged: {} Mend it, or export it again",
          file.GetDescriptor()->name(), complaint.first);
}

}  // namespace nnferry
