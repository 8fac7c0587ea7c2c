// Shape rules of the recurrent layers, and their weights gate by gate.
#include "ops/recurrent.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/numeric.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

void expect_dims(const Operands& in, int operand, const char* what, const Dims& dims) {
  if (!in.has(operand)) return;
  expect_real(in[operand]);
  require(std::ranges::equal(in[operand].dims, dims, &Dim::may_equal), "the shape of its {} is {}, not {}", what,
          in[operand].dims, dims);
}

const Dims& dims_of_rank(const Operands& in, int operand, const char* what, int rank) {
  expect_real(in[operand]);
  require(in[operand].rank() == rank, "the shape of its {} is {}, not of rank {}", what, in[operand].dims, rank);
  return in[operand].dims;
}

/// The constant that a Cast widens, or else the value itself.
ValueId stored(const Builder& b, ValueId id) {
  const Node* widening = b.producer<Cast>(id);
  return widening != nullptr && b.is_constant(widening->inputs[0]) ? widening->inputs[0] : id;
}

bool has_scales_by_row(const Builder& b, ValueId id) {
  const Quantization& q = b.type(id).quantization;
  return b.is_constant(id) && !q.empty() && (!q.per_channel() || q.axis == 0) && b.type(id).count() > 0;
}

ValueId bare(Builder& b, ValueId id) { return b.add(Reinterpret{{b.type(id).dtype}}, {id}); }

Quantization spelt_out_by_row(const Type& type) {
  Quantization q{type.quantization.scales, type.quantization.zero_points};
  q.scales.resize(type.dims[0].value(), q.scales[0]);
  q.zero_points.resize(q.scales.size(), q.zero_points[0]);
  return q;
}

ValueId with_row_scales(Builder& b, ValueId id, Quantization q) {
  const auto is_uniform = [](const auto& list) { return std::ranges::count(list, list[0]) == std::ssize(list); };
  if (is_uniform(q.scales) && is_uniform(q.zero_points)) q = {{q.scales[0]}, {q.zero_points[0]}};
  return b.add(Reinterpret{{b.type(id).dtype, std::move(q)}}, {id});
}

}  // namespace

std::vector<Tensor> evaluate_built(Inputs in, const std::function<ValueIds(Builder&, const ValueIds&)>& build) {
  Builder b;
  ValueIds operands;
  for (const Tensor& tensor : in) operands.push_back(tensor ? b.constant(tensor) : kNone);
  std::vector<Port> outputs;
  for (const ValueId id : build(b, operands)) outputs.push_back({"", id});
  return evaluate(b.finish(std::move(outputs)), {});
}

std::vector<Type> Recurrent::infer(const Operands& in) const {
  Dims sequence = dims_of_rank(in, kInput, "input", 3);
  const Dims& recurrent = dims_of_rank(in, kRecurrentWeights, "recurrent weights", 2);
  const int64_t rows = recurrent[0].value(), outputs = recurrent[1].value(), units = rows / gates();
  require(units > 0 && rows == units * gates() && (in.has(kProjection) || outputs == units),
          "its recurrent weights {} are not those of {} gate(s)", recurrent, gates());
  Dim& batch = sequence[1 - time_axis()];
  if (!batch.known() && in.has(kHidden) && in[kHidden].is_static() && in[kHidden].rank() == 2)
    batch = in[kHidden].dims[0];
  dims_of_rank(in, kWeights, "weights", 2);
  expect_dims(in, kWeights, "weights", {rows, sequence[2]});
  expect_dims(in, kBias, "bias", {rows});
  expect_dims(in, kHidden, "first hidden state", {batch, outputs});
  expect_dims(in, kCell, "first cell state", {batch, units});
  expect_dims(in, kResetBias, "reset bias", {units});
  expect_dims(in, kPeepholes, "peephole weights", {3 * units});
  expect_dims(in, kNormScales, "normalisation weights", {rows});
  expect_dims(in, kProjection, "projection weights", {outputs, units});
  expect_dims(in, kProjectionBias, "projection bias", {outputs});
  require(!in.has(kLengths) ||
              (is_integer(in[kLengths].dtype) && in[kLengths].rank() == 1 && in[kLengths].dims[0].may_equal(batch)),
          "it does not have one length for each of {} sequences", batch);
  const auto encoding = [&](int state) { return inherited(in[in.has(state) ? state : kInput]); };
  sequence[2] = outputs;
  std::vector<Type> types{{encoding(kHidden), sequence}, {encoding(kHidden), {batch, outputs}}};
  if (cell == Lstm) types.push_back({encoding(kCell), {batch, units}});
  return types;
}

