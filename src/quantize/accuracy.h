// How far a quantised network is from the float one.
#pragma once

#include "quantize/candidate.h"
#include "quantize/equalization.h"

namespace nnferry::quant {

class Judge {
 public:
  /// Measures on the held-out samples, if there are any.
  Judge(const Network& original, const Calibration& calibration, const QuantizeOptions& options);

  /// The errors of the outputs and of the layers. `factors` says how the candidate's channels were scaled, if they
  /// were.
  QuantizationReport assess(const Candidate& candidate, const Factors& factors) const;
  /// For each judged tensor.
  const std::vector<Parts>& parts() const { return parts_; }

 private:
  const Network& network_;
  const Calibration& calibration_;
  const QuantizeOptions& options_;
  ValueIds layers_;
  std::vector<Parts> parts_;
  Taps exact_;
};

/// The greatest error of an output or of a part of one.
double worst_error(const QuantizationReport& report);

}  // namespace nnferry::quant
