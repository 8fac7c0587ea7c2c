#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "nnferry/export.h"

namespace nnferry {

/// Element types. The values are TensorFlow's, so that its files and its C API need no second table.
enum class DataType : uint8_t {
  Unknown = 0,
  Float32 = 1,
  Float64 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 5,
  Int8 = 6,
  String = 7,
  Complex64 = 8,
  Int64 = 9,
  Bool = 10,
  QInt8 = 11,
  QUInt8 = 12,
  QInt32 = 13,
  BFloat16 = 14,
  QInt16 = 15,
  QUInt16 = 16,
  UInt16 = 17,
  Complex128 = 18,
  Float16 = 19,
  Resource = 20,
  Variant = 21,
  UInt32 = 22,
  UInt64 = 23,
  Int4 = 29,  ///< One value per byte in memory; files pack two.
};

/// NumPy's word for the type, such as "float32".
NNFERRY_API std::string to_string(DataType type);
NNFERRY_API std::optional<DataType> data_type_named(std::string_view name);

/// Bytes per element, or 0 where elements have no fixed size (strings and handles).
NNFERRY_API size_t element_size(DataType type);

NNFERRY_API bool is_float(DataType type);
NNFERRY_API bool is_integer(DataType type);

template <class T>
inline constexpr DataType data_type_of = DataType::Unknown;
// clang-format off
template <> inline constexpr DataType data_type_of<float> = DataType::Float32;
template <> inline constexpr DataType data_type_of<double> = DataType::Float64;
template <> inline constexpr DataType data_type_of<bool> = DataType::Bool;
template <> inline constexpr DataType data_type_of<int8_t> = DataType::Int8;
template <> inline constexpr DataType data_type_of<int16_t> = DataType::Int16;
template <> inline constexpr DataType data_type_of<int32_t> = DataType::Int32;
template <> inline constexpr DataType data_type_of<int64_t> = DataType::Int64;
template <> inline constexpr DataType data_type_of<uint8_t> = DataType::UInt8;
template <> inline constexpr DataType data_type_of<uint16_t> = DataType::UInt16;
template <> inline constexpr DataType data_type_of<uint32_t> = DataType::UInt32;
template <> inline constexpr DataType data_type_of<uint64_t> = DataType::UInt64;
// clang-format on

}  // namespace nnferry
