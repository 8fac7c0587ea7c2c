// The one pass over the user's samples.
#pragma once

#include "nnferry/quantize.h"
#include "quantize/network.h"
#include "quantize/running.h"

namespace nnferry::quant {

/// What a tensor's values came to, for each index along its last axis, or for all if that has no fixed size.
struct Spread {
  std::vector<float> low, high;  ///< Zero lies between them.
  std::vector<double> squares;
  int64_t rows = 0;  ///< How many values each entry has seen.
  size_t largest_bytes = 0;

  size_t channels() const { return low.size(); }
  float least() const;
  float greatest() const;
  /// False if there were no values, or some that no grid can hold.
  bool is_finite() const;
  void add(std::span<const float> values);
};

struct Calibration {
  /// By the ids of layers, over all samples that are not held out.
  std::vector<Spread> spreads;
  size_t count = 0;
  /// Fair draws of bounded size: from those samples, and from the ones that took no part.
  std::vector<Sample> kept, held_out;

  /// Of all layers together, and at least 1.
  size_t bytes_per_sample() const;
};

/// `samples` fit the inputs, and have no state.
Calibration calibrate(const Network& network, const Samples& samples, const QuantizeOptions& options);

inline void report_progress(const QuantizeOptions& options, std::string_view stage, size_t done, size_t total) {
  if (options.progress) options.progress(stage, done, total);
}

}  // namespace nnferry::quant
