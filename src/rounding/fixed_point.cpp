#include "rounding/fixed_point.h"

#include <array>
#include <bit>
#include <cmath>

namespace nnferry::fixed_point {
namespace {

constexpr int64_t kOne = INT32_MAX;  // in Q0

/// The product of two fractions of `bits` bits, with ties upwards.
int64_t product(int64_t a, int64_t b, int bits = 32) {
  return saturated((a * b + (int64_t{1} << (bits - 2))) >> (bits - 1), bits);
}

int64_t shifted_left(int64_t x, int by, int bits = 32) { return saturated(x * (int64_t{1} << std::min(by, 31)), bits); }
int64_t in_q(int integer_bits, double real) { return std::llround(std::ldexp(real, 31 - integer_bits)); }

/// Of x <= 0, in Q0: a Taylor series around -1/8 for the last quarter, times a constant for each higher bit.
int64_t exponential(int64_t x, int integer_bits) {
  if (x == 0) return kOne;
  const int point = 31 - integer_bits;
  const int64_t quarter = int64_t{1} << (point - 2), last = (x & (quarter - 1)) - quarter;
  const int64_t t = shifted_left(last, integer_bits) + in_q(0, 0.125), square = product(t, t);
  const int64_t higher = shifted_right(product(square, square), 2) + product(square, t);
  const int64_t series = t + shifted_right(product(higher, in_q(0, 1.0 / 3)) + square, 1);
  const int64_t centre = in_q(0, std::exp(-0.125));
  int64_t result = saturated(centre + product(centre, series), 32);
  for (int bit = -2; bit < integer_bits; ++bit) {
    if ((((last - x) >> (point + bit)) & 1) != 0) result = product(result, in_q(0, std::exp(-std::ldexp(1, bit))));
  }
  return result;
}

/// 2 / (1 + x) in Q2, for x in Q0, by three of Newton's steps.
int64_t twice_reciprocal(int64_t x) {
  const int64_t half = (x + kOne + 1) / 2;
  int64_t y = in_q(2, 48.0 / 17) + product(half, in_q(2, -32.0 / 17));
  for (int step = 0; step < 3; ++step) y += shifted_left(product(y, in_q(2, 1) - product(half, y)), 2);
  return y;
}

int64_t reciprocal_of_one_plus(int64_t x) { return shifted_left(twice_reciprocal(x), 1); }

/// The greatest input that a multiplier keeps within Qn.
int64_t radius(const Multiplier& to_q, int integer_bits) {
  return static_cast<int64_t>(std::min(std::ldexp((1 << integer_bits) - 1, 31 - integer_bits - to_q.exponent), 1e9));
}

/// The sigmoid of a size in steps of 1 / (24 * 2^bits), interpolated, in steps of 2^-(16 + bits).
int64_t tabulated_sigmoid(int64_t size, int bits) {
  const auto exact = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
  // Each entry is raised by half of what a straight line to the next would miss in the middle. The last is 1.
  const auto entry = [&](int64_t whole) {
    const auto i = static_cast<double>(whole);
    if (whole == 255) return std::llround(UINT16_MAX);
    return std::llround(exact(i) + (exact(i + 0.5) - (exact(i) + exact(i + 1)) / 2) / 2);
  };
  const int64_t index = size >> bits;
  return (entry(index) << bits) + (size - (index << bits)) * (entry(index + 1) - entry(index));
}

/// To steps of 1 / (3 * 4096).
int64_t to_table_steps(int64_t x, float scale) {
  double factor = 3 * 4096.0 * scale;
  int shift = 0;
  for (; factor <= 32767 / 2.0 && shift <= 30; factor *= 2) ++shift;
  return (x * static_cast<int64_t>(std::min(factor, 1e9)) + ((int64_t{1} << shift) >> 1)) >> shift;
}

/// A function of an int16 as 512 straight pieces, each moved to halve its error in the middle. In steps of 2^-15.
class Pieces {
 public:
  Pieces(float (*function)(float), float scale, int zero_point) {
    const float first = scale * static_cast<float>(INT16_MIN - zero_point);
    const float last = scale * static_cast<float>(INT16_MAX - zero_point), width = (last - first) / kCount;
    const float unit = 2.0f / UINT16_MAX, steps = 65536 / (unit * INT16_MAX - unit * INT16_MIN);
    for (int i = 0; i < kCount; ++i) {
      const float start = first + static_cast<float>(i) * width, value = std::round(function(start) * steps);
      const float on_line = std::round((function(first + static_cast<float>(i + 1) * width) * steps + value) / 2);
      const float error = on_line - std::round(function(start + width / 2) * steps);
      ends_[i] = saturated(std::llround(value - std::round(error / 2)), 16);
    }
    ends_[kCount] = saturated(std::llround(function(last) * steps), 16);
  }

  int64_t operator()(int64_t x) const {
    x = saturated(x, 16);
    const int64_t piece = kCount / 2 + (x >> 7);
    return ends_[piece] + (((ends_[piece + 1] - ends_[piece]) * (x & 127) + 64) >> 7);
  }

 private:
  static constexpr int kCount = 512;
  std::array<int64_t, kCount + 1> ends_{};
};

}  // namespace

int64_t shifted_right(int64_t x, int bits) {
  if (bits <= 0 || bits > 62) return bits <= 0 ? x : 0;
  const int64_t size = (std::abs(x) + (int64_t{1} << (bits - 1))) >> bits;
  return x < 0 ? -size : size;
}

Multiplier::Multiplier(double factor) {
  if (!std::isnormal(factor)) return;
  mantissa = in_q(0, std::frexp(factor, &exponent));
  if (mantissa > kOne) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) mantissa = exponent = 0;
}

