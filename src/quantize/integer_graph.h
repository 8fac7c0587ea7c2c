// The network in integer arithmetic.
#pragma once

#include "quantize/candidate.h"
#include "quantize/grids.h"

namespace nnferry::quant {

struct IntegerPlan {
  const Network& network;
  const Calibration& calibration;
  const std::vector<Sensitivity>& sensitivities;
  const std::vector<Grid>& grids;
  DataType dtype;  ///< Of the activations.
};

/// Whether integer kernels compute an op from operands of this type.
bool has_integer_kernel(const Network& network, const Node& node, DataType dtype);

/// Goes through the layers in order, and fits the weights of each to what those before it have made of the samples.
Candidate integer_graph(const IntegerPlan& plan, const Raised& raised, const QuantizeOptions& options);

}  // namespace nnferry::quant
