#include "ops/gather.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/index.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

void expect_indices(const Type& type) {
  require(is_integer(type.dtype) && !type.quantized(), "its indices are {}, not integers", type.dtype);
}

/// The parts of a table that the rows of a matrix of indices stand for.
class Places {
 public:
  Places(const Shape& table, const Tensor& indices, bool from_end)
      : sizes_(std::span(table).first(indices.shape().back())),
        run_(product(std::span(table).subspan(sizes_.size()))),
        indices_(indices),
        from_end_(from_end) {}

  /// The elements of one part.
  int64_t run() const { return run_; }
  int64_t first_element(int64_t row) const {
    int64_t position = 0, next = row * std::ssize(sizes_);
    for (const int64_t size : sizes_) position = position * size + checked_index(indices_[next++], size, from_end_);
    return position * run_;
  }

 private:
  std::span<const int64_t> sizes_;
  int64_t run_;
  Numbers<int64_t> indices_;
  bool from_end_;
};

template <class T>
T combine(ScatterNd::Kind kind, T old, T update) {
  switch (kind) {
    case ScatterNd::Sum: return old + update;
    case ScatterNd::Product: return old * update;
    case ScatterNd::Max: return update > old || std::isnan(update) ? update : old;
    default: return update < old || std::isnan(update) ? update : old;
  }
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
      const int64_t index = checked_index(indices[outer / (table.outer / batches) * count + i], table.size, from_end);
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

void GatherNd::evaluate(Inputs in, const Tensor& out) const {
  const Places places(in[0].shape(), in[1], from_end);
  const size_t size = element_size(out.dtype()), bytes = places.run() * size;
  for (int64_t row = 0; row < out.size() / places.run(); ++row) {
    std::memcpy(out.buffer().data() + row * bytes, in[0].buffer().data() + places.first_element(row) * size, bytes);
  }
}

Type ScatterNd::infer(const Operands& in) const {
  if (kind != Replace) expect_numeric(in[0]);
  const Type picked = GatherNd::infer(in);
  require(in[2].dtype == picked.dtype || (is_real(in[2]) && picked.quantized()), "its updates are {}, and its table {}",
          in[2].dtype, picked.dtype);
  require(std::ranges::equal(in[2].dims, picked.dims, &Dim::may_equal), "its updates are {}, and must be {}",
          in[2].dims, picked.dims);
  return in[0];
}

void ScatterNd::evaluate(Inputs in, const Tensor& out) const {
  const Places places(in[0].shape(), in[1], from_end);
  const int64_t run = places.run(), rows = in[2].size() / run;
  if (kind == Replace) {
    const size_t size = element_size(out.dtype());
    const Tensor table = in[0].converted(out.dtype(), out.quantization());
    const Tensor updates = in[2].converted(out.dtype(), out.quantization());
    std::memcpy(out.buffer().data(), table.buffer().data(), out.buffer().size());
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(out.buffer().data() + places.first_element(row) * size, updates.buffer().data() + row * run * size,
                  run * size);
    }
    return;
  }
  compute(in[0], out, [&]<class T>(T* y) {
    const Numbers<T> table(in[0]), updates(in[2]);
    std::copy_n(&table[0], out.size(), y);
    for (int64_t row = 0; row < rows; ++row) {
      T* part = y + places.first_element(row);
      for (int64_t i = 0; i < run; ++i) part[i] = combine(kind, part[i], updates[row * run + i]);
    }
  });
}

}  // namespace nnferry
