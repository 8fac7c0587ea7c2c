// Ops that pick or place parts of a table by index.
#include <cstring>

#include "engine/selection.h"
#include "graph/conversion.h"
#include "ops/gather.h"
#include "ops/index.h"

namespace nnferry {
namespace {

/// Bytes of the table that lie in a row in the result, or in the updates, too.
struct Run {
  int64_t offset, bytes;
};

void copy_run(std::byte* to, const std::byte* from, int64_t bytes) {
  bytes == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, bytes);
}

/// The runs that indices stand for, in `batches` lists. Those of constant indices are found once, and joined.
class IndexStep : public Step {
 protected:
  /// An index has a position along each of the table's axes [first_axis, end_axis).
  IndexStep(const Site& site, int first_axis, int end_axis, int64_t batches, bool from_end)
      : node_(site.node), index_type_(site.input(1).dtype), from_end_(from_end) {
    const Shape table = site.input().shape();
    sizes_.assign(table.begin() + first_axis, table.begin() + end_axis);
    part_bytes_ = product(std::span(table).subspan(end_axis)) * static_cast<int64_t>(element_size(site.input().dtype));
    count_ = site.input(1).count() / std::ssize(sizes_);
    inputs = site.node.inputs;
    output = site.node.output();
    kernel = "indexed copy " + site.node.op.name();
    scratch_bytes = count_ * static_cast<int64_t>(sizeof(Run)) + 8 * site.input(1).count();
    if (const Tensor indices = site.constant(1); indices && batches == 1) {
      for (const Buffer scratch = Buffer::allocate(scratch_bytes);
           const Run run : find(indices.buffer().data(), scratch.data())) {
        const bool joins = !constant_.empty() && constant_.back().offset + constant_.back().bytes == run.offset;
        joins ? void(constant_.back().bytes += run.bytes) : constant_.push_back(run);
      }
      scratch_bytes = 0;
    }
  }

  std::span<const Run> runs(const Frame& frame) const {
    if (!constant_.empty()) return constant_;
    try {
      return find(frame[inputs[1]], frame.scratch);
    } catch (const Error&) {
      rethrow_at(node_.place());
    }
  }

  int64_t block_bytes() const { return product(sizes_) * part_bytes_; }

 private:
  std::span<const Run> find(const std::byte* indices, std::byte* scratch) const {
    const std::span found(reinterpret_cast<Run*>(scratch), count_);
    std::byte* widened = scratch + found.size_bytes();
    convert_elements(index_type_, indices, DataType::Int64, widened, count_ * std::ssize(sizes_));
    const auto* index = reinterpret_cast<const int64_t*>(widened);
    for (Run& run : found) {
      int64_t position = 0;
      for (const int64_t size : sizes_) position = position * size + checked_index(*index++, size, from_end_);
      run = {position * part_bytes_, part_bytes_};
    }
    return found;
  }

  const Node& node_;
  DataType index_type_;
  bool from_end_;
  Shape sizes_;
  int64_t part_bytes_, count_;
  std::vector<Run> constant_;
};

class GatherStep : public IndexStep {
 public:
  GatherStep(const Site& site, int first_axis, int end_axis, int64_t batches, bool from_end)
      : IndexStep(site, first_axis, end_axis, batches, from_end),
        batches_(batches),
        block_bytes_(block_bytes()),
        blocks_(site.input().bytes() / block_bytes_ / batches) {}

  void run(const Frame& frame, Interval /*rows*/, Interval /*slices*/) const override {
    const std::span all = runs(frame);
    const size_t count = batches_ == 1 ? all.size() : all.size() / batches_;
    const std::byte* table = frame[inputs[0]];
    std::byte* to = frame[output];
    for (size_t first = 0; first < all.size(); first += count) {
      for (int64_t block = 0; block < blocks_; ++block, table += block_bytes_) {
        for (const auto [offset, bytes] : all.subspan(first, count))
          copy_run(std::exchange(to, to + bytes), table + offset, bytes);
      }
    }
  }

 private:
  int64_t batches_, block_bytes_, blocks_;  ///< A block has the indexed axes. A batch has `blocks_` of them.
};

template <class T>
void add_run(std::byte* to, const std::byte* from, int64_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(T); ++i) reinterpret_cast<T*>(to)[i] += reinterpret_cast<const T*>(from)[i];
}

template <auto kPlace>
class ScatterStep : public IndexStep {
 public:
  ScatterStep(const Site& site, int depth, bool from_end)
      : IndexStep(site, 0, depth, 1, from_end), table_bytes_(block_bytes()) {}

  void run(const Frame& frame, Interval /*rows*/, Interval /*slices*/) const override {
    std::byte* table = frame[output];
    const std::byte* from = frame[inputs[2]];
    std::memcpy(table, frame[inputs[0]], table_bytes_);
    for (const auto [offset, bytes] : runs(frame)) kPlace(table + offset, std::exchange(from, from + bytes), bytes);
  }

 private:
  int64_t table_bytes_;
};

StepPtr scatter_step(const Site& site, const ScatterNd& op, int depth) {
  const Encoding& type = site.output();
  if (site.input().encoding() != type || site.input(2).encoding() != type) return nullptr;
  if (op.kind == ScatterNd::Replace) return std::make_unique<ScatterStep<copy_run>>(site, depth, op.from_end);
  if (op.kind != ScatterNd::Sum || type.quantized()) return nullptr;
  switch (type.dtype) {
    case DataType::Float32: return std::make_unique<ScatterStep<add_run<float>>>(site, depth, op.from_end);
    case DataType::Int32: return std::make_unique<ScatterStep<add_run<int32_t>>>(site, depth, op.from_end);
    case DataType::Int64: return std::make_unique<ScatterStep<add_run<int64_t>>>(site, depth, op.from_end);
    default: return nullptr;
  }
}

}  // namespace

StepPtr index_step(const Site& site) {
  const Op& op = site.node.op;
  if (const auto* gather = op.as<Gather>()) {
    const Shape table = site.input().shape();
    const int64_t batches = product(std::span(table).first(gather->batch_dims));
    return std::make_unique<GatherStep>(site, gather->axis, gather->axis + 1, batches, gather->from_end);
  }
  if (!op.is<GatherNd, ScatterNd>()) return nullptr;
  const auto depth = static_cast<int>(site.input(1).dims.back().value());
  if (const auto* scatter = op.as<ScatterNd>()) return scatter_step(site, *scatter, depth);
  return std::make_unique<GatherStep>(site, 0, depth, 1, op.as<GatherNd>()->from_end);
}

}  // namespace nnferry
