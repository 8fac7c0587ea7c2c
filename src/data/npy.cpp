#include "data/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>

#include "data/atomic_file.h"
#include "graph/region.h"
#include "graph/type.h"
#include "graph/zip.h"
#include "nnferry/data.h"

namespace nnferry {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY", kSuffix = ".npy";
constexpr std::string_view kDamagedHeader = "the header of the array is damaged; save it again with numpy.save";

struct TypeCode {
  std::string_view code;
  DataType dtype;
};

using enum DataType;
/// A code is read as the first type that has it.
constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"f2", Float16}, {"f4", Float32}, {"f8", Float64},     {"b1", Bool},   {"i1", Int8},
    {"i2", Int16},   {"i4", Int32},   {"i8", Int64},       {"u1", UInt8},  {"u2", UInt16},
    {"u4", UInt32},  {"u8", UInt64},  {"c8", Complex64},   {"i1", Int4},   {"i1", QInt8},
    {"i2", QInt16},  {"i4", QInt32},  {"c16", Complex128}, {"u1", QUInt8}, {"u2", QUInt16},
});

/// The text after a key of the header, which is a Python dictionary.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  require(start != std::string_view::npos, "{}", kDamagedHeader);
  return header.substr(start);
}

/// From a quoted description such as '<f4'.
DataType parse_type(std::string_view text) {
  require(!text.starts_with('['), "the array has named fields; save each as a plain array");
  const std::string_view description = text.substr(1, text.find(text[0], 1) - 1);
  require(description.size() >= 2 && description.size() < 16, "{}", kDamagedHeader);
  if (description[1] == 'S' || description[1] == 'U') return String;
  require(description[1] != 'O',
          "the array holds pickled Python objects; save plain numbers, or strings with dtype=bytes");
  const auto* found = std::ranges::find(kTypeCodes, description.substr(1), &TypeCode::code);
  require(found != kTypeCodes.end(), "no model takes NumPy's type {}; save the array as float32", description);
  return found->dtype;
}

/// From a tuple such as (1, 224, 224, 3). Python 2 wrote an L after each number.
Shape parse_shape(std::string_view text) {
  require(text.starts_with('('), "{}", kDamagedHeader);
  Shape shape;
  for (size_t at = 1;;) {
    at = text.find_first_not_of(" ,L", at);
    require(at != std::string_view::npos, "{}", kDamagedHeader);
    if (text[at] == ')') return shape;
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    require(error == std::errc() && shape.back() >= 0, "{}", kDamagedHeader);
    at = end - text.data();
  }
}

Tensor with_bytes_swapped(const Tensor& tensor) {
  const size_t parts = tensor.dtype() == Complex64 || tensor.dtype() == Complex128 ? 2 : 1;
  const size_t width = element_size(tensor.dtype()) / parts;
  const Buffer bytes = Buffer::copy_of(tensor.buffer().data(), tensor.buffer().size());
  for (size_t at = 0; at < bytes.size(); at += width) std::reverse(bytes.data() + at, bytes.data() + at + width);
  return {tensor.dtype(), tensor.shape(), bytes};
}

Tensor from_fortran_order(const Tensor& stored) {
  if (stored.size() <= 1) return stored;
  const Shape strides = strides_of(stored.shape());
  Region region;
  int64_t stored_stride = 1;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    region.axes.push_back({stored.shape()[axis], stored_stride, strides[axis]});
    stored_stride *= stored.shape()[axis];
  }
  Tensor result(stored.dtype(), stored.shape());
  copy_region(region.merged(), element_size(result.dtype()), stored.buffer().data(), result.buffer().data(), 0,
              result.size());
  return result;
}

/// Elements have one width, and are padded with NULs: bytes, or code points that become UTF-8.
Tensor parse_strings(std::string_view description, const Shape& shape, bool fortran_order, const Buffer& elements) {
  const bool is_unicode = description[2] == 'U';
  int64_t width = -1;
  std::from_chars(description.data() + 3, description.data() + description.size(), width);
  const int64_t count = element_count(shape), bytes = checked_product(width, is_unicode ? 4 : 1);
  require(width > 0 && checked_product(count, bytes) == std::ssize(elements), "the array is truncated or damaged");
  Tensor places(Int64, shape), result(String, shape);
  std::iota(places.values<int64_t>().begin(), places.values<int64_t>().end(), 0);
  if (fortran_order) places = from_fortran_order(places);
  std::ranges::transform(places.values<int64_t>(), result.strings().begin(), [&](int64_t place) {
    const Buffer stored = elements.slice(place * bytes, bytes);
    std::string text(stored.text());
    if (is_unicode) {
      const Tensor points(UInt32, {width}, stored);
      const std::vector<uint32_t> codes =
          to_vector<uint32_t>(description[1] == '>' ? with_bytes_swapped(points) : points);
      require(std::ranges::max(codes) <= 0x10ffff, "the array holds a character that is not Unicode");
      text = std::filesystem::path(std::u32string(codes.begin(), codes.end())).string();
    }
    return text.erase(text.find_last_not_of('\0') + 1);
  });
  return result;
}

