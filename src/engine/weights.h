// Weights in the order in which the kernels read them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "graph/graph.h"
#include "ops/conv.h"

namespace nnferry {

/// The weights of a convolution as a matrix: `depth` (the window's taps times the inputs of a group) by `outputs`.
struct WeightMatrix {
  Tensor values;
  Tensor scale;  ///< Optional, per output. It is multiplied in while packing.
  int64_t depth, outputs;
  int64_t depth_step, output_step;

  WeightMatrix(const Conv& conv, Tensor weights, Tensor scales);
  bool is_float() const { return values.dtype() == DataType::Float32; }
  /// 8-bit weights are packed signed: this is their zero point then.
  int32_t signed_zero_point() const;

  int32_t signed_byte(int64_t k, int64_t output) const;
};

/// Some outputs, and which stretches of the depth they sum over.
struct PanelLayout {
  int64_t first_output, outputs;
  int64_t padded_outputs;
  std::vector<int64_t> stretch_starts;
  int64_t stretch;
  int fold = 1;
  bool in_pairs = false;  ///< For patches of 16 bits: floats become bfloat16, and bytes go in groups of 2.

  int64_t bytes(const WeightMatrix& weights) const;
};

/// Writes a panel as MatrixProduct describes it. For 8 bits, adds each output's weights up in `sums`.
void pack_panel(const WeightMatrix& weights, const PanelLayout& layout, std::byte* to, int32_t* sums);

/// Of packed floats.
bool all_finite(const std::byte* floats, int64_t bytes);

struct PackedWeights {
  Buffer bytes;
  std::vector<int32_t> sums;
  bool is_finite = false;       ///< Only where a step needs to know.
  std::vector<Tensor> sources;  ///< Kept alive, since their addresses identify this packing.
};

/// Packs each set of weights once for all the plans of an engine, into few large blocks and in the order of use:
/// they then lie in huge pages, and a kernel that prefetches past its own weights reaches those of the next.
class WeightStore {
 public:
  explicit WeightStore(const Graph& graph);

  /// `layout` is whatever numbers tell this packing from others of the same weights. `pack` finds zeroed bytes.
  std::shared_ptr<const PackedWeights> get(const WeightMatrix& weights, Shape layout, int64_t bytes,
                                           const std::function<void(PackedWeights&)>& pack);

 private:
  int64_t expected_bytes_ = 0;
  Buffer unused_;
  std::map<Shape, std::weak_ptr<const PackedWeights>> packed_;
};

}  // namespace nnferry
