// How a file says which operator a node is: by a family and a number. A custom operator's number is a hash of its name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nnferry::samediff {

inline constexpr int8_t kCustomFamily = 21, kLogicFamily = 119;

struct OperatorCode {
  int8_t family;
  int64_t number;
  bool operator==(const OperatorCode&) const = default;
};

/// Where a name has both forms, this is the legacy one, as it is in Java.
OperatorCode code_of(std::string_view name);
/// The name in the operator table. As in Java, a known number counts for more than the name beside it. Empty for a
/// legacy number that is not known.
std::string name_of(OperatorCode code, std::string_view stated_name);

}  // namespace nnferry::samediff
