// The integer arithmetic of TFLite's reference kernels, which microcontrollers share. Numbers are held in int64, and
// Qn stands for a 32-bit number with n integer bits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace nnferry::fixed_point {

inline int64_t saturated(int64_t x, int bits) {
  const int64_t half = int64_t{1} << (bits - 1);
  return std::clamp(x, -half, half - 1);
}

/// x / 2^bits, with ties away from zero.
int64_t shifted_right(int64_t x, int bits);

/// A real factor as a Q0 mantissa and a power of two.
struct Multiplier {
  explicit Multiplier(double factor);

  /// Rounds twice: the product with the mantissa, and then the shift.
  int64_t operator()(int64_t x) const;
  /// For the 64-bit sums of int16 layers: rounds once, with 16 bits of the mantissa.
  int64_t of_wide(int64_t x) const;
  /// The mantissa in 16 bits.
  int64_t short_mantissa() const { return saturated((mantissa + (1 << 15)) >> 16, 16); }
  Multiplier divided_by(int64_t count) const;

  int64_t mantissa = 0;
  int exponent = 0;
};

// Each of these takes stored values less their zero point, and the scale of those.

/// In steps of 1/256 and of 1/128.
int64_t sigmoid_of_byte(int64_t x, float scale);
int64_t tanh_of_byte(int64_t x, float scale);
/// In steps of 2^-15.
int64_t sigmoid_of_short(int64_t x, float scale);
int64_t tanh_of_short(int64_t x, float scale);
int64_t hard_swish_of_byte(int64_t x, float scale, float result_scale);
/// In place, to steps of 2^-bits. `scale` is multiplied by beta already.
void softmax_of_bytes(std::span<int64_t> row, double scale, int bits);
/// In place, to steps of 2^-15.
void softmax_of_shorts(std::span<int64_t> row, double scale);

}  // namespace nnferry::fixed_point
