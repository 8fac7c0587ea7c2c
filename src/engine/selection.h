// Choosing a step for each node of a graph whose shapes are all known.
#pragma once

#include "engine/options.h"
#include "engine/step.h"
#include "engine/weights.h"

namespace nnferry {

/// A node, and what a step for it may draw on.
struct Site {
  const Graph& graph;
  const Node& node;
  const kernels::Kernels& kernels;
  Runs runs;
  WeightStore& weights;
  /// By ValueId: the node that reads it, if only one does, once, and it is no output of the graph.
  const std::vector<const Node*>& sole_readers;
  /// By ValueId: whether a ReLU has left zeros in it.
  const std::vector<bool>& is_rectified;
  bool bf16;  ///< As in EngineOptions, if the kernels can.

  const Type& input(int index = 0) const { return graph.type(node.inputs[index]); }
  const Type& output() const { return graph.type(node.output()); }
  /// Empty if the operand is absent or computed.
  Tensor constant(int index) const {
    return node.input(index) == kNone ? Tensor() : graph.values[node.inputs[index]].constant;
  }
  /// The kernels for the first input and the output, if both are float32 or both quantised bytes.
  const kernels::TypedKernels* typed_kernels() const;
};

// Each gives null where its kernels do not serve. A step may take in nodes that follow; its output tells how far.
StepPtr depthwise_step(const Site& site);
StepPtr winograd_step(const Site& site);
StepPtr sparse_step(const Site& site);
StepPtr matrix_step(const Site& site);
StepPtr matmul_step(const Site& site);
StepPtr attention_step(const Site& site);
StepPtr line_step(const Site& site);
StepPtr pool_step(const Site& site);
StepPtr resize_step(const Site& site);
StepPtr binary_step(const Site& site);
StepPtr map_step(const Site& site);
StepPtr fourier_step(const Site& site);
StepPtr mfcc_step(const Site& site);
StepPtr index_step(const Site& site);
StepPtr scalar_step(const Site& site);
StepPtr copy_step(const Site& site);
StepPtr plain_step(const Site& site);

/// The copy of a Concat, without the operands that are in their place already. Null if that leaves none.
StepPtr concat_step(const Graph& graph, const Node& node, const kernels::Kernels& kernels,
                    const std::vector<bool>& in_place);

/// Steps for all nodes but views and empty results, in an order in which they can run.
std::vector<StepPtr> select_steps(const Graph& graph, const EngineOptions& options, WeightStore& weights);

}  // namespace nnferry
