#include "formats/samediff/arrays.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "graph/limits.h"
#include "ops/movement.h"

namespace nnferry::samediff {
namespace {

using namespace nd4j::graph;  // NOLINT(google-build-using-namespace): the generated enumerators have prefixes

constexpr int64_t kEmpty = 1 << 3, kUnsigned = 1 << 23;
constexpr int64_t kNotDense = 1 << 1 | 1 << 2 | 1 << 4;  // sparse, compressed or ragged

struct TypeRow {
  DType code;
  DataType dtype;
  int64_t flags;  ///< 0 for a type that is not written.
};

constexpr auto kTypes = std::to_array<TypeRow>({
    {DType_BFLOAT16, DataType::BFloat16, 1 << 11},
    {DType_HALF, DataType::Float16, 1 << 12},
    {DType_FLOAT, DataType::Float32, 1 << 13},
    {DType_DOUBLE, DataType::Float64, 1 << 14},
    {DType_INT8, DataType::Int8, 1 << 15},
    {DType_INT16, DataType::Int16, 1 << 16},
    {DType_INT32, DataType::Int32, 1 << 17},
    {DType_INT64, DataType::Int64, 1 << 18},
    {DType_BOOL, DataType::Bool, 1 << 19},
    {DType_UINT8, DataType::UInt8, 1 << 15 | kUnsigned},
    {DType_UINT16, DataType::UInt16, 1 << 16 | kUnsigned},
    {DType_UINT32, DataType::UInt32, 0},
    {DType_UINT64, DataType::UInt64, 0},
    {DType_UTF8, DataType::String, 0},
});

const TypeRow& written_type(DataType dtype) {
  const auto* row = std::ranges::find(kTypes, dtype, &TypeRow::dtype);
  if (row == kTypes.end() || row->flags == 0) refuse("{} tensors are not written for ND4J", dtype);
  return *row;
}

Shape reversed(const Shape& list) { return {list.rbegin(), list.rend()}; }

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

bool is_row_major(const Shape& shape, const Shape& strides) {
  const Shape dense = row_major_strides(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] > 1 && strides[i] != dense[i]) return false;
  }
  return true;
}

template <class Word>
void swap_bytes(const Buffer& bytes) {
  for (Word& word : std::span(reinterpret_cast<Word*>(bytes.data()), bytes.size() / sizeof(Word)))
    word = flatbuffers::EndianSwap(word);
}

Tensor numbers(DataType dtype, const Shape& shape, std::string_view bytes, bool is_big_endian) {
  const size_t size = element_size(dtype), count = element_count(shape);
  require(bytes.size() / size >= count, "its {} bytes are too few for {} {}", bytes.size(), dtype, shape);
  const Buffer own = Buffer::copy_of(bytes.data(), count * size);
  if (is_big_endian && size == 2) swap_bytes<uint16_t>(own);
  if (is_big_endian && size == 4) swap_bytes<uint32_t>(own);
  if (is_big_endian && size == 8) swap_bytes<uint64_t>(own);
  if (dtype == DataType::Bool) {
    for (std::byte& truth : std::span(own.data(), count)) truth = truth == std::byte{1} ? truth : std::byte{0};
  }
  return {dtype, shape, own};
}

/// A table of offsets comes first, in little-endian whatever the array states. Until early 2019 it was big-endian, and
/// had the count in front.
Tensor strings(const Shape& shape, std::string_view bytes) {
  const int64_t count = element_count(shape);
  const bool is_early = numbers(DataType::Int64, {}, bytes, true).values<int64_t>()[0] == count;
  if (is_early) bytes.remove_prefix(sizeof(int64_t));
  const auto offsets = to_vector<int64_t>(numbers(DataType::Int64, {count + 1}, bytes, is_early));
  bytes.remove_prefix(offsets.size() * sizeof(int64_t));
  require(std::ranges::is_sorted(offsets) && offsets[0] == 0 && offsets.back() <= std::ssize(bytes),
          "its strings lie outside its bytes");
  std::vector<std::string> all;
  for (int64_t i = 0; i < count; ++i) all.emplace_back(bytes.substr(offsets[i], offsets[i + 1] - offsets[i]));
  return Tensor::of_strings(std::move(all), shape);
}

}  // namespace

DataType data_type(int64_t code) {
  const auto* row = std::ranges::find(kTypes, code, [](const TypeRow& type) { return int64_t{type.code}; });
  return row == kTypes.end() ? DataType::Unknown : row->dtype;
}

DType type_code(DataType dtype) { return written_type(dtype).code; }

Tensor decode_array(const FlatArray& array) {
  const Shape info = items_of(array.shape());
  const int64_t rank = std::ssize(info) / 2 - 2;
  require(rank >= 0 && rank <= limit(Limit::Rank) && info[0] == rank, "the description of its array is damaged");
  const Shape shape(info.begin() + 1, info.begin() + 1 + rank);
  const Shape strides(info.begin() + 1 + rank, info.begin() + 1 + 2 * rank);
  const int64_t flags = info[2 * rank + 1];
  const DataType dtype = data_type(array.dtype());
  if (dtype == DataType::Unknown) refuse("arrays of ND4J's type {} are not supported", int{array.dtype()});
  if ((flags & kNotDense) != 0) refuse("sparse, compressed and ragged arrays are not supported");
  if (element_count(shape) == 0) return {dtype, shape};
  if ((flags & kEmpty) != 0) return {dtype, {0}};  // how a list without entries was stored

  require(array.buffer() != nullptr, "its array has no bytes");
  const std::string_view bytes(reinterpret_cast<const char*>(array.buffer()->data()), array.buffer()->size());
  const auto stored = [&](const Shape& sizes) {
    return dtype == DataType::String ? strings(sizes, bytes)
                                     : numbers(dtype, sizes, bytes, array.byteOrder() == ByteOrder_BE);
  };
  if (is_row_major(shape, strides)) return stored(shape);
  require(is_row_major(reversed(shape), reversed(strides)), "the strides of its array of {} leave gaps", shape);
  Transpose flip;
  for (auto axis = static_cast<int>(rank); axis-- > 0;) flip.order.push_back(axis);
  return Op(flip).evaluate(std::array{stored(reversed(shape))});
}

/// Little-endian, since ND4J reads bfloat16 and uint16 so whatever the array states.
flatbuffers::Offset<FlatArray> encode_array(flatbuffers::FlatBufferBuilder& out, const Tensor& tensor) {
  const TypeRow& type = written_type(tensor.dtype());
  Shape info{tensor.rank()};
  for (const Shape& part : {tensor.shape(), row_major_strides(tensor.shape()),
                            Shape{type.flags | (tensor.size() == 0 ? kEmpty : 0), 1, 'c'}}) {
    info.insert(info.end(), part.begin(), part.end());
  }
  const auto bytes = out.CreateVector(reinterpret_cast<const int8_t*>(tensor.buffer().data()), tensor.buffer().size());
  return CreateFlatArray(out, out.CreateVector(info), bytes, type.code, ByteOrder_LE);
}

}  // namespace nnferry::samediff