/// The description of the type, and the elements.
std::pair<std::string, Buffer> stored_form(const Tensor& tensor) {
  if (tensor.dtype() == BFloat16) return stored_form(tensor.converted(Float32));  // NumPy lacks it, and this is exact
  if (tensor.dtype() == String) {
    size_t width = 1;
    for (const std::string& text : tensor.strings()) width = std::max(width, text.size());
    const Buffer padded = Buffer::zeros(checked_product(tensor.size(), static_cast<int64_t>(width)));
    for (int64_t i = 0; i < tensor.size(); ++i)
      tensor.strings()[i].copy(reinterpret_cast<char*>(padded.data()) + i * width, width);
    return {message("|S{}", width), padded};
  }
  const auto* type = std::ranges::find(kTypeCodes, tensor.dtype(), &TypeCode::dtype);
  if (type == kTypeCodes.end()) refuse("NumPy has no type for {}", tensor.dtype());
  return {message("{}{}", element_size(type->dtype) == 1 ? '|' : '<', type->code), tensor.buffer()};
}

/// Splits a file into its header and its elements.
std::pair<std::string_view, Buffer> split(const Buffer& bytes) {
  const std::string_view text = bytes.text();
  require(is_npy(bytes), "it is not a NumPy array; save one with numpy.save");
  require(text.size() >= 12, "the array is truncated");
  const int version = static_cast<unsigned char>(text[kMagic.size()]);
  require(version >= 1 && version <= 3, "version {} of .npy is not known; save the array with numpy.save", version);
  const size_t length_at = kMagic.size() + 2, start = length_at + (version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, text.data() + length_at, start - length_at);
  require(length <= text.size() - start, "the array is truncated");
  return {text.substr(start, length), bytes.slice(start + length, text.size() - start - length)};
}

}  // namespace

bool is_npy(const Buffer& bytes) { return bytes.text().starts_with(kMagic); }

Tensor parse_npy(const Buffer& bytes) {
  const auto [header, elements] = split(bytes);
  const std::string_view description = field(header, "descr");
  const DataType dtype = parse_type(description);
  const Shape shape = parse_shape(field(header, "shape"));
  const Type type({dtype}, to_dims(shape));
  validate(type);
  const bool fortran_order = field(header, "fortran_order").starts_with("True");
  if (dtype == String) return parse_strings(description, shape, fortran_order, elements);
  require(elements.size() == static_cast<size_t>(type.bytes()),
          "the array is truncated or damaged: {} takes {} bytes, but there are {}", type, type.bytes(),
          elements.size());
  Tensor tensor(dtype, shape, elements);
  if (description[1] == '>') tensor = with_bytes_swapped(tensor);
  return fortran_order ? from_fortran_order(tensor) : tensor;
}

NamedTensors parse_npz(const Buffer& bytes) {
  NamedTensors arrays;
  for (const auto& entry : read_zip(bytes)) {
    const std::string& file = entry.first;
    const std::string name = file.substr(0, file.size() - (file.ends_with(kSuffix) ? kSuffix.size() : 0));
    arrays[name] = at_place(message("\"{}\"", name), [&] { return parse_npy(entry.second); });
  }
  return arrays;
}

Buffer to_npy(const Tensor& tensor) {
  const auto [description, elements] = stored_form(tensor);
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += message("{}, ", size);
  std::string header = message("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", description, sizes);
  constexpr int64_t kPrefix = 10;  // the magic, the version and the header's length
  header.resize(round_up(kPrefix + std::ssize(header) + 1, Buffer::kAlignment) - kPrefix - 1, ' ');
  header += '\n';
  std::string file(kMagic);
  file += {'\1', '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return Buffer::adopt(std::move(file.append(header).append(elements.text())));
}

Tensor read_npy(const std::filesystem::path& path) {
  const Buffer bytes = Buffer::read(path);
  return at_place(path.string(), [&] { return parse_npy(bytes); });
}

NamedTensors read_npz(const std::filesystem::path& path) {
  const Buffer bytes = Buffer::read(path);
  return at_place(path.string(), [&] { return parse_npz(bytes); });
}

void write_npz(const std::filesystem::path& path, const NamedTensors& arrays) {
  std::map<std::string, Buffer> files;
  for (const auto& [name, tensor] : arrays) files[name + std::string(kSuffix)] = to_npy(tensor);
  AtomicFile file(path);
  write_zip(files, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace nnferry
