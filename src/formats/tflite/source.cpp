#include "formats/tflite/source.h"

#include <algorithm>

#include "formats/tflite/codec.h"
#include "formats/tflite/options.h"
#include "formats/tflite/sparse.h"
#include "graph/limits.h"

namespace nnferry::tflite {

Source::Source(const Buffer& bytes)
    : bytes_(bytes),
      // Past 2 GB lie only weights, which the buffers refer to by their offsets.
      size_(std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
      verifier_(reinterpret_cast<const uint8_t*>(bytes.data()), size_, /*max_depth=*/16, /*max_tables=*/size_),
      allowance_(16 * bytes.size() + (1 << 20)) {
  require(fb::VerifyModelBuffer(verifier_), "{}", kDamaged);
  model_ = fb::GetModel(bytes.data());
  if (model_->version() != kSchemaVersion) refuse("version {} of the TFLite format is unknown", model_->version());
}

void Source::spend(size_t count) {
  require(count <= allowance_, "its tables share far too much: {}", kDamaged);
  allowance_ -= count;
}

void Source::count_expansion(const Type& type) {
  validate(type);
  if (type.count() > (limit(Limit::Memory) - expanded_) / std::max<int64_t>(element_size(type.dtype), 1))
    fail("with it, the sparse and variable tensors, made dense, are {}", past(Limit::Memory));
  expanded_ += type.bytes();
}

std::string Source::text(const flatbuffers::String* string) {
  spend(flatbuffers::VectorLength(string));
  return flatbuffers::GetString(string);
}

Buffer Source::stored_bytes(const flatbuffers::Vector<uint8_t>* list, uint64_t offset, uint64_t size) const {
  if (offset > 1) return at_place(kDamaged, [&] { return bytes_.slice(offset, size); });
  if (list == nullptr) return {};
  return bytes_.slice(reinterpret_cast<const std::byte*>(list->data()) - bytes_.data(), list->size());
}

Buffer Source::data(uint32_t buffer) const {
  if (buffer == 0) return {};
  const fb::Buffer& stored = *entry(model_->buffers(), buffer, "buffer");
  return stored_bytes(stored.data(), stored.offset(), stored.size());
}

const flatbuffers::Table* Source::verified(const void* table) {
  const auto* fields = static_cast<const flatbuffers::Table*>(table);
  require(fields->VerifyTableStart(verifier_) && verifier_.EndTable(), "{}", kDamaged);
  const auto [list_size, size] = table_sizes(*fields);
  require(verifier_.VerifyFromPointer(static_cast<const uint8_t*>(table), size), "{}", kDamaged);
  spend(list_size + size);
  return fields;
}

Quantization Source::read_quantization(const fb::Quantization& stored) {
  Quantization q{items(stored.scale()), items(stored.zero_point())};
  if (q.empty() || q.scales == std::vector{0.0f}) return {};
  if (q.zero_points.size() <= 1) q.zero_points.resize(q.scales.size(), q.zero_points.empty() ? 0 : +q.zero_points[0]);
  require(q.zero_points.size() == q.scales.size(), "scales and zero points differ in number: {}", kDamaged);
  if (q.per_channel()) q.axis = stored.quantized_dimension();
  return q;
}

Type Source::read_type(const fb::Tensor& tensor, std::string& obstacle) {
  const auto sizes = items(tensor.shape()), open = items(tensor.shape_signature());
  Shape shape(sizes.begin(), sizes.end());
  for (size_t axis = 0; open.size() == shape.size() && axis < shape.size(); ++axis) {
    if (open[axis] == kOpen && data(tensor.buffer()).empty() && !tensor.is_variable()) shape[axis] = kOpen;
  }
  Type type{{}, to_dims(shape)};
  try {
    type.dtype = DataType::Deserialize(tensor.type());
    if (element_size(type.dtype) == 0 && type.dtype != Dtype::Resource && type.dtype != Dtype::String) {
      obstacle = message("{} tensors are not supported", type.dtype);
    }
  } catch (const Unsupported& error) {
    obstacle = error.what();
  }
  const fb::Quantization* quantization = is_integer(type.dtype) ? tensor.quantization() : nullptr;
  if (quantization != nullptr && quantization->details_kind() != 0) {
    if (blocks_of(tensor) == nullptr) obstacle = "custom, multi-axis and such blockwise quantisation are not supported";
  } else if (quantization != nullptr) {
    type.quantization = read_quantization(*quantization);
  }
  if (tensor.sparsity() != nullptr && type.dtype == Dtype::Int4) obstacle = "sparse int4 is not supported";
  if (tensor.sparsity() != nullptr && type.dtype == Dtype::String) obstacle = "sparse strings are not supported";
  if (tensor.external_buffer() != 0) obstacle = "weights in external files are not supported";
  return type;
}

std::vector<int32_t> Source::read_indices(fb::Indices kind, const void* table) {
  const auto widened = [&](const auto* stored) {
    const auto values = items(stored->values());
    return std::vector<int32_t>(values.begin(), values.end());
  };
  switch (table != nullptr ? kind : fb::Indices::NONE) {
    case fb::Indices::Int32s: return widened(static_cast<const fb::Int32s*>(table));
    case fb::Indices::UInt16s: return widened(static_cast<const fb::UInt16s*>(table));
    case fb::Indices::UInt8s: return widened(static_cast<const fb::UInt8s*>(table));
    default: return {};
  }
}

Buffer Source::read_sparse(const fb::Sparsity& stored, const Type& type, const Buffer& elements) {
  count_expansion(type);
  spend(elements.size());
  Sparsity sparsity{items(stored.order()), items(stored.blocked_axes()), {}};
  for (const fb::SparseLevel* level : items(stored.levels())) {
    require(level->format() == 0 || level->format() == 1, "its sparse format {} is unknown: {}", level->format(),
            kDamaged);
    sparsity.levels.push_back({level->format() == 1, level->size(),
                               read_indices(level->segments_type(), level->segments()),
                               read_indices(level->indices_type(), level->indices())});
  }
  return at_place(kDamaged, [&] { return densify(type, sparsity, elements); });
}

Tensor Source::read_constant(const fb::Tensor& tensor, const Type& type) {
  if (type.dtype == Dtype::Resource) return {};
  Buffer bytes = data(tensor.buffer());
  if (tensor.sparsity() != nullptr) bytes = read_sparse(*tensor.sparsity(), type, bytes);
  if (bytes.empty() && element_count(type.dims) != 0) return {};
  // The wide ones are sizes, positions or biases, and a bias takes its scale from its operator whatever the file says.
  const Quantization quantization = element_size(type.dtype) >= 4 ? Quantization() : type.quantization;
  Tensor constant = DataBuffer::Deserialize(type.dtype, type.shape(), bytes, quantization);
  if (constant.buffer().data() != bytes.data()) spend(bytes.size());
  return constant;
}

}  // namespace nnferry::tflite
