// A product with weights that are mostly zero. Its pixels lie side by side in the lanes, a plane for each channel.
#pragma once

#include <cstdint>

namespace nnferry::kernels {

inline constexpr int kSparseVectors = 8;

struct SparseWeight {
  int32_t input;
  float value;
};

/// Adds to each output plane its weights times their input planes. A plane is `vectors` long, up to kSparseVectors.
struct SparseProduct {
  const float* inputs;
  float* outputs;
  int64_t output_count, vectors;
  const SparseWeight* weights;
  const int32_t* ends;  ///< Of each output's weights, which follow each other.
  const float* bias;    ///< If not null, the sums start from it.
};

}  // namespace nnferry::kernels
