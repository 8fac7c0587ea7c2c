// The network with small weights and float activations.
#pragma once

#include "quantize/candidate.h"
#include "quantize/sensitivity.h"

namespace nnferry::quant {

/// `dtype` is Float16 or Int8. Weights too few to matter stay as they are, and so do those that the type cannot hold.
Candidate compact_weights(const Network& network, const Calibration& calibration,
                          const std::vector<Sensitivity>& sensitivities, const Raised& raised, DataType dtype);

/// The graph as runtimes compute it that round the input of each layer with int8 weights, by its range in that run.
/// Its values keep their ids.
Graph with_dynamic_rounding(Graph graph);

}  // namespace nnferry::quant
