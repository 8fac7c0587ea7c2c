// The scale and zero point of each layer's result, within TFLite's specification: int8 with any zero point, and int16
// with none.
#pragma once

#include "quantize/sensitivity.h"

namespace nnferry::quant {

struct Grid {
  Encoding encoding;  ///< Not quantised if no grid holds the values.
  double cost = 0;    ///< The squared relative error that it is expected to cause at the outputs.
};

/// The finest grid that holds a range and zero.
Encoding grid_over(double low, double high, DataType dtype);
/// The grid that the kernels of a bounded function assume for its result.
std::optional<Encoding> fixed_grid(const Op& op, DataType dtype);
inline float step_of(const Encoding& grid) { return grid.quantization.scales[0]; }

/// By the ids of layers: the grid that costs least.
std::vector<Grid> choose_grids(const Network& network, const Calibration& calibration,
                               const std::vector<Sensitivity>& sensitivities, DataType dtype);

}  // namespace nnferry::quant
