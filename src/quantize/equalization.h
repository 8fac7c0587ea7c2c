// Cross-layer equalisation. All channels of a tensor share one grid, of which a small channel would use only a few
// points. So the layer that computes it scales it up, and the layers that read it scale it down.
#pragma once

#include "quantize/sensitivity.h"

namespace nnferry::quant {

/// By the ids of layers: the factor by which each channel has grown.
using Factors = std::vector<std::vector<float>>;

/// Changes the weights, and the spreads to match. No tensor's range grows, and inputs and outputs stay as they are.
Factors equalize(Network& network, std::vector<Spread>& spreads, const std::vector<Sensitivity>& sensitivities);

}  // namespace nnferry::quant
