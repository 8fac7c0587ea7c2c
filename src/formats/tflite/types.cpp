#include "nnferry/tflite/types.h"

#include <algorithm>
#include <array>
#include <bit>

#include "graph/type.h"

namespace nnferry::tflite {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are shared with little-endian files");

/// Both directions of a mapping, from one list in which a value's position is its code in the file.
template <class T, size_t kCount>
struct Mapping {
  const char* what;
  std::array<T, kCount> values;

  int8_t serialize(T value) const {
    const auto found = std::ranges::find(values, value);
    if (found != values.end()) return static_cast<int8_t>(found - values.begin());
    if constexpr (requires { to_string(value); }) refuse("TFLite has no {} {}", what, value);
    refuse("TFLite has no {} {}", what, static_cast<int>(value));
  }

  T deserialize(int code) const {
    if (code < 0 || code >= std::ssize(values)) refuse("TFLite's {} {} is not supported", what, code);
    return values[code];
  }
};

template <class T, size_t kCount>
Mapping(const char*, std::array<T, kCount>) -> Mapping<T, kCount>;

using enum nnferry::DataType;
using enum PaddingType;
using enum FusedActivationFunctionType;

constexpr Mapping kTypes{
    "tensor type", std::array{Float32, Float16, Int32, UInt8, Int64, String, Bool, Int16, Complex64, Int8, Float64,
                              Complex128, UInt64, Resource, Variant, UInt32, UInt16, Int4, BFloat16}};
constexpr Mapping kPaddings{"padding", std::array{Same, Valid}};
constexpr Mapping kActivations{"fused activation", std::array{None, Relu, Relu1, Relu6, Tanh, SignBit}};

/// Of two int4 values in a byte, the first is in the low half.
int nibble_shift(int64_t index) { return index % 2 == 0 ? 0 : 4; }

// Strings are stored as their count, where each starts, where the last ends, all as int32, and then their bytes.

Buffer packed_strings(std::span<const std::string> strings) {
  std::vector<int64_t> head{std::ssize(strings), (std::ssize(strings) + 2) * int64_t{sizeof(int32_t)}};
  for (const std::string& string : strings) head.push_back(head.back() + std::ssize(string));
  if (head.back() != static_cast<int32_t>(head.back())) refuse("TFLite's strings end at 2 GiB");
  std::string bytes(Tensor::of(head).converted(Int32).buffer().text());
  for (const std::string& string : strings) bytes += string;
  return Buffer::adopt(std::move(bytes));
}

Tensor unpacked_strings(const Shape& shape, const Buffer& bytes) {
  const int64_t count = element_count(shape), size = std::ssize(bytes.text());
  if (count == 0) return {String, shape};
  require(count + 2 <= size / int64_t{sizeof(int32_t)}, "{} bytes cannot hold {} strings", size, count);
  const auto head = to_vector<int64_t>({Int32, {count + 2}, bytes.slice(0, (count + 2) * sizeof(int32_t))});
  require(head[0] == count && head[1] >= 0 && std::is_sorted(head.begin() + 1, head.end()) && head.back() <= size,
          "its {} strings are damaged", count);
  Tensor tensor(String, shape);
  for (int64_t i = 0; i < count; ++i) tensor.strings()[i] = bytes.text().substr(head[i + 1], head[i + 2] - head[i + 1]);
  return tensor;
}

}  // namespace

int8_t DataType::Serialize(nnferry::DataType type) { return kTypes.serialize(type); }
nnferry::DataType DataType::Deserialize(int tensor_type) { return kTypes.deserialize(tensor_type); }

int8_t Padding::Serialize(PaddingType padding) { return kPaddings.serialize(padding); }
PaddingType Padding::Deserialize(int padding) { return kPaddings.deserialize(padding); }

int8_t ActivationFunction::Serialize(FusedActivationFunctionType activation) {
  return kActivations.serialize(activation);
}
FusedActivationFunctionType ActivationFunction::Deserialize(int activation) {
  return kActivations.deserialize(activation);
}

Buffer DataBuffer::Serialize(const Tensor& tensor) {
  DataType::Serialize(tensor.dtype());
  if (tensor.dtype() == String) return packed_strings(tensor.strings());
  if (tensor.dtype() != Int4) return tensor.buffer();
  Buffer packed = Buffer::zeros(ceil_div(tensor.size(), 2));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int value = std::to_integer<int8_t>(tensor.buffer().data()[i]);  // NOLINT(bugprone-signed-char-misuse)
    require(value >= -8 && value <= 7, "{} does not fit in int4", value);
    packed.data()[i / 2] |= static_cast<std::byte>((value & 0xf) << nibble_shift(i));
  }
  return packed;
}

Tensor DataBuffer::Deserialize(nnferry::DataType type, const Shape& shape, const Buffer& bytes,
                               const Quantization& quantization) {
  DataType::Serialize(type);
  if (type == String) return unpacked_strings(shape, bytes);
  if (type != Int4) return {type, shape, bytes, quantization};
  const size_t needed = ceil_div(element_count(shape), 2);
  require(bytes.size() == needed, "int4 {} takes {} bytes, not {}", shape, needed, bytes.size());
  Tensor tensor(type, shape, quantization);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int nibble = std::to_integer<int>(bytes.data()[i / 2] >> nibble_shift(i)) & 0xf;
    tensor.buffer().data()[i] = static_cast<std::byte>(nibble < 8 ? nibble : nibble - 16);
  }
  return tensor;
}

}  // namespace nnferry::tflite
