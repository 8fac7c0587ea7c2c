#include "ops/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "graph/wav.h"
#include "ops/compose.h"
#include "ops/fourier.h"

namespace nnferry {
namespace {

double mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

/// Bands are triangles that overlap by half, so a bin is shared between the one that falls and the one that rises.
struct Share {
  int64_t bin, rising;
  double falling_weight;
};

std::vector<Share> shares(const Mfcc& op, int64_t bins, int64_t rate) {
  require(rate > 0 && bins > 1, "it has {} bins at a rate of {}", bins, rate);
  const double per_bin = 0.5 * static_cast<double>(rate) / static_cast<double>(bins - 1);
  require(op.highest / per_bin < static_cast<double>(bins), "a rate of {} is too low for frequencies up to {}", rate,
          op.highest);
  const double first_edge = mel(op.lowest), width = (mel(op.highest) - first_edge) / static_cast<double>(op.bands + 1);
  std::vector<Share> all;
  for (auto bin = static_cast<int64_t>(1.5 + op.lowest / per_bin); bin <= static_cast<int64_t>(op.highest / per_bin);
       ++bin) {
    const double place = (mel(static_cast<double>(bin) * per_bin) - first_edge) / width;
    const int64_t rising = std::clamp<int64_t>(static_cast<int64_t>(place), 0, op.bands);
    all.push_back({bin, rising, static_cast<double>(rising + 1) - place});
  }
  return all;
}

}  // namespace

std::vector<Type> DecodeWav::infer(const Operands& in) const {
  require(in[0].dtype == DataType::String && in[0].rank() == 0, "it takes one string, not {}", in[0]);
  return {{{DataType::Float32}, to_dims({samples, channels})}, {{DataType::Int32}, {}}};
}

std::vector<Tensor> DecodeWav::results(Inputs in) const {
  const Sound sound = decode_wav(in[0].strings()[0]);
  const Shape &given = sound.samples.shape(),
              shape{samples == kOpen ? given[0] : samples, channels == kOpen ? given[1] : channels};
  if (shape == given) return {sound.samples, Tensor::scalar(sound.rate)};
  const Tensor fitted(DataType::Float32, shape, Buffer::zeros(element_count(shape) * sizeof(float)));
  const std::span from = sound.samples.values<float>(), to = fitted.values<float>();
  for (int64_t t = 0; t < std::min(shape[0], given[0]); ++t) {
    for (int64_t c = 0; c < shape[1]; ++c) to[t * shape[1] + c] = from[t * given[1] + std::min(c, given[1] - 1)];
  }
  return {fitted, Tensor::scalar(sound.rate)};
}

Tensor Mfcc::band_weights(int64_t bins, int64_t rate) const {
  std::vector<double> weights(checked_product(bins, bands));
  for (const auto [bin, rising, falling_weight] : shares(*this, bins, rate)) {
    if (rising > 0) weights[bin * bands + rising - 1] = falling_weight;
    if (rising < bands) weights[bin * bands + rising] = 1 - falling_weight;
  }
  return Tensor::of(weights, {bins, bands});
}

Tensor Mfcc::cosines() const {
  const auto count = static_cast<double>(bands);
  std::vector<double> values;
  for (int band = 0; band < bands; ++band) {
    for (int k = 0; k < coefficients; ++k)
      values.push_back(std::sqrt(2 / count) * std::cos(k * std::numbers::pi / count * (band + 0.5)));
  }
  return Tensor::of(values, {bands, coefficients});
}

Type Mfcc::infer(const Operands& in) const {
  constexpr int64_t kMostBands = 1 << 12;
  require(coefficients > 0 && coefficients <= bands && bands <= kMostBands, "it takes {} coefficients of {} bands",
          coefficients, bands);
  require(lowest >= 0 && highest > lowest, "its frequencies reach from {} to {}", lowest, highest);
  require(in[0].dtype == DataType::Float32 && in[0].rank() == 3 && in[1].dtype == DataType::Int32 &&
              element_count(in[1].dims) == 1,
          "it takes a spectrogram and a rate, not {} and {}", in[0], in[1]);
  return {in[0], {in[0].dims[0], in[0].dims[1], coefficients}};
}

void Mfcc::evaluate(Inputs in, const Tensor& out) const {
  const int64_t bins = in[0].shape()[2];
  const std::vector<Share> all = shares(*this, bins, in[1].values<int32_t>()[0]);
  const std::vector<double> basis = to_vector<double>(cosines());
  const float* x = in[0].values<float>().data();
  std::vector<double> energies, sums;  // with a spare band at each end
  for (float *y = out.values<float>().data(), *end = y + out.size(); y < end; x += bins) {
    energies.assign(bands + 2, 0);
    for (const auto [bin, rising, falling_weight] : all) {
      const double magnitude = std::sqrt(x[bin]);
      energies[rising] += magnitude * falling_weight;
      energies[rising + 1] += magnitude * (1 - falling_weight);
    }
    sums.assign(coefficients, 0);
    for (int64_t band = 0; band < bands; ++band) {
      const double level = std::log(std::max(energies[band + 1], kFloor));
      for (int64_t k = 0; k < coefficients; ++k) sums[k] += level * basis[band * coefficients + k];
    }
    for (const double sum : sums) *y++ = static_cast<float>(sum);
  }
}

ValueId spectrogram(Builder& b, ValueId samples, int64_t window, int64_t step, bool squared) {
  require(b.type(samples).rank() == 2 && window > 1, "it takes windows of {} from {}", window, b.type(samples).dims);
  const ValueId hann = b.constant(cosine_window(window, true, {0.5, 0.5}).converted(b.type(samples).dtype));
  const ValueId windowed = b.binary(Binary::Mul, frames(b, transpose(b, samples, {1, 0}), window, step), hann);
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)));
  const ValueId size = b.add(ComplexPart{ComplexPart::Magnitude}, {transform(b, {length, false, true}, windowed, -1)});
  return squared ? b.binary(Binary::Mul, size, size) : size;
}

Tensor cosine_window(int64_t size, bool periodic, const std::vector<double>& a) {
  constexpr int64_t kLongest = 1 << 24;
  require(size >= 0 && size <= kLongest, "its window has {} points, and not from 0 to {}", size, kLongest);
  std::vector<double> points(size);
  const double step = 2 * std::numbers::pi / static_cast<double>(periodic ? size : size - 1);
  for (int i = 0; i < size; ++i) {
    for (int k = 0; k < std::ssize(a); ++k) points[i] += (k % 2 == 0 ? a[k] : -a[k]) * std::cos(step * i * k);
  }
  return Tensor::of(points);
}

}  // namespace nnferry
