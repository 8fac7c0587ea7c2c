// Products of bfloat16 with sums in float32. Written as assembly, so that the rest of AVX-512 needs no such CPU.
#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {
#if NNFERRY_AVX512
namespace {

struct Bf16Dot : FloatDot {
  HWY_INLINE static void add(Floats& sum, Operand a, Operand w) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(w.raw));
  }
};

}  // namespace

void multiply_bf16(const MatrixProduct& m) { Matrix<uint16_t, 1, Bf16Dot>::multiply(m); }

void to_bf16(const float* in, int64_t size, uint16_t* out) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const auto mask = static_cast<__mmask16>(_bzhi_u32(0xffff, static_cast<uint32_t>(least(size - i, kLanes))));
    __m256i rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(_mm512_maskz_loadu_ps(mask, in + i)));
    _mm256_mask_storeu_epi16(out + i, mask, rounded);
  }
}
#endif

}  // namespace nnferry::kernels::NNFERRY_ISA
