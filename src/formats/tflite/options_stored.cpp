// The options of operators that nothing here reads, copied without knowing their fields.
#include <algorithm>
#include <array>

#include "formats/tflite/options.h"

namespace nnferry::tflite {
namespace {

using flatbuffers::soffset_t;
using flatbuffers::voffset_t;

constexpr size_t kAlignment = alignof(int64_t);

/// Whether all that a table of this kind holds lies in it. The others refer to lists, strings or subgraphs.
bool is_flat(fb::Options kind) {
  constexpr int kLastKnown = 126;
  constexpr std::array kReferring{3, 8, 16, 17, 30, 92, 93, 103, 111, 115};
  return static_cast<int>(kind) <= kLastKnown && std::ranges::count(kReferring, static_cast<int>(kind)) == 0;
}

}  // namespace

std::pair<size_t, size_t> table_sizes(const flatbuffers::Table& table) {
  const auto* sizes = reinterpret_cast<const voffset_t*>(table.GetVTable());
  return {sizes[0], sizes[0] >= 2 * sizeof(voffset_t) ? sizes[1] : 0};
}

/// The list of fields, padding that keeps the table aligned as it was, the table, and last a byte for the kind.
Attribute stored_options(fb::Options kind, const flatbuffers::Table& table) {
  const auto [list_size, size] = table_sizes(table);
  if (!is_flat(kind) || size < sizeof(soffset_t)) return Opaque{"unknown"};
  std::string bytes(reinterpret_cast<const char*>(table.GetVTable()), list_size);
  bytes.resize(round_up(std::ssize(bytes), kAlignment) + reinterpret_cast<uintptr_t>(&table) % kAlignment);
  const auto back_to_list = static_cast<soffset_t>(bytes.size());
  bytes.append(reinterpret_cast<const char*>(&back_to_list), sizeof(soffset_t));
  bytes.append(reinterpret_cast<const char*>(&table) + sizeof(soffset_t), size - sizeof(soffset_t));
  return bytes + static_cast<char>(kind);
}

std::pair<fb::Options, flatbuffers::Offset<void>> write_stored_options(flatbuffers::FlatBufferBuilder& builder,
                                                                       const std::string& stored) {
  const size_t length = stored.size() - 1;
  builder.ForceVectorAlignment(length, 1, kAlignment);
  const auto copy = builder.CreateVector(reinterpret_cast<const uint8_t*>(stored.data()), length);
  // Offsets count from the end of the file.
  const size_t table = length - flatbuffers::ReadScalar<voffset_t>(stored.data() + sizeof(voffset_t));
  return {static_cast<fb::Options>(stored.back()), copy.o - sizeof(flatbuffers::uoffset_t) - table};
}

}  // namespace nnferry::tflite
