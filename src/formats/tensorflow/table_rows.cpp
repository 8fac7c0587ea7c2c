// Lookup tables that no run changes.
#include <algorithm>

#include "formats/tables.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/export.h"
#include "formats/tensorflow/preparation.h"
#include "formats/tensorflow/tables.h"
#include "formats/variables.h"
#include "ops/text.h"

namespace nnferry::tensorflow {
namespace {

ValueId read_table(Import& n) {
  for (const char* label : {"container", "shared_name", "use_node_name_sharing"}) n.ignore(label);
  for (const std::string_view source : {kSavedKeys, kSavedValue, kInitializer}) n.ignore(source);
  const std::string name = resource_name(n.node());
  n.variables.table_types[name] = {n.get<DataType>("key_dtype"), n.get<DataType>("value_dtype")};
  if (n.variables.tables.contains(name)) return make_handle(n.b, name);
  if (n.has(kSavedKeys)) fill_table(n, name, n.get<Tensor>(kSavedKeys), n.get<Tensor>(kSavedValue));
  if (n.has(kInitializer)) {
    const Graph& initializer = *n.get<Subgraph>(kInitializer);
    if (initializer.has_node([](const Node& node) { return node.op.name() == "Placeholder"; })) {
      refuse("the table is filled from an input; save the model with its vocabulary");
    }
    n.call(prepare(initializer), {});
  }
  return make_handle(n.b, name);
}

/// Once it has contents, whatever would change them is refused.
ValueId read_mutable_table(Import& n) {
  if (!n.has(kSavedKeys) && !n.has(kInitializer)) refuse("no checkpoint holds its contents; save it in a SavedModel");
  return read_table(n);
}

std::string asset_text(Import& n) {
  const Tensor file = value_at_load(n.b, n[1]);
  require(file.size() == 1, "it takes one file name");
  const std::span<std::string> assets = n.has(kAssets) ? n.get<Tensor>(kAssets).strings() : std::span<std::string>();
  for (size_t i = 0; i + 1 < assets.size(); i += 2) {
    if (assets[i] == file.strings()[0]) return assets[i + 1];
  }
  refuse("it reads \"{}\", and only the assets in the folder of a SavedModel are opened", file.strings()[0]);
}

/// The keys or the values that lines give.
Tensor column(Import& n, const std::vector<std::string_view>& lines, int64_t index, DataType dtype) {
  constexpr int64_t kWholeLine = -2, kLineNumber = -1;
  const auto& delimiter = n.get<std::string>("delimiter");
  const auto offset = n.get<int64_t>("offset");
  require(delimiter.size() == 1 && index >= kWholeLine, "its delimiter must be one byte, and its indices from -2 on");
  const Tensor texts(DataType::String, {std::ssize(lines)});
  for (int64_t i = 0; i < texts.size(); ++i) {
    require(!lines[i].empty(), "line {} of its file is empty", i + 1);
    if (index < 0) {
      texts.strings()[i] = index == kLineNumber ? std::to_string(offset + i) : lines[i];
      continue;
    }
    const std::vector<std::string_view> fields = split_at(lines[i], delimiter);
    require(index < std::ssize(fields), "line {} of its file has no column {}", i + 1, index);
    texts.strings()[i] = fields[index];
  }
  return dtype == DataType::String ? texts : Op(ParseNumber{dtype}).evaluate({&texts, 1});
}

ValueIds read_text_file(Import& n) {
  std::string text = asset_text(n);
  std::erase(text, '\r');
  std::vector<std::string_view> lines = split_at(text, "\n");
  if (lines.back().empty()) lines.pop_back();
  const auto size = n.get<int64_t>("vocab_size");
  require(size <= std::ssize(lines), "its file has {} lines, not {}; it may be truncated", lines.size(), size);
  if (size >= 0) lines.resize(size);
  const std::string name = handle_name(n.b, n[0]);
  require(n.variables.table_types.contains(name), "\"{}\" is no table", name);
  const auto [key_type, value_type] = n.variables.table_types[name];
  fill_table(n, name, column(n, lines, n.get<int64_t>("key_index"), key_type),
             column(n, lines, n.get<int64_t>("value_index"), value_type));
  return {};
}

/// Each run fills the table, so that the file needs no initialiser. TensorFlow does the work only the first time.
bool write_lookup(Export& e) {
  const auto* op = e.op<TableLookup>();
  if (op == nullptr) return false;
  const Tensor &keys = op->table->keys(), &values = op->table->values();
  const ValueId table = e.call("HashTableV2", {}, {{{DataType::Resource}, {}}},
                               {{"key_dtype", keys.dtype()}, {"value_dtype", values.dtype()}})[0];
  const ValueIds filled = e.put({"LookupTableImportV2", {{"Tin", keys.dtype()}, {"Tout", values.dtype()}}},
                                {table, e.constant(keys), e.constant(values)}, {Type()});
  const ValueIds found = e.call("LookupTableFindV2", {table, e.operand(0), e.operand(1)}, {e.result()});
  e.wait_for(filled[0]);
  return e.conclude(found);
}

}  // namespace

Rows table_rows() {
  const std::string table =
      "-> table_handle: resource; container: string = ''; shared_name: string = ''; "
      "use_node_name_sharing: bool = false; key_dtype: type; value_dtype: type";
  const Writing with_the_lookup{[](Export& /*e*/) { return false; }};
  return {
      {"HashTableV2", table, read_table, with_the_lookup},
      {"MutableHashTableV2", table, read_mutable_table},
      {"LookupTableImportV2", "table_handle: resource, keys: Tin, values: Tout ->", read_table_import, with_the_lookup},
      {"InitializeTableV2", "table_handle: resource, keys: Tkey, values: Tval ->", read_table_import},
      {"InitializeTableFromTextFileV2",
       "table_handle: resource, filename: string ->; key_index: int; value_index: int; vocab_size: int = -1; "
       "delimiter: string = '\t'; offset: int = 0",
       read_text_file},
      {"LookupTableFindV2",
       "table_handle: resource, keys: Tin, default_value: Tout -> values: Tout",
       read_table_find,
       {write_lookup}},
      {"LookupTableSizeV2", "table_handle: resource -> size: int64", read_table_size},
  };
}

}  // namespace nnferry::tensorflow
