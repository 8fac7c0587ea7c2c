// How much the outputs depend on each element inside the network.
#pragma once

#include <mutex>
#include <random>

#include "quantize/parts.h"

namespace nnferry::quant {

/// Takes the gradient g of a sum of the outputs with random signs. For any small change d of a tensor, (g * d)^2 is
/// then on average the squared relative error that d causes at the outputs. So one pass back prices every change.
/// Threads may share it.
class Gradients {
 public:
  using Visit = std::function<void(ValueId layer, std::span<const float> values, std::span<const float> gradient)>;

  /// `parts` has an entry for each judged tensor.
  Gradients(const Network& network, const Calibration& calibration, std::span<const Parts> parts);
  /// Visits each layer that the outputs depend on, from the last to the first.
  void run(const Sample& sample, uint32_t seed, const Visit& visit) const;

 private:
  Tensor output_probe(const Parts& parts, const Tensor& output, const Activations& tensors, std::mt19937& random) const;
  Tensor through_weights(const Node& node, const Shape& input, const Tensor& gradient) const;

  struct Backward {
    Shape input, result;
    std::shared_ptr<const Engine> engine;
  };

  const Network& network_;
  const Calibration& calibration_;
  std::span<const Parts> parts_;
  Taps taps_;
  mutable std::mutex mutex_;
  mutable std::map<const Node*, Backward> backwards_;
};

}  // namespace nnferry::quant
