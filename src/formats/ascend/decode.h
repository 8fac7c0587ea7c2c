// From the messages of a model to a graph of Foreign nodes.
#pragma once

#include "formats/ascend/messages.h"
#include "formats/format.h"

namespace nnferry::ascend {

enum class Dialect {
  Plain,     ///< Types and shapes are those of the source model.
  Compiled,  ///< Ascend's compiler has narrowed to float16, tiled, fused, and dropped the reshapes.
  Kirin,     ///< Narrowed to float16, with other operators.
};

/// Where the constants lie that the graph does not hold itself.
struct WeightSources {
  Buffer partition;
  std::filesystem::path folder;
};

/// Moves the constants out of `model`.
ModelFile decode(pb::Model& model, Dialect dialect, const WeightSources& weights);

}  // namespace nnferry::ascend