int64_t Multiplier::operator()(int64_t x) const {
  return shifted_right(product(shifted_left(saturated(x, 32), std::max(exponent, 0)), mantissa), -exponent);
}

int64_t Multiplier::of_wide(int64_t x) const {
  const int shift = std::max(15 - exponent, 1);
  return (saturated(x, 48) * short_mantissa() + (int64_t{1} << (shift - 1))) >> shift;
}

Multiplier Multiplier::divided_by(int64_t count) const {
  const int shift = std::min({static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 31, 31 + exponent});
  Multiplier quotient = *this;
  quotient.mantissa = (mantissa << shift) / count;
  quotient.exponent -= shift;
  return quotient;
}

int64_t sigmoid_of_byte(int64_t x, float scale) {
  const Multiplier to_q4(std::ldexp(scale, 27));
  if (std::abs(x) >= radius(to_q4, 4)) return x <= -radius(to_q4, 4) ? 0 : 256;
  const int64_t real = to_q4(x), upper = reciprocal_of_one_plus(exponential(-std::abs(real), 4));
  return shifted_right(real == 0 ? in_q(0, 0.5) : real > 0 ? upper : kOne - upper, 23);
}

int64_t tanh_of_byte(int64_t x, float scale) {
  const Multiplier to_q4(std::ldexp(scale, 27));
  if (std::abs(x) >= radius(to_q4, 4)) return x <= -radius(to_q4, 4) ? -128 : 128;
  const int64_t real = to_q4(x);  // in Q5, the same bits are twice as much
  const int64_t size = shifted_left(twice_reciprocal(exponential(-std::abs(real), 5)) - in_q(2, 1), 2);
  return real == 0 ? 0 : shifted_right(real > 0 ? size : -size, 24);
}

int64_t sigmoid_of_short(int64_t x, float scale) {
  const int64_t steps = to_table_steps(x, scale), size = std::abs(steps);
  const int64_t upper = size >> 9 >= 255 ? INT16_MAX << 10 : tabulated_sigmoid(size, 9);
  return ((steps >= 0 ? upper : (1 << 25) - upper - 1) + (1 << 9)) >> 10;
}

int64_t tanh_of_short(int64_t x, float scale) {
  const int64_t steps = to_table_steps(x, scale), size = std::abs(steps);
  const int64_t upper = (size >> 8 >= 255 ? UINT16_MAX << 8 : tabulated_sigmoid(size, 8)) - (1 << 23);
  return ((steps >= 0 ? upper : -upper - 1) + (1 << 7)) >> 8;
}

int64_t hard_swish_of_byte(int64_t x, float scale, float result_scale) {
  const float fine_scale = scale / 128;
  const Multiplier to_result(fine_scale / result_scale), to_gate(fine_scale / (3.0f / 32768));
  const int rise = std::max(to_gate.exponent, 0), last_rise = std::min(rise, 1);
  int64_t gate = product(shifted_left(128 * x, rise - last_rise, 16), to_gate.short_mantissa(), 16);
  gate = (shifted_right(shifted_left(gate, last_rise, 16), -to_gate.exponent) + (1 << 15)) >> 1;
  return shifted_right(gate * product(128 * x, to_result.short_mantissa(), 16) / (1 << 15), -to_result.exponent);
}

void softmax_of_bytes(std::span<int64_t> row, double scale, int bits) {
  constexpr int kSumBits = 12;
  const Multiplier to_q5(std::min(std::ldexp(scale, 26), static_cast<double>(kOne)));
  const int64_t greatest = std::ranges::max(row);
  int64_t sum = 0;
  for (int64_t& x : row) {
    x = greatest - x > radius(to_q5, 5) ? 0 : exponential(std::min<int64_t>(to_q5(x - greatest), 0), 5);
    sum = saturated(sum + shifted_right(x, kSumBits), 32);
  }
  const int headroom = std::countl_zero(static_cast<uint32_t>(sum));
  const int64_t share = reciprocal_of_one_plus((sum << headroom) - (kOne + 1));
  for (int64_t& x : row) x = shifted_right(product(share, x), kSumBits - headroom + 31 - bits);
}

void softmax_of_shorts(std::span<int64_t> row, double scale) {
  static const Pieces exponential([](float x) { return std::exp(x); }, 10.0f / UINT16_MAX, INT16_MAX);
  static const Pieces reciprocal([](float x) { return 1 / (1 + x); }, 1.0f / UINT16_MAX, INT16_MIN);
  const Multiplier to_table(scale / (10.0 / UINT16_MAX));
  const int64_t greatest = std::ranges::max(row);
  int64_t sum = 0;
  for (int64_t& x : row) sum = saturated(sum + (x = exponential(to_table(x - greatest) + INT16_MAX)), 31);
  const int headroom = std::countl_zero(static_cast<uint32_t>(sum));
  const int64_t share = reciprocal((((sum << (headroom - 1)) + (1 << 13)) >> 14) - 3 * (int64_t{1} << 15));
  for (int64_t& x : row) x = shifted_right(x * share, 31 - headroom);
}

}  // namespace nnferry::fixed_point
