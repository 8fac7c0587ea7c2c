#include "tensorflow/messages.h"

#include <algorithm>
#include <array>

#include "formats/protobuf.h"

namespace nnferry::tensorflow {
namespace {

using Kind = AttrValue::Kind;

constexpr std::array kKindNames{"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"};

Tensor decoded(pb::Tensor tensor) {
  pb::Node holder;
  *add_attribute(holder, "value").mutable_tensor() = std::move(tensor);
  const Attribute value = AttributeDecoder().decode(holder).at("value");
  if (const auto* opaque = std::get_if<Opaque>(&value)) refuse("{} cannot be read", opaque->what);
  return std::get<Tensor>(value);
}

void set_single(pb::Attribute& to, const AttrValue& value) {
  require(value.size() == 1, "an attribute that is no list has {} values", value.size());
  switch (value.kind) {
    case Kind::String: return to.set_s(value.texts.at(0));
    case Kind::Int: return to.set_i(value.integers.at(0));
    case Kind::Float: return to.set_f(value.reals.at(0));
    case Kind::Bool: return to.set_b(value.integers.at(0) != 0);
    case Kind::Type: return to.set_type(static_cast<pb::Type>(value.integers.at(0)));
    case Kind::Shape: return set_shape(*to.mutable_shape(), value.shapes.at(0));
    case Kind::Tensor: return set_tensor(*to.mutable_tensor(), value.tensors.at(0));
    case Kind::Placeholder: return to.set_placeholder(value.texts.at(0));
    case Kind::Function: return to.mutable_func()->set_name(value.texts.at(0));
  }
}

void set_list(pb::List& to, const AttrValue& value) {
  for (const std::string& text : value.texts)
    value.kind == Kind::String ? to.add_s(text) : to.add_func()->set_name(text);
  for (const int64_t integer : value.integers) {
    if (value.kind == Kind::Int) to.add_i(integer);
    if (value.kind == Kind::Bool) to.add_b(integer != 0);
    if (value.kind == Kind::Type) to.add_type(static_cast<pb::Type>(integer));
  }
  for (const float real : value.reals) to.add_f(real);
  for (const std::optional<Shape>& shape : value.shapes) set_shape(*to.add_shape(), shape);
  for (const Tensor& tensor : value.tensors) {
    pb::Tensor entry;
    set_tensor(entry, tensor);
    to.add_tensor()->ParseFromString(entry.SerializeAsString());
  }
}

/// Nothing for an empty list.
std::optional<Kind> kind_of_entries(const pb::Attribute& value) {
  const pb::List& list = value.list();
  const std::array present{value.has_s() || list.s_size() > 0,           value.has_i() || list.i_size() > 0,
                           value.has_f() || list.f_size() > 0,           value.has_b() || list.b_size() > 0,
                           value.has_type() || list.type_size() > 0,     value.has_shape() || list.shape_size() > 0,
                           value.has_tensor() || list.tensor_size() > 0, value.has_placeholder(),
                           value.has_func() || list.func_size() > 0};
  const auto* found = std::ranges::find(present, true);
  return found == present.end() ? std::nullopt : std::optional(static_cast<Kind>(found - present.begin()));
}

}  // namespace

void parse_into(protobuf::Message& parsed, std::string_view bytes, std::string_view complaint) {
  require(bytes.size() <= kLargestMessage && parsed.ParseFromArray(bytes.data(), stream_size(bytes)), "{}", complaint);
}

protobuf::UnknownFieldSet& raw_fields(protobuf::Message& message) {
  return *message.GetReflection()->MutableUnknownFields(&message);
}

const pb::Attribute* find_attribute(const pb::Node& node, std::string_view key) {
  const auto found = std::ranges::find(node.attr(), key, &pb::Node::Entry::key);
  return found == node.attr().end() ? nullptr : &found->value();
}

pb::Attribute* find_attribute(pb::Node& node, std::string_view key) {
  const auto found = std::ranges::find(*node.mutable_attr(), key, &pb::Node::Entry::key);
  return found == node.mutable_attr()->end() ? nullptr : found->mutable_value();
}

void erase_attribute(pb::Node& node, std::string_view key) {
  const auto found = std::ranges::find(node.attr(), key, &pb::Node::Entry::key);
  if (found != node.attr().end()) node.mutable_attr()->erase(found);
}

pb::Attribute to_message(const AttrValue& value) {
  if (value.message) return parsed<pb::Attribute>(*value.message, "Unparseable AttrValue proto");
  pb::Attribute attribute;
  value.is_list ? set_list(*attribute.mutable_list(), value) : set_single(attribute, value);
  return attribute;
}

AttrValue from_message(pb::Attribute attribute) {
  const std::optional<Kind> kind = kind_of_entries(attribute);
  AttrValue value{kind.value_or(Kind::Int), attribute.has_list() || !kind};
  if (attribute.has_s()) value.texts = {attribute.s()};
  if (attribute.has_placeholder()) value.texts = {attribute.placeholder()};
  if (attribute.has_func()) value.texts = {attribute.func().name()};
  if (attribute.has_i()) value.integers = {attribute.i()};
  if (attribute.has_b()) value.integers = {attribute.b() ? 1 : 0};
  if (attribute.has_type()) value.integers = {attribute.type()};
  if (attribute.has_f()) value.reals = {attribute.f()};
  if (attribute.has_shape()) value.shapes.push_back(shape_of(attribute.shape()).shape);
  if (attribute.has_tensor()) value.tensors = {decoded(std::move(*attribute.mutable_tensor()))};
  const pb::List& list = attribute.list();
  const auto append = [](auto& to, const auto& entries) { to.insert(to.end(), entries.begin(), entries.end()); };
  if (kind == Kind::String) append(value.texts, list.s());
  if (kind == Kind::Int) append(value.integers, list.i());
  if (kind == Kind::Bool) append(value.integers, list.b());
  if (kind == Kind::Type) append(value.integers, list.type());
  append(value.reals, list.f());
  for (const pb::Callee& callee : list.func()) value.texts.push_back(callee.name());
  for (const pb::Shape& shape : list.shape()) value.shapes.push_back(shape_of(shape).shape);
  for (const pb::Unread& tensor : list.tensor()) {
    value.tensors.push_back(decoded(parsed<pb::Tensor>(tensor.SerializeAsString(), "a listed tensor is damaged")));
  }
  return value;
}

std::string kind_of(const pb::Attribute& attribute) {
  const std::optional<Kind> kind = kind_of_entries(attribute);
  if (!kind) return "list";
  const std::string name = kKindNames[static_cast<int>(*kind)];
  return attribute.has_list() ? "list(" + name + ")" : name;
}

Kind entry_kind(std::string_view list) {
  const auto* found = std::ranges::find(kKindNames, list, [](const char* name) { return message("list({})", name); });
  return found == kKindNames.end() ? Kind::Int : static_cast<Kind>(found - kKindNames.begin());
}

AttrValue AttrValue::from_message(std::string_view bytes) {
  AttrValue value{.message = std::string(bytes)};
  to_message(value);
  return value;
}

std::optional<Shape> parse_shape(std::string_view bytes) {
  return shape_of(parsed<pb::Shape>(bytes, "Unparseable TensorShapeProto")).shape;
}

std::string shape_message(const std::optional<Shape>& shape) {
  pb::Shape written;
  set_shape(written, shape);
  return written.SerializeAsString();
}

}  // namespace nnferry::tensorflow
