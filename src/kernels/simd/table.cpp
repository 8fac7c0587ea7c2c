#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

#define NNFERRY_QUOTED(name) #name
#define NNFERRY_NAME_OF(isa) NNFERRY_QUOTED(isa)

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <class T>
constexpr TypedKernels typed(void (*multiply)(const MatrixProduct&)) {
  using M = Matrix<T>;
  return {M::kMaxVectors, {0, M::rows_for(1), M::rows_for(2), M::rows_for(3), M::rows_for(4)},
          multiply,       pool<T>,
          resize<T>,      binary<T>};
}

}  // namespace

extern constexpr Kernels kKernels{
    .name = NNFERRY_NAME_OF(NNFERRY_ISA),
    .lanes = kLanes,
    .activation_shift = ByteDot::kShift,
    .floats = typed<float>(multiply_floats),
    .bytes = typed<uint8_t>(multiply_bytes),
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .depthwise = depthwise,
    .depthwise_bytes = depthwise_bytes,
    .interleave = interleave,
    .sum_patches = sum_patches,
    .recurrent_cells = recurrent_cells,
    .real_spectra = real_spectra,
    .activate = activate_all,
    .softmax = softmax,
    .sum_rows = sum_rows,
    .lookup = lookup,
    .dequantize = dequantize,
    .quantize = quantize,
    .dequantize_shorts = dequantize_shorts,
    .quantize_shorts = quantize_shorts,
    .flip_sign = flip_sign,
};

}  // namespace nnferry::kernels::NNFERRY_ISA
