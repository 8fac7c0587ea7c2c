// Options tables as attributes and back, by reflection on the schema, so that no operator needs codec code.
#pragma once

#include "graph/foreign.h"
#include "tflite_generated.h"

namespace nnferry::tflite {

/// Every field of a table of this kind, with defaults for what a verified `table` leaves out or if it is null.
/// A field that is set and that the schema does not know becomes an Opaque attribute, which refuses the node.
Attributes read_options(fb::Options kind, const flatbuffers::Table* table);

flatbuffers::Offset<void> write_options(flatbuffers::FlatBufferBuilder& builder, fb::Options kind,
                                        const Attributes& attributes);

/// The one option of a builtin operator that has no row: its table as bytes, or Opaque if that cannot be copied.
inline constexpr const char* kStoredOptions = "stored_options";

/// In bytes, of a table's list of fields and of the table itself.
std::pair<size_t, size_t> table_sizes(const flatbuffers::Table& table);
Attribute stored_options(fb::Options kind, const flatbuffers::Table& table);
std::pair<fb::Options, flatbuffers::Offset<void>> write_stored_options(flatbuffers::FlatBufferBuilder& builder,
                                                                       const std::string& stored);

}  // namespace nnferry::tflite
