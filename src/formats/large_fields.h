// Protobuf copies each field of bytes into a string, whose memory is many times as slow to come by as a Buffer's.
// So weights are kept from it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

/// From a message to one of its fields.
struct FieldStep {
  int number;
  bool is_repeated = false;
};

struct LargeField {
  std::vector<int> indices;  ///< One for each repeated field on the way to it.
  std::string_view bytes;    ///< Within the message.
};

/// A binary message, apart from the large fields at the end of a path. A part that is damaged, or that states a single
/// field twice, is left as it is.
class SplitMessage {
 public:
  SplitMessage(std::string_view message, std::span<const FieldStep> path);

  /// The message in which those fields are empty.
  std::string_view rest() const { return rest_ ? *rest_ : whole_; }
  const std::vector<LargeField>& large_fields() const { return large_; }

 private:
  /// Nothing if the message has no such field.
  std::optional<std::string> split(std::string_view message, std::span<const FieldStep> path,
                                   const std::vector<int>& indices);

  std::string_view whole_;
  std::vector<LargeField> large_;
  std::optional<std::string> rest_;
};

}  // namespace nnferry
