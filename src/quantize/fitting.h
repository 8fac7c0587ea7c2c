// The integer weights of one layer. They are not the float weights rounded, but those that come closest to the float
// layer's results when they read what the quantised layers before them really compute.
#pragma once

#include "graph/graph.h"

namespace nnferry::quant {

struct FittedLayer {
  Tensor weights;  ///< int8 from -127 to 127, with a scale for each output channel.
  Tensor bias;     ///< float32. It fits the integers in which the kernel sums.
  /// For each output channel: the variance that the rounding of the weights adds to it.
  std::vector<float> noise;
};

/// `exact` and `rounded` have the layer's input for each sample, in the float and in the quantised network.
FittedLayer fit_layer(const Graph& graph, const Node& conv, std::span<const Tensor> exact,
                      std::span<const Tensor> rounded, std::span<const Shape> results);

}  // namespace nnferry::quant
