#include "kernels/sparse.h"

#include "kernels/simd/entries.h"
#include "kernels/simd/tile.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

template <int kVectors>
void multiply(const SparseProduct p) {
  if constexpr (kVectors > 1) {
    if (p.vectors < kVectors) return multiply<kVectors - 1>(p);
  }
  const SparseWeight* weight = p.weights;
  for (int64_t output = 0; output < p.output_count; ++output) {
    float* plane = p.outputs + output * kVectors * kLanes;
    Tile<Floats, 1, kVectors> sums;
    sums.each([&](Floats& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
      sum = p.bias != nullptr ? splat(p.bias[output]) : hn::Load(kFloat, plane + v * kLanes);
    });
    for (const SparseWeight* end = p.weights + p.ends[output]; weight != end; ++weight) {
      const float* input = p.inputs + int64_t{weight->input} * kVectors * kLanes;
      asm("" : "+r"(input));  // an index in each address would cost Intel a second operation
      sums.each([&](Floats& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA {
        sum = hn::MulAdd(splat(weight->value), hn::Load(kFloat, input + v * kLanes), sum);
      });
    }
    sums.each([&](Floats& sum, int /*p*/, int v) NNFERRY_INLINE_LAMBDA { hn::Store(sum, kFloat, plane + v * kLanes); });
  }
}

}  // namespace

void multiply_sparse(const SparseProduct& p) { multiply<kSparseVectors>(p); }

}  // namespace nnferry::kernels::NNFERRY_ISA
