// Passes that change a graph's inputs and outputs.
#pragma once

#include "nnferry/adapt.h"
#include "ops/builder.h"

namespace nnferry {

/// Puts transposes at the image inputs and outputs that are in the other layout. The layout rules then cancel them.
Graph move_images(Graph graph, ImageLayout layout);

struct Rebatched {
  Graph graph;
  bool was_baked_in = false;  ///< Whether any constant had to change.
};

/// Gives the inputs that are `batched` another first size, and changes the constants that spell the old one out.
/// That is a guess at what the model means, so the caller must check the result.
Rebatched rebatch(const Graph& graph, const std::vector<bool>& batched, Dim batch, Builder::Weights weights);

/// See `quantized_by_ranges`. The weights must have been kept compact.
Graph quantize_by_ranges(Graph graph, const RangeOptions& options);

}  // namespace nnferry
