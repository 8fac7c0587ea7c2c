#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace nnferry {

struct Fact;
struct NamedFact;
using FactList = std::vector<Fact>;
/// In the order in which people should read them. Names are distinct.
using Facts = std::vector<NamedFact>;

/// Something that a file says and that only its format has, such as the chip that it is for. Facts nest as JSON does:
///
///     Facts{{"chip", "A311D"}, {"partitions", FactList{Facts{{"kind", "weights"}, {"bytes", 4096}}}}}
struct Fact {
  /// std::monostate stands for "not known".
  std::variant<std::monostate, bool, int64_t, double, std::string, FactList, Facts> value;

  // NOLINTBEGIN(google-explicit-constructor)
  Fact();
  template <std::integral T>
  Fact(T number);
  template <std::floating_point T>
  Fact(T number);
  template <std::convertible_to<std::string_view> T>
  Fact(const T& text);
  Fact(FactList list);
  Fact(Facts members);
  // NOLINTEND(google-explicit-constructor)
};

struct NamedFact {
  std::string name;
  Fact fact;
};

// These need NamedFact whole.
inline Fact::Fact() = default;
template <std::integral T>
Fact::Fact(T number) : value(static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, int64_t>>(number)) {}
template <std::floating_point T>
Fact::Fact(T number) : value(static_cast<double>(number)) {}
template <std::convertible_to<std::string_view> T>
Fact::Fact(const T& text) : value(std::string(std::string_view(text))) {}
inline Fact::Fact(FactList list) : value(std::move(list)) {}
inline Fact::Fact(Facts members) : value(std::move(members)) {}

}  // namespace nnferry
