#include "formats/tensorflow/signature.h"

#include <algorithm>
#include <charconv>

namespace nnferry::tensorflow {
namespace {

constexpr int64_t kLongestList = 1 << 16;

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Removes and returns what comes before the first `separator`, or everything if there is none.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const size_t at = text.find(separator);
  const std::string_view head = text.substr(0, at);
  text = at == std::string_view::npos ? "" : trimmed(text.substr(at + separator.size()));
  return trimmed(head);
}

template <class T>
T number(std::string_view text) {
  T value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Files do not tell empty lists of different kinds apart.
Attribute empty_list(std::string_view kind) {
  if (kind == "list(float)") return std::vector<float>();
  if (kind == "list(string)") return std::vector<std::string>();
  if (kind == "list(type)") return std::vector<DataType>();
  if (kind == "list(shape)") return std::vector<ShapeAttribute>();
  return Ints();
}

Attribute parse_value(std::string_view kind, std::string_view text) {
  if (kind == "bool") return text == "true";
  if (kind == "int") return number<int64_t>(text);
  if (kind == "float") return number<float>(text);
  if (kind == "type") return data_type_named(text).value_or(DataType::Unknown);
  if (kind == "shape") return ShapeAttribute{};
  text = text.substr(1, text.size() - 2);  // quotes or brackets
  if (kind == "string") return std::string(text);
  Attribute list = empty_list(kind);
  while (!text.empty()) {
    const std::string_view entry = take_until(text, ",");
    if (auto* reals = std::get_if<std::vector<float>>(&list)) reals->push_back(number<float>(entry));
    if (auto* integers = std::get_if<Ints>(&list)) integers->push_back(number<int64_t>(entry));
  }
  return list;
}

std::string print_value(const Attribute& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return message("{}", *truth);
  if (const auto* integer = std::get_if<int64_t>(&value)) return message("{}", *integer);
  if (const auto* real = std::get_if<float>(&value)) return message("{}", *real);
  if (const auto* dtype = std::get_if<DataType>(&value)) return nnferry::to_string(*dtype);
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + *text + "'";
  if (std::holds_alternative<ShapeAttribute>(value)) return "unknown";
  std::vector<std::string> entries;
  const auto print_all = [&](const auto* list) {
    for (size_t i = 0; list != nullptr && i < list->size(); ++i) entries.push_back(message("{}", (*list)[i]));
  };
  print_all(std::get_if<Ints>(&value));
  print_all(std::get_if<std::vector<float>>(&value));
  return "[" + join(entries) + "]";
}

std::vector<Signature::Argument> parse_arguments(std::string_view list) {
  std::vector<Signature::Argument> arguments;
  while (!list.empty()) {
    std::string_view text = take_until(list, ",");
    Signature::Argument& argument = arguments.emplace_back();
    argument.name = take_until(text, ":");
    if (text.find('*') != std::string_view::npos) argument.count = take_until(text, "*");
    argument.type = text;
  }
  return arguments;
}

std::string print_arguments(const std::vector<Signature::Argument>& arguments) {
  std::vector<std::string> parts;
  for (const auto& [name, type, count] : arguments) {
    parts.push_back(message("{}: {}{}", name, count.empty() ? "" : count + " * ", type));
  }
  return join(parts);
}

template <class T>
const T* find(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

}  // namespace

Signature::Signature(std::string_view text) {
  inputs = parse_arguments(take_until(text, "->"));
  outputs = parse_arguments(take_until(text, ";"));
  while (!text.empty()) {
    std::string_view entry = take_until(text, ";");
    Parameter& parameter = attributes.emplace_back();
    parameter.name = take_until(entry, ":");
    parameter.kind = take_until(entry, "=");
    if (!entry.empty()) parameter.preset = parse_value(parameter.kind, entry);
  }
  const auto imply = [&](const std::string& name, const char* kind) {
    auto found = std::ranges::find(attributes, name, &Parameter::name);
    if (found == attributes.end()) found = attributes.insert(found, {name, kind});
    found->describes_arguments = true;
  };
  for (const auto* side : {&inputs, &outputs}) {
    for (const Argument& argument : *side) {
      if (!argument.count.empty()) imply(argument.count, "int");
      if (!data_type_named(argument.type)) imply(argument.type, "type");
    }
  }
}

void Signature::complete(Attributes& given) const {
  for (const Parameter& parameter : attributes) {
    if (parameter.preset) given.try_emplace(parameter.name, *parameter.preset);
    const Ints* list = find<Ints>(given, parameter.name);
    if (list != nullptr && list->empty()) given[parameter.name] = empty_list(parameter.kind);
  }
}

bool Signature::is_type_list(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Parameter::name);
  return found != attributes.end() && found->kind == "list(type)";
}

std::vector<DataType> Signature::types(const std::vector<Argument>& arguments, const Attributes& given) {
  std::vector<DataType> types;
  for (const Argument& argument : arguments) {
    if (const auto* list = find<std::vector<DataType>>(given, argument.type)) {
      types.insert(types.end(), list->begin(), list->end());
      continue;
    }
    const auto* stated = find<DataType>(given, argument.type);
    const std::optional<DataType> dtype = stated != nullptr ? *stated : data_type_named(argument.type);
    if (!dtype) fail("its attribute {} is missing or is no type", argument.type);
    int64_t count = 1;
    if (!argument.count.empty()) {
      const auto* length = find<int64_t>(given, argument.count);
      if (length == nullptr) fail("its attribute {} is missing or is no integer", argument.count);
      count = *length;
      require(count >= 0 && count <= kLongestList, "its attribute {} is {}, outside the limits of 0 and {}",
              argument.count, count, kLongestList);
    }
    types.insert(types.end(), count, *dtype);
  }
  return types;
}

std::string to_string(const Signature& signature) {
  std::string text(trimmed(print_arguments(signature.inputs) + " -> " + print_arguments(signature.outputs)));
  for (const Signature::Parameter& parameter : signature.attributes) {
    text += message("; {}: {}", parameter.name, parameter.kind);
    if (parameter.preset) text += " = " + print_value(*parameter.preset);
  }
  return text;
}

}  // namespace nnferry::tensorflow
