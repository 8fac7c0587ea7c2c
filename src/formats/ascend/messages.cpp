#include "formats/ascend/messages.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "formats/protobuf.h"
#include "graph/message.h"

namespace nnferry::ascend {
namespace {

struct TypeNumbers {
  DataType dtype;
  pb::DataType in_descriptors;
  int64_t in_attributes;
};

constexpr auto kTypes = std::to_array<TypeNumbers>({
    {DataType::Float32, pb::DT_FLOAT, 0},
    {DataType::Float16, pb::DT_FLOAT16, 1},
    {DataType::Int8, pb::DT_INT8, 2},
    {DataType::Int32, pb::DT_INT32, 3},
    {DataType::UInt8, pb::DT_UINT8, 4},
    {DataType::Int16, pb::DT_INT16, 6},
    {DataType::UInt16, pb::DT_UINT16, 7},
    {DataType::UInt32, pb::DT_UINT32, 8},
    {DataType::Int64, pb::DT_INT64, 9},
    {DataType::UInt64, pb::DT_UINT64, 10},
    {DataType::Float64, pb::DT_DOUBLE, 11},
    {DataType::Bool, pb::DT_BOOL, 12},
    {DataType::BFloat16, pb::DT_BF16, 27},
});

template <class Field, class Key>
DataType type_with(Field TypeNumbers::*field, Key number) {
  const auto* found = std::ranges::find_if(kTypes, [&](const TypeNumbers& row) { return row.*field == number; });
  return found == kTypes.end() ? DataType::Unknown : found->dtype;
}

const TypeNumbers& numbers_of(DataType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype, &TypeNumbers::dtype);
  if (found == kTypes.end()) refuse("tensors of {} are not written", dtype);
  return *found;
}

/// Perhaps a name and versions, then a graph, and in it an op behind the names of the graph and its ports.
bool is_binary(std::string_view bytes) {
  protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()), stream_size(bytes));
  uint32_t tag = in.ReadTag();
  int number = 0;
  const auto passes = [&](uint32_t field, bool is_text, bool enter = false) {
    if (tag != (field << 3 | (is_text ? 2 : 0)) || !in.ReadVarintSizeAsInt(&number)) return false;
    tag = !is_text || enter || in.Skip(number) ? in.ReadTag() : 0;
    return true;
  };
  while (passes(1, true) || passes(2, false) || passes(3, true)) continue;
  if (!passes(7, true, true)) return false;
  while (passes(1, true) || passes(4, true) || passes(5, true)) continue;
  return passes(6, true, true);
}

/// Compilers from 7.6 on replace most names of attributes, and some of their texts, by numbers.
class Dictionary {
 public:
  explicit Dictionary(const Entries& of_model)
      : names_(attribute(of_model, "attr_name_enum").list()),
        texts_(attribute(of_model, "attr_value_enum").list()),
        holds_text_(attribute(of_model, "attrs_use_string_value").list()) {}

  void expand(Entries& entries) {
    for (pb::Entry& entry : entries) {
      pb::Value& value = *entry.mutable_value();
      if (value.has_t()) expand(*value.mutable_t()->mutable_desc()->mutable_attr());
      if (!entry.key().starts_with('\0')) continue;
      const int64_t index = number_in(entry.key());
      entry.set_key(word(names_, index));
      if (index >= holds_text_.b_size() || !holds_text_.b(static_cast<int>(index))) continue;
      if (value.has_i()) value.set_s(word(texts_, value.i()));
      if (!value.has_list()) continue;
      for (const int64_t text : value.list().i()) value.mutable_list()->add_s(word(texts_, text));
      value.mutable_list()->clear_i();
    }
  }

 private:
  /// Behind a NUL come digits in base 127, least significant first, each plus 1.
  static int64_t number_in(const std::string& key) {
    require(key.size() <= 8, "the name of a compressed attribute is damaged");
    int64_t number = 0;
    for (size_t i = key.size(); i-- > 1;) number = number * 127 + static_cast<uint8_t>(key[i]) - 1;
    return number;
  }

  const std::string& word(const pb::List& words, int64_t index) {
    require(index >= 0 && index < words.s_size(), "a compressed attribute is not in the model's table of them");
    const std::string& found = words.s(static_cast<int>(index));
    require((expanded_ += found.size()) <= kLargestMessage / 2, "the compressed attributes expand to more than 1 GiB");
    return found;
  }

