// Ops that move elements, and the fallback to plain evaluation.
#include <algorithm>
#include <cstring>

#include "engine/selection.h"
#include "graph/region_parts.h"

namespace nnferry {
namespace {

class CopyStep : public Step {
 public:
  CopyStep(const Graph& graph, const Node& node, const kernels::Kernels& kernels, std::vector<Region> regions)
      : kernels_(kernels), regions_(std::move(regions)) {
    const Type& type = graph.type(node.output());
    inputs = node.inputs;
    output = node.output();
    rows = row_count(type.shape());
    name = node.name;
    kernel = "copy " + node.op.name();
    row_size_ = type.count() / rows;
    element_bytes_ = static_cast<int64_t>(element_size(type.dtype));
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    for (const Region& region : regions_) {
      each_matrix(region, rows.begin * row_size_, rows.end * row_size_,
                  [&](int64_t from, int64_t to, Axis down, Axis across) {
                    copy(frame[inputs[region.input]] + from * element_bytes_, frame[output] + to * element_bytes_, down,
                         across);
                  });
    }
  }

 private:
  using Axis = Region::Axis;

  void copy(const std::byte* from, std::byte* to, Axis down, Axis across) const {
    const int64_t size = element_bytes_;
    if (across.to == 1 && across.from == 1 && across.size * size < kLongRun)
      return kernels_.copy({from, down.from * size, to, down.to * size, down.size, across.size * size});
    if (across.to == 1 && across.from != 1 && down.from == 1 && size == 4)
      return kernels_.transpose({from, across.from * size, to, down.to * size, across.size, down.size * size});
    copy_matrix(from, to, down, across, size);
  }

  /// From here on the C library copies faster.
  static constexpr int64_t kLongRun = 4096;

  const kernels::Kernels& kernels_;
  std::vector<Region> regions_;
  int64_t row_size_;
  int64_t element_bytes_;
};

class PlainStep : public Step {
 public:
  explicit PlainStep(const Site& site) : graph_(site.graph), node_(site.node) {
    std::ranges::copy_if(node_.inputs, std::back_inserter(inputs), [](ValueId id) { return id != kNone; });
    output = node_.output();
    kernel = "plain " + node_.op.name();
  }

  void run(const Frame& frame, Interval /*rows*/, Interval /*slices*/) const override {
    std::vector<Tensor> operands(node_.inputs.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (node_.inputs[i] == kNone) continue;
      const Type& type = graph_.type(node_.inputs[i]);
      operands[i] = Tensor(type.dtype, type.shape(), Buffer(frame[node_.inputs[i]], type.bytes()), type.quantization);
    }
    try {
      const Tensor result = node_.op.evaluate(operands, graph_.type(output));
      std::memcpy(frame[output], result.buffer().data(), result.buffer().size());
    } catch (const Error&) {
      rethrow_at(node_.place());
    }
  }

 private:
  const Graph& graph_;
  const Node& node_;
};

std::vector<Region> regions_of(const Graph& graph, const Node& node) {
  return node.op.regions(graph.operands(node.inputs), graph.type(node.output()).shape());
}

}  // namespace

StepPtr copy_step(const Site& site) {
  if (!site.node.op.moves_elements()) return nullptr;
  return std::make_unique<CopyStep>(site.graph, site.node, site.kernels, regions_of(site.graph, site.node));
}

StepPtr concat_step(const Graph& graph, const Node& node, const kernels::Kernels& kernels,
                    const std::vector<bool>& in_place) {
  std::vector<Region> regions = regions_of(graph, node);
  std::erase_if(regions, [&](const Region& region) { return in_place[region.input]; });
  return regions.empty() ? nullptr : std::make_unique<CopyStep>(graph, node, kernels, std::move(regions));
}

StepPtr plain_step(const Site& site) { return std::make_unique<PlainStep>(site); }

}  // namespace nnferry
