#include "words.h"

#include <charconv>
#include <cmath>

namespace nnferry::cli {
namespace {

template <class T>
std::optional<T> number_in(const std::string& text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::vector<std::string> split(const std::string& text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

std::optional<Shape> shape_in(const std::string& text) {
  Shape shape;
  for (const std::string& part : split(text, "x,")) {
    const std::optional<int64_t> size = part == "?" ? kOpen : number_in<int64_t>(part);
    if (!size || *size < kOpen) return {};
    shape.push_back(*size);
  }
  return shape;
}

std::optional<float> finite_number_in(const std::string& text) {
  const std::optional<float> number = number_in<float>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace nnferry::cli
