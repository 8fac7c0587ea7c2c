#include "ops/gather.h"

#include <algorithm>
#include <functional>

#include "ops/numeric.h"

namespace nnferry {
namespace {

int64_t checked_index(int64_t index, int64_t size) {
  require(index >= -size && index < size, "the index {} is outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

void expect_indices(const Type& type) {
  require(is_integer(type.dtype) && !type.quantized(), "its indices are {}, not integers", type.dtype);
}

}  // namespace

Type Gather::infer(const Operands& in) const {
  expect_indices(in[1]);
  const Dims &table = in[0].dims, &indices = in[1].dims;
  require(batch_dims >= 0 && batch_dims <= std::min(normalized_axis(axis, in[0].rank()), in[1].rank()) &&
              std::equal(table.begin(), table.begin() + batch_dims, indices.begin(), std::mem_fn(&Dim::may_equal)),
          "{} and {} do not share {} batch axes", table, indices, batch_dims);
  Dims dims = table;
  dims.insert(dims.erase(dims.begin() + axis), indices.begin() + batch_dims, indices.end());
  return {inherited(in[0]), dims};
}

void Gather::evaluate(Inputs in, const Tensor& out) const {
  const AxisSplit table(in[0].shape(), axis);
  const int64_t batches = product(std::span(in[0].shape()).first(batch_dims)), count = in[1].size() / batches;
  const size_t run = table.inner * element_size(out.dtype());
  const Numbers<int64_t> indices(in[1]);
  std::byte* to = out.buffer().data();
  for (int64_t outer = 0; outer < table.outer; ++outer) {
    for (int64_t i = 0; i < count; ++i, to += run) {
      const int64_t index = checked_index(indices[outer / (table.outer / batches) * count + i], table.size);
      std::memcpy(to, in[0].buffer().data() + (outer * table.size + index) * run, run);
    }
  }
}

Type GatherNd::infer(const Operands& in) {
  expect_indices(in[1]);
  const Dims &table = in[0].dims, &indices = in[1].dims;
  require(!indices.empty() && indices.back().value() <= in[0].rank(), "indices {} do not fit {}", indices, table);
  Dims dims(indices.begin(), indices.end() - 1);
  dims.insert(dims.end(), table.begin() + indices.back().value(), table.end());
  return {inherited(in[0]), dims};
}

void GatherNd::evaluate(Inputs in, const Tensor& out) {
  const Shape& table = in[0].shape();
  const int64_t depth = in[1].shape().back();
  const size_t run = product(std::span(table).subspan(depth)) * element_size(out.dtype());
  const Numbers<int64_t> indices(in[1]);
  for (size_t i = 0; i * run < out.buffer().size(); ++i) {
    int64_t position = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      position = position * table[axis] + checked_index(indices[static_cast<int64_t>(i) * depth + axis], table[axis]);
    }
    std::memcpy(out.buffer().data() + i * run, in[0].buffer().data() + position * run, run);
  }
}

}  // namespace nnferry
