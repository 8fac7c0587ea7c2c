// Lookup tables, and sorted segments.
#include "formats/tables.h"
#include "formats/tflite/export.h"
#include "formats/variables.h"
#include "ops/sparse.h"

namespace nnferry::tflite {
namespace {

ValueIds read_table(Import& in) {
  for (const char* name : {"key_dtype", "value_dtype"}) in.ignore(name);  // its contents tell
  return {make_handle(in.b, message("table {}", in.get<int64_t>("table_id")))};
}

ValueIds read_size(Import& in) { return {reshape(in.b, read_table_size(in)[0], {1})}; }

/// The rules leave only tables from strings to int64.
bool write_lookup(Export& e) {
  const auto* op = e.op<TableLookup>();
  if (op == nullptr) return false;
  const int64_t id = e.resource_count();
  const Foreign open{"HASHTABLE",
                     {{"table_id", id},
                      {"key_dtype", int64_t{DataType::Serialize(Dtype::String)}},
                      {"value_dtype", int64_t{DataType::Serialize(Dtype::Int64)}}}};
  const ValueId table =
      e.resource(message("(table {})", id), open, {"HASHTABLE_IMPORT", {}}, {op->table->keys(), op->table->values()});
  return e.emit({table, e.operand(0), e.operand(1)});
}

/// Inputs: what to look up, the keys, and a row for each key. Results: the rows, or zero bytes, and which were found.
ValueIds read_rows_by_key(Import& in) {
  Builder& b = in.b;
  const Tensor keys = value_at_load(b, in[1]);
  const ValueId places = place_among(b, keys, in[0]), rows = reinterpret(b, in[2], {});
  require(b.type(rows).rank() > 0 && b.type(rows).dims[0].may_equal(keys.size()), "it needs a row for each key");
  const ValueId shape = concat(b, {b.ints({1}), sizes_of(b, rows, 1, b.type(rows).rank())}, 0);
  const ValueId picked = b.add(Gather{}, {concat(b, {rows, filled(b, shape, b.scalar_like(rows, 0))}, 0), places});
  const ValueId hits = with_number(b, Binary::Less, places, static_cast<double>(keys.size()));
  return {as_declared(in, picked), cast(b, hits, {Dtype::UInt8})};
}

ValueIds read_segment_sum(Import& in) {
  return {reduce_segments(in.b, ScatterNd::Sum, in[0], in[1], segment_count(in.b, in[1]))};
}

}  // namespace

Rows table_rows() {
  using enum Code;
  const Writer with_the_lookup = [](Export& /*e*/) { return false; };
  return {
      {HASHTABLE, Options::Hashtable, read_table, with_the_lookup},
      {HASHTABLE_IMPORT, Options::NONE, read_table_import, with_the_lookup},
      {HASHTABLE_FIND, Options::NONE, read_table_find, write_lookup, {{text}}},
      {HASHTABLE_SIZE, Options::NONE, read_size},
      {HASHTABLE_LOOKUP, Options::NONE, read_rows_by_key},
      {SEGMENT_SUM, Options::NONE, read_segment_sum},
  };
}

}  // namespace nnferry::tflite
