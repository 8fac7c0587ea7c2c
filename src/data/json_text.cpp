#include "data/json_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "graph/message.h"

namespace nnferry {
namespace {

template <class T>
void append(std::string& text, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    text += json_string(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if (std::isfinite(value)) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  } else {
    text += std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
  }
}

template <class T>
void append_lists(std::string& text, std::span<T> values, std::span<const int64_t> shape) {
  if (shape.empty()) return append(text, values[0]);
  text += '[';
  const size_t stride = values.empty() ? 0 : values.size() / shape[0];
  for (size_t first = 0; first < values.size(); first += stride) {
    if (first > 0) text += ',';
    append_lists(text, values.subspan(first, stride), shape.subspan(1));
  }
  text += ']';
}

template <class T>
std::string lists_of(std::span<T> values, const Shape& shape) {
  std::string text;
  append_lists(text, values, shape);
  return text;
}

template <class T>
std::string lists_as(const Tensor& tensor) {
  const Tensor widened = Tensor(tensor.dtype(), tensor.shape(), tensor.buffer()).converted(data_type_of<T>);
  return lists_of(widened.values<const T>(), tensor.shape());
}

Tensor parts_of(const Tensor& complex, DataType part) {
  Shape shape = complex.shape();
  shape.push_back(2);
  return {part, shape, complex.buffer()};
}

}  // namespace

std::string json_string(std::string_view text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    std::string quoted = "\"";
    for (const unsigned char byte : text) {
      const bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
      quoted +=
          is_plain ? std::string(1, static_cast<char>(byte)) : message("\\u{:04x}", byte < 0x80 ? byte : 0xdc00 + byte);
    }
    return quoted + '"';
  }
}

std::string json_lists(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DataType::String: return lists_of(tensor.strings(), tensor.shape());
    case DataType::Bool: return lists_as<bool>(tensor);
    case DataType::UInt64: return lists_as<uint64_t>(tensor);
    case DataType::Float64: return lists_as<double>(tensor);
    case DataType::Complex64: return lists_as<float>(parts_of(tensor, DataType::Float32));
    case DataType::Complex128: return lists_as<double>(parts_of(tensor, DataType::Float64));
    default: return is_float(tensor.dtype()) ? lists_as<float>(tensor) : lists_as<int64_t>(tensor);
  }
}

}  // namespace nnferry
