// What the formats that are built on Protocol Buffers share.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace nnferry {

namespace protobuf = google::protobuf;

inline constexpr size_t kLargestMessage = std::numeric_limits<int>::max();  // protobuf's own limit

inline int stream_size(std::string_view bytes) { return static_cast<int>(std::min(bytes.size(), kLargestMessage)); }

std::string_view without_byte_order_mark(std::string_view text);

/// The name of the field with which a message in text form starts. Empty if the bytes are no such text.
std::string first_field_of_text(std::string_view bytes);

/// Unknown fields are skipped in the message types whose full names hold `lenient_in`, and are errors elsewhere.
void parse_text(std::string_view text, protobuf::Message& file, const std::string& lenient_in);

}  // namespace nnferry
