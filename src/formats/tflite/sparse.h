// Constants of which a file stores only the blocks that are not zero.
#pragma once

#include <vector>

#include "graph/type.h"

namespace nnferry::tflite {

/// The elements are the leaves of a tree, which has a level per axis and then one per axis of a block.
struct Sparsity {
  struct Level {
    bool compressed = false;
    int64_t size = 0;  ///< A compressed level need not state it.
    /// If compressed: node n of the level above has the children indices[segments[n]] up to indices[segments[n + 1]].
    std::vector<int32_t> segments, indices;
  };

  std::vector<int32_t> order;         ///< The axis of each level. Those of the block count on from the rank.
  std::vector<int32_t> blocked_axes;  ///< For each axis of the block, the axis of the tensor that it divides.
  std::vector<Level> levels;
};

/// The bytes of the whole tensor, with a stored 0 for what is left out. Throws Error unless all parts fit together.
Buffer densify(const Type& type, const Sparsity& sparsity, const Buffer& elements);

}  // namespace nnferry::tflite