std::vector<Tensor> Recurrent::results(Inputs in) const {
  return evaluate_built(in, [&](Builder& b, const ValueIds& operands) { return as_loop(b, operands); });
}

std::vector<Type> Svdf::infer(const Operands& in) const {
  const Dims &input = dims_of_rank(in, kInput, "input", 2), &time = dims_of_rank(in, kTimeWeights, "time weights", 2);
  const int64_t features = time[0].value();
  require(rank > 0 && features % rank == 0 && element_count(time) != 0, "its time weights {} do not fit the rank {}",
          time, rank);
  dims_of_rank(in, kFeatureWeights, "feature weights", 2);
  expect_dims(in, kFeatureWeights, "feature weights", {features, input[1]});
  expect_dims(in, kBias, "bias", {features / rank});
  expect_dims(in, kMemory, "state", {input[0], element_count(time).value()});
  return {{result, {in[kMemory].dims[0], features / rank}}, in[kMemory]};
}

std::vector<Tensor> Svdf::results(Inputs in) const {
  return evaluate_built(in, [&](Builder& b, const ValueIds& operands) { return expanded(b, operands); });
}

ValueId join_gates(Builder& b, const ValueIds& gates) {
  const Type& first = b.type(gates[0]);
  ValueIds parts;
  for (const ValueId id : gates) {
    require(first.rank() > 0 && std::ranges::equal(b.type(id).dims, first.dims, &Dim::may_equal),
            "its gates have weights of the shapes {} and {}", first.dims, b.type(id).dims);
    parts.push_back(stored(b, id));
  }
  const Encoding compact = b.type(parts[0]);
  const auto fits = [&](ValueId id) {
    return b.type(id).dtype == compact.dtype &&
           (compact.quantized() ? has_scales_by_row(b, id) : !b.type(id).quantized());
  };
  if (!std::ranges::all_of(parts, fits)) {
    for (ValueId& id : parts) id = cast(b, id, {DataType::Float32});
    return concat(b, parts, 0);
  }
  if (!compact.quantized()) return cast(b, concat(b, parts, 0), first);
  Quantization all;
  for (ValueId& id : parts) {
    const Quantization own = spelt_out_by_row(b.type(id));
    std::ranges::copy(own.scales, std::back_inserter(all.scales));
    std::ranges::copy(own.zero_points, std::back_inserter(all.zero_points));
    id = bare(b, id);
  }
  const ValueId joined = with_row_scales(b, concat(b, parts, 0), all);
  return first.quantized() ? joined : cast(b, joined, first);
}

ValueIds split_gates(Builder& b, ValueId joined, int64_t count) {
  const ValueId compact = stored(b, joined);
  const bool by_row = has_scales_by_row(b, compact);
  if (!by_row && b.type(compact).quantized()) return split_evenly(b, cast(b, joined, {DataType::Float32}), 0, count);
  ValueIds gates = split_evenly(b, by_row ? bare(b, compact) : compact, 0, count);
  const Quantization all = by_row ? spelt_out_by_row(b.type(compact)) : Quantization();
  const int64_t rows = std::ssize(all.scales) / count;
  for (int64_t k = 0; k < count; ++k) {
    const auto part = [&](const auto& list) {
      return std::vector(list.begin() + k * rows, list.begin() + (k + 1) * rows);
    };
    if (by_row) gates[k] = with_row_scales(b, gates[k], {part(all.scales), part(all.zero_points)});
    if (compact != joined) gates[k] = cast(b, gates[k], b.type(joined));
  }
  return gates;
}

ValueId reorder_gates(Builder& b, ValueId joined, const std::vector<int>& order) {
  if (joined == kNone || std::ranges::is_sorted(order)) return joined;
  const ValueIds gates = split_gates(b, joined, std::ssize(order));
  ValueIds reordered;
  for (const int k : order) reordered.push_back(gates[k]);
  return join_gates(b, reordered);
}

}  // namespace nnferry
