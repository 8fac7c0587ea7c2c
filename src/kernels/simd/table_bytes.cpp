#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

void add_byte_products(Kernels& kernels) {
  using M = Matrix<uint8_t>;
  kernels.activation_shift = ByteDot::kShift;
  kernels.bytes.panel_vectors = M::kMaxVectors;
  for (int vectors = 1; vectors <= 4; ++vectors) kernels.bytes.tile_rows[vectors] = M::rows_for(vectors);
  kernels.bytes.multiply = multiply_bytes;
  if constexpr (ByteDot::kOperandRegisters > 1) {
    kernels.multiply_shorts = multiply_shorts;
    kernels.to_shorts = to_shorts;
  }
  kernels.depthwise_bytes = depthwise_bytes;
  kernels.sum_patches = sum_patches;
}

}  // namespace nnferry::kernels::NNFERRY_ISA
