#include "kernels/simd/entries.h"
#include "kernels/simd/lines.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <class T>
constexpr TypedKernels with_type(TypedKernels products) {
  products.pool = pool<T>;
  products.resize = resize<T>;
  products.mix_rows = mix_rows<T>;
  products.binary = binary<T>;
  return products;
}

constexpr LineKernels kLineKernels{
    .panel_width = kPanelVectors * kLanes,
    .multiply = multiply_strided,
    .transpose = transpose_floats,
    .mask_scores = mask_scores,
    .softmax_columns = softmax_columns,
    .softmax_rows = softmax_rows,
    .normalize = normalize,
    .reduce = reduce,
    .find_extreme = find_extreme<float>,
    .find_extreme_byte = find_extreme<uint8_t>,
    .map = map_function,
};

using M = Matrix<float>;

}  // namespace

/// All but the products of bytes, which table_bytes.cpp adds.
extern constexpr Kernels kKernels{
    .lanes = kLanes,
    .floats = with_type<float>(
        {M::kMaxVectors, {0, M::rows_for(1), M::rows_for(2), M::rows_for(3), M::rows_for(4)}, multiply_floats}),
    .bytes = with_type<uint8_t>({}),
    .lines = &kLineKernels,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .multiply_nonzeros = multiply_nonzeros,
    .multiply_sparse = multiply_sparse,
    .depthwise = depthwise,
    .copy = copy,
    .transpose = transpose,
    .recurrent_cells = recurrent_cells,
    .real_spectra = real_spectra,
    .activate = activate_all,
    .lookup = lookup,
    .dequantize = dequantize,
    .quantize = quantize,
    .dequantize_shorts = dequantize_shorts,
    .quantize_shorts = quantize_shorts,
    .flip_sign = flip_sign,
};

#if NNFERRY_AVX512
void add_bf16_and_vbmi(Kernels& kernels) {
  kernels.multiply_bf16 = multiply_bf16;
  kernels.to_bf16 = to_bf16;
  kernels.lookup = lookup_vbmi;
}
#endif

}  // namespace nnferry::kernels::NNFERRY_ISA
