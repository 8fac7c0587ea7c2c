// Parts of an output that are far smaller than the rest, such as the scores that a detector joins to its boxes. A
// measure of the whole tensor does not see them go.
#pragma once

#include "quantize/calibration.h"

namespace nnferry::quant {

class Parts {
 public:
  struct Part {
    std::string name;
    double squares = 0;  ///< Its squared norm over the calibration samples.
    float peak = 0;
  };

  /// Traces the output back through the ops that only move elements, to the tensors and channels that it is made of.
  Parts(const Network& network, const std::vector<Spread>& spreads, ValueId output);

  /// The first is the whole output.
  const std::vector<Part>& all() const { return parts_; }
  bool has_small_ones() const { return parts_.size() > 1; }
  /// For each element, as int32: the small part that it lies in, or 0.
  Tensor labels(const Activations& tensors) const;

 private:
  const Network& network_;
  ValueId output_;
  std::vector<Part> parts_;
  std::map<ValueId, std::vector<int32_t>> origins_;  ///< With the label of each channel.
  std::map<ValueId, const Node*> moves_;             ///< By their results, and so in order.
};

}  // namespace nnferry::quant
