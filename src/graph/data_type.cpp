#include "nnferry/data_type.h"

#include <algorithm>
#include <array>

namespace nnferry {
namespace {

enum class Family { Float, Integer, Other };

struct Facts {
  DataType type;
  std::string_view name;
  size_t size;
  Family family;
};

using enum DataType;
constexpr auto kFacts = std::to_array<Facts>({
    {Unknown, "unknown", 0, Family::Other},   {Float32, "float32", 4, Family::Float},
    {Float64, "float64", 8, Family::Float},   {Float16, "float16", 2, Family::Float},
    {BFloat16, "bfloat16", 2, Family::Float}, {Int4, "int4", 1, Family::Integer},
    {Int8, "int8", 1, Family::Integer},       {Int16, "int16", 2, Family::Integer},
    {Int32, "int32", 4, Family::Integer},     {Int64, "int64", 8, Family::Integer},
    {UInt8, "uint8", 1, Family::Integer},     {UInt16, "uint16", 2, Family::Integer},
    {UInt32, "uint32", 4, Family::Integer},   {UInt64, "uint64", 8, Family::Integer},
    {QInt8, "qint8", 1, Family::Integer},     {QInt16, "qint16", 2, Family::Integer},
    {QInt32, "qint32", 4, Family::Integer},   {QUInt8, "quint8", 1, Family::Integer},
    {QUInt16, "quint16", 2, Family::Integer}, {Bool, "bool", 1, Family::Other},
    {String, "string", 0, Family::Other},     {Complex64, "complex64", 8, Family::Other},
    {Resource, "resource", 0, Family::Other}, {Complex128, "complex128", 16, Family::Other},
    {Variant, "variant", 0, Family::Other},
});

/// Where each type is in kFacts. A number that names no type counts as Unknown.
constexpr auto kRows = [] {
  std::array<uint8_t, 32> rows{};
  for (size_t i = 0; i < kFacts.size(); ++i) rows.at(static_cast<size_t>(kFacts[i].type)) = static_cast<uint8_t>(i);
  return rows;
}();

const Facts& facts(DataType type) {
  const auto number = static_cast<size_t>(type);
  return kFacts[number < kRows.size() ? kRows[number] : 0];
}

}  // namespace

std::string to_string(DataType type) { return std::string(facts(type).name); }

std::optional<DataType> data_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kFacts, name, &Facts::name);
  return found == kFacts.end() ? std::nullopt : std::optional(found->type);
}

size_t element_size(DataType type) { return facts(type).size; }
bool is_float(DataType type) { return facts(type).family == Family::Float; }
bool is_integer(DataType type) { return facts(type).family == Family::Integer; }

}  // namespace nnferry
