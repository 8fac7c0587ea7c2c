#include "formats/tensorflow/attributes.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "formats/protobuf.h"

namespace nnferry::tensorflow {

DataType data_type(int number) {
  if (!pb::Type_IsValid(number)) return DataType::Unknown;
  constexpr int kReference = pb::DT_FLOAT_REF - pb::DT_FLOAT;
  return *data_type_named(to_string(static_cast<DataType>(number % kReference)));
}

bool is_number(DataType dtype) {
  return (is_float(dtype) || is_integer(dtype) || dtype == DataType::Bool) && dtype != DataType::Int4;
}

ShapeAttribute shape_of(const pb::Shape& shape) {
  if (shape.unknown_rank()) return {};
  Shape sizes;
  for (const pb::Shape::Dim& dim : shape.dim()) {
    require(dim.size() >= kOpen, "a shape has the size {}", dim.size());
    sizes.push_back(dim.size());
  }
  return {sizes};
}

const pb::Attribute& attribute_of(const pb::Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attr(), name, &pb::Node::Entry::key);
  return found == node.attr().end() ? pb::Attribute::default_instance() : found->value();
}

namespace {

Attribute list_of(const pb::List& list) {
  if (list.b_size() + list.tensor_size() + list.func_size() > 0) return Opaque{"a list of bools, tensors or functions"};
  if (!list.s().empty()) return std::vector<std::string>(list.s().begin(), list.s().end());
  if (!list.f().empty()) return std::vector<float>(list.f().begin(), list.f().end());
  if (!list.shape().empty()) {
    std::vector<ShapeAttribute> shapes;
    for (const pb::Shape& shape : list.shape()) shapes.push_back(shape_of(shape));
    return shapes;
  }
  if (list.type().empty()) return Ints(list.i().begin(), list.i().end());
  std::vector<DataType> types;
  for (const int number : list.type()) types.push_back(data_type(number));
  return types;
}

/// `count` elements of type Stored: those listed, and then the last of them again and again. None listed means zeros.
template <class Stored, class List>
Buffer expand(const List& listed, int64_t count) {
  require(listed.size() <= count, "a constant of {} elements lists {}", count, listed.size());
  if (listed.empty()) return Buffer::zeros(count * sizeof(Stored));
  Buffer buffer = Buffer::allocate(count * sizeof(Stored));
  auto* first = reinterpret_cast<Stored*>(buffer.data());
  Stored* rest = std::copy(listed.begin(), listed.end(), first);
  std::fill(rest, first + count, rest[-1]);
  return buffer;
}

Buffer listed_elements(const pb::Tensor& tensor, DataType dtype, int64_t count) {
  using enum DataType;
  switch (dtype) {
    case Float32: return expand<float>(tensor.float_val(), count);
    case Float64: return expand<double>(tensor.double_val(), count);
    case Float16:
    case BFloat16: return expand<uint16_t>(tensor.half_val(), count);
    case Bool: return expand<bool>(tensor.bool_val(), count);
    case Int64: return expand<int64_t>(tensor.int64_val(), count);
    case UInt32: return expand<uint32_t>(tensor.uint32_val(), count);
    case UInt64: return expand<uint64_t>(tensor.uint64_val(), count);
    default: break;
  }
  switch (element_size(dtype)) {
    case 1: return expand<uint8_t>(tensor.int_val(), count);
    case 2: return expand<uint16_t>(tensor.int_val(), count);
    default: return expand<int32_t>(tensor.int_val(), count);
  }
}

Tensor listed_strings(pb::Tensor& tensor, const Shape& shape) {
  auto& listed = *tensor.mutable_string_val();
  Tensor result(DataType::String, shape);
  require(listed.size() <= result.size(), "a constant of {} elements lists {}", result.size(), listed.size());
  const auto rest = std::move(listed.begin(), listed.end(), result.strings().begin());
  if (!listed.empty()) std::fill(rest, result.strings().end(), rest[-1]);
  return result;
}

/// The lengths of all strings as varints, and then their bytes.
Tensor packed_strings(std::string_view bytes, const Shape& shape) {
  require(element_count(shape) <= std::ssize(bytes), "a constant of strings is truncated");
  protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()), stream_size(bytes));
  Tensor result(DataType::String, shape);
  std::vector<int> lengths(result.size());
  bool whole = std::ranges::all_of(lengths, [&](int& length) { return in.ReadVarintSizeAsInt(&length); });
  for (size_t i = 0; i < lengths.size(); ++i) whole = whole && in.ReadString(&result.strings()[i], lengths[i]);
  require(whole, "a constant of strings is truncated");
  return result;
}

/// What one more element takes in memory.
int64_t repeated_size(const pb::Tensor& tensor, DataType dtype) {
  if (dtype != DataType::String) return static_cast<int64_t>(element_size(dtype));
  return int64_t{sizeof(std::string)} + (tensor.string_val().empty() ? 0 : std::ssize(*tensor.string_val().rbegin()));
}

}  // namespace

Attributes AttributeDecoder::decode(pb::Node& node) {
  Attributes attributes;
  for (pb::Node::Entry& entry : *node.mutable_attr()) {
    if (entry.key().starts_with('_')) continue;
    attributes.insert_or_assign(entry.key(), entry.value().has_tensor()
                                                 ? decode(*entry.mutable_value()->mutable_tensor())
                                                 : plain_value(entry.value()));
  }
  return attributes;
}

Attribute plain_value(const pb::Attribute& attribute) {
  switch (attribute.kind_case()) {
    case pb::Attribute::kS: return attribute.s();
    case pb::Attribute::kI: return attribute.i();
    case pb::Attribute::kF: return attribute.f();
    case pb::Attribute::kB: return attribute.b();
    case pb::Attribute::kType: return data_type(attribute.type());
    case pb::Attribute::kShape: return shape_of(attribute.shape());
    case pb::Attribute::kTensor: return Opaque{"a tensor"};
    case pb::Attribute::kFunc: return Opaque{"a function"};
    case pb::Attribute::kPlaceholder: return Opaque{"a parameter of a function"};
    default: return list_of(attribute.list());  // early files leave an empty list unset
  }
}

Attribute AttributeDecoder::decode(pb::Tensor& tensor) {
  const DataType dtype = data_type(tensor.dtype());
  const bool is_text = dtype == DataType::String;
  if (!is_number(dtype) && !is_text) return Opaque{message("a tensor of type {}", dtype)};
  const std::optional<Shape> shape = shape_of(tensor.tensor_shape()).shape;
  require(shape.has_value(), "a constant has no rank");
  if (!tensor.tensor_content().empty()) {
    if (is_text) return packed_strings(tensor.tensor_content(), *shape);
    return Tensor(dtype, *shape, Buffer::adopt(std::move(*tensor.mutable_tensor_content())));
  }
  const int64_t count = element_count(*shape);
  const int64_t growth = is_text ? checked_product(count - tensor.string_val_size(), repeated_size(tensor, dtype))
                                 : count * repeated_size(tensor, dtype) - static_cast<int64_t>(tensor.ByteSizeLong());
  if (growth > room_) return Opaque{"a repeated value that takes the file's constants " + past(Limit::Memory)};
  room_ -= std::max<int64_t>(growth, 0);
  return is_text ? listed_strings(tensor, *shape) : Tensor(dtype, *shape, listed_elements(tensor, dtype, count));
}

}  // namespace nnferry::tensorflow
