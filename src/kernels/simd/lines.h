// The kernels of one instruction set that kernels/lines.h describes, and what they share.
#pragma once

#include "kernels/lines.h"
#include "kernels/simd/vectors.h"

namespace nnferry::kernels::NNFERRY_ISA {

inline constexpr int kPanelVectors = kRegisters == 32 ? 4 : 2;
inline constexpr float kInfinity = __builtin_inff();

void multiply_strided(const StridedProduct& p);
void transpose_floats(const Transposition& t);
void mask_scores(const Panel& scores, const ScoreMask& mask);
void softmax_columns(const Panel& panel, bool zeroes_nans);
void softmax_rows(const float* in, int64_t rows, int64_t size, float beta, bool log, float* out);
void normalize(const float* in, const Normalization& n, float* out);
void reduce(const float* in, Lines lines, Reduction kind, float divisor, float* out);
template <class T>
void find_extreme(const T* in, Lines lines, bool greatest, int32_t* out);
void map_function(const float* in, int64_t size, Function function, float exponent, float* out);

/// Calls visit(position, part) for each vector of a line. The compiler knows that all but the last are whole.
template <class Visitor>
HWY_INLINE void each_vector(int64_t size, Visitor visit) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) visit(i, Part(kLanes));
  if (i < size) visit(i, Part(size - i));
}

/// The first `count` lanes of x, and then `rest`.
HWY_INLINE Floats first_lanes(Floats x, int64_t count, Floats rest) {
  return count >= kLanes ? x : hn::IfThenElse(hn::FirstN(kFloat, count), x, rest);
}

}  // namespace nnferry::kernels::NNFERRY_ISA