  const pb::List &names_, &texts_, &holds_text_;
  size_t expanded_ = 0;
};

void expand_attributes(pb::Model& model) {
  Dictionary dictionary(model.attr());
  for (pb::Graph& graph : *model.mutable_graph()) {
    for (pb::Op& op : *graph.mutable_op()) {
      dictionary.expand(*op.mutable_attr());
      for (pb::Descriptor& port : *op.mutable_input_desc()) dictionary.expand(*port.mutable_attr());
      for (pb::Descriptor& port : *op.mutable_output_desc()) dictionary.expand(*port.mutable_attr());
    }
  }
}

/// Newer toolkits add types, whose names the parser would reject.
std::string without_unknown_types(std::string text) {
  constexpr std::string_view kField = "dtype: DT_";
  pb::DataType known{};
  for (size_t at = text.find(kField); at != std::string::npos; at = text.find(kField, at + 1)) {
    const size_t name = at + kField.size() - 3, end = std::min(text.find_first_of(" \r\n", name), text.size());
    if (!pb::DataType_Parse(text.substr(name, end - name), &known)) text.replace(at, end - at, end - at, ' ');
  }
  return text;
}

void add_viewer_node(const pb::ViewerDump::Node& node, pb::Op& op) {
  op.set_name(node.name());
  op.set_type(node.op_type().substr(node.op_type().starts_with("ge:") ? 3 : 0));
  *op.mutable_input() = node.input();
  for (const auto& field : node.attribute()) {  // port by port, each starting with its type
    auto& ports = field.name().starts_with("input") ? *op.mutable_input_desc() : *op.mutable_output_desc();
    const auto is = [&](const char* what) { return field.name().find(what) != std::string::npos; };
    pb::DataType dtype = pb::DT_UNDEFINED;
    if (is("put_desc_dtype:")) ports.Add()->set_dtype(pb::DataType_Parse(field.s(), &dtype) ? dtype : pb::DT_UNDEFINED);
    if (is("put_desc_shape:") && !ports.empty()) *ports.rbegin()->mutable_shape()->mutable_dim() = field.ints();
  }
}

}  // namespace

const pb::Value& attribute(const Entries& entries, std::string_view key) {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const pb::Entry& e) { return e.key() == key; });
  return found == entries.end() ? pb::Value::default_instance() : found->value();
}

DataType from_descriptor(int number) { return type_with(&TypeNumbers::in_descriptors, number); }
pb::DataType to_descriptor(DataType dtype) { return numbers_of(dtype).in_descriptors; }
DataType from_attribute(int64_t number) { return type_with(&TypeNumbers::in_attributes, number); }
int64_t to_attribute(DataType dtype) { return numbers_of(dtype).in_attributes; }

Form form_of(std::string_view bytes) {
  if (is_binary(bytes)) return Form::Binary;
  const std::string field = first_field_of_text(bytes);
  const auto starts_with_words = [&](const char* words) { return bytes.substr(0, 4096).find(words) != bytes.npos; };
  if (field == "ir_version" && starts_with_words("producer_name: \"GE\"")) return Form::ViewerDump;
  const bool of_model = field == "name" || field == "version" || field == "graph";
  return of_model && starts_with_words(" op {") ? Form::TextDump : Form::None;
}

pb::Model parse(std::string_view bytes, Form form) {
  require(bytes.size() <= kLargestMessage, "a GE graph cannot be larger than 2 GiB");
  const std::string everywhere = "nnferry.ascend.pb";  // the schema leaves out what only a device needs
  pb::Model model;
  if (form == Form::TextDump) {
    parse_text(without_unknown_types(std::string(bytes)), model, everywhere);
  } else if (form == Form::ViewerDump) {
    pb::ViewerDump dump;
    parse_text(bytes, dump, everywhere);
    pb::Graph& graph = *model.add_graph();
    for (const auto& node : dump.graph().node()) add_viewer_node(node, *graph.add_op());
  } else {
    require(model.ParseFromArray(bytes.data(), stream_size(bytes)),
            "the GE graph is truncated or damaged; fetch or export it again");
  }
  require(model.graph_size() > 0, "the model has no graph");
  if (const int64_t scheme = attribute(model.attr(), "om_compress_version").i(); scheme != 0) {
    if (scheme != 1) refuse("version {} of the compression of attributes is not supported", scheme);
    expand_attributes(model);
  }
  return model;
}

}  // namespace nnferry::ascend
