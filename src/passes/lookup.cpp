#include "passes/lookup.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/indexing.h"
#include "ops/lookup.h"
#include "ops/shape.h"

namespace nnferry {

using enum Binary::Kind;

ValueId look_up_places(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<TableLookup>();
  if (op == nullptr) return kNone;
  const Table& table = *op->table;
  const ValueId wanted = node.inputs[0], absent = node.inputs[1];
  if (table.size() == 0) return filled(r, r.add(ShapeOf{}, {wanted}), absent);
  if (r.type(wanted).dtype != table.keys().dtype()) return r.add(*op, {cast(r, wanted, {DataType::Int64}), absent});
  if (table.values().dtype() == DataType::Int64 && r.is_constant(absent)) return kNone;
  const ValueId values = concat(r, {r.constant(table.values()), reshape(r, absent, {1})}, 0);
  return r.add(Gather{}, {values, place_among(r, table.keys(), wanted)});
}

ValueId search_integer_keys(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<TableLookup>();
  if (op == nullptr || op->table->keys().dtype() != DataType::Int64) return kNone;
  const std::span<const int64_t> unsorted = op->table->keys().values<const int64_t>();
  std::vector<int64_t> order(unsorted.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return unsorted[i]; });
  // The last entry is repeated, so that no step leads past the end.
  order.resize(std::bit_ceil(order.size()), +order.back());
  const ValueId keys = r.add(Gather{}, {r.constant(op->table->keys()), r.ints(order)});
  const ValueId values = r.add(Gather{}, {r.constant(op->table->values()), r.ints(order)});
  const ValueId wanted = node.inputs[0];
  ValueId place = r.constant(Tensor::scalar(int32_t{0}));
  for (size_t step = order.size() / 2; step > 0; step /= 2) {
    const ValueId further = with_number(r, Add, place, static_cast<double>(step));
    place = r.add(Select{}, {r.binary(LessEqual, r.add(Gather{}, {keys, further}), wanted), further, place});
  }
  const ValueId is_found = r.binary(Equal, r.add(Gather{}, {keys, place}), wanted);
  return r.add(Select{}, {is_found, r.add(Gather{}, {values, place}), node.inputs[1]});
}

}  // namespace nnferry
