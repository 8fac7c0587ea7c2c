// The front end of models for sound.
#pragma once

#include "ops/builder.h"

namespace nnferry {

/// From the bytes of a file to float32 samples, time x channels, and their rate. Time is cut, or padded with silence,
/// to `samples`, and the last channel repeats up to `channels`.
struct DecodeWav {
  int64_t channels = kOpen, samples = kOpen;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "DecodeWav"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
};

/// Mel-frequency cepstral coefficients. Operands: squared magnitudes of spectra along the last axis, and the rate.
struct Mfcc {
  float lowest, highest;  ///< In hertz.
  int64_t bands, coefficients;

  /// A band's energy counts as no less than this.
  static constexpr double kFloor = 1e-12;

  /// bins x bands, and bands x coefficients, in float64.
  Tensor band_weights(int64_t bins, int64_t rate) const;
  Tensor cosines() const;

  static std::string name() { return "Mfcc"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// From time x channels to channels x frames x bins, with a Hann window that is padded to a power of two.
ValueId spectrogram(Builder& b, ValueId samples, int64_t window, int64_t step, bool squared);

/// a[0] - a[1] cos(x) + a[2] cos(2x)..., over a period of `size` points, or of one less if it is to be symmetric.
Tensor cosine_window(int64_t size, bool periodic, const std::vector<double>& a);

}  // namespace nnferry
