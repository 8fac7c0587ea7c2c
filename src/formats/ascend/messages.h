// From bytes to the messages of the GE IR, whichever form a file has them in.
#pragma once

#include <string_view>

#include "nnferry/data_type.h"
#include "nnferry_ge.pb.h"

namespace nnferry::ascend {

using Entries = google::protobuf::RepeatedPtrField<pb::Entry>;

/// Where an attribute is absent, a Value that holds nothing.
const pb::Value& attribute(const Entries& entries, std::string_view key);
inline bool is_set(const pb::Value& value) { return value.value_case() != pb::Value::VALUE_NOT_SET; }

/// Descriptors number the types in one way, and attributes in another.
DataType from_descriptor(int number);
pb::DataType to_descriptor(DataType dtype);
DataType from_attribute(int64_t number);
int64_t to_attribute(DataType dtype);

enum class Form { None, Binary, TextDump, ViewerDump };
/// By a look at the first bytes, since none of the forms has a mark.
Form form_of(std::string_view bytes);

/// With compressed attributes expanded.
pb::Model parse(std::string_view bytes, Form form);

}  // namespace nnferry::ascend
