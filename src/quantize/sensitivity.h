// What rounding and clipping each layer's result would cost, as squared relative error at the outputs.
#pragma once

#include "quantize/parts.h"

namespace nnferry::quant {

struct Sensitivity {
  static constexpr int kBins = 256;

  /// The positive values, or the negative ones with their sign turned.
  struct Side {
    /// The cost of clipping at each of the bounds that cut the whole range into kBins, from this side's end inwards.
    std::vector<double> costs;
    /// The farthest value in each of the samples.
    std::vector<float> peaks;
  };

  /// For each channel, the cost of noise of variance 1 in its elements. Those that are zero are exact, and left out.
  std::vector<double> noise;
  Side below, above;

  double of_noise() const;
};

struct Probing {
  size_t passes;  ///< Over a sample each. Fewer samples take turns.
  bool with_clipping;
};

/// By the ids of layers.
std::vector<Sensitivity> sensitivities(const Network& network, const Calibration& calibration, Probing probing,
                                       const QuantizeOptions& options);

/// For each judged tensor.
std::vector<Parts> parts_of_outputs(const Network& network, const Calibration& calibration);

}  // namespace nnferry::quant
