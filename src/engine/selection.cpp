#include "engine/selection.h"

#include <algorithm>

#include "engine/prepare.h"
#include "engine/recurrence.h"
#include "ops/elementwise.h"
#include "ops/image.h"

namespace nnferry {
namespace {

StepPtr best_step(const Site& site) {
  const auto is_empty = [&](ValueId id) { return id != kNone && site.graph.type(id).count() == 0; };
  if (std::ranges::any_of(site.node.inputs, is_empty)) return plain_step(site);
  for (const auto make : {depthwise_step, winograd_step, sparse_step, matrix_step, matmul_step, attention_step,
                          line_step, pool_step, resize_step, binary_step, map_step, recurrent_step, fourier_step,
                          mfcc_step, index_step, scalar_step, copy_step}) {
    if (StepPtr step = make(site)) return step;
  }
  return plain_step(site);
}

std::vector<bool> rectified_values(const Graph& graph) {
  std::vector<bool> is_rectified(graph.values.size());
  for (const Node& node : graph.nodes) {
    const auto* clamp = node.op.as<Clamp>();
    const bool keeps_zeros = node.op.is_view() || node.op.moves_elements() || node.op.is<Pool>();
    is_rectified[node.output()] = clamp != nullptr ? clamp->low == 0 : keeps_zeros && is_rectified[node.inputs[0]];
  }
  return is_rectified;
}

}  // namespace

const kernels::TypedKernels* Site::typed_kernels() const {
  if (input().dtype == DataType::Float32 && output().dtype == DataType::Float32) return &kernels.floats;
  return is_quantized_byte(input()) && is_quantized_byte(output()) ? &kernels.bytes : nullptr;
}

std::vector<StepPtr> select_steps(const Graph& graph, const EngineOptions& options, WeightStore& weights) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<const Node*> sole_readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNone && uses[id] == 1) sole_readers[id] = &node;
    }
  }
  const std::vector<bool> is_rectified = rectified_values(graph);
  const bool bf16 = options.bf16 && options.kernels->multiply_bf16 != nullptr;
  // A step runs in the place of the last node that it takes in, by when all that it reads is there.
  std::vector<StepPtr> waiting(graph.values.size()), steps;
  std::vector<bool> taken(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!taken[node.output()] && !node.op.is_view() && graph.type(node.output()).count() > 0) {
      StepPtr step = at_place(node.place(), [&] {
        return best_step({graph, node, *options.kernels, options.runs, weights, sole_readers, is_rectified, bf16});
      });
      for (ValueId id = node.output(); id != step->output;) {
        const Node& next = *sole_readers[id];
        for (const ValueId operand : next.inputs) sole_readers[operand] = nullptr;
        taken[id = next.output()] = true;
      }
      waiting[step->output] = std::move(step);
    }
    if (StepPtr& step = waiting[node.output()]) {
      step->name = node.name;
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

}  // namespace nnferry
