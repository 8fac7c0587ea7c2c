// How the output channels of a matrix product are dealt out to vectors.
#pragma once

#include "engine/selection.h"

namespace nnferry {

/// Output channels whose sums the kernel holds at once.
struct Panel {
  int64_t group, first_output, outputs;
  int fold = 1;  ///< As in MatrixProduct.
};

struct ProductShape {
  int64_t groups, outputs;  ///< Per group.
  int64_t taps, depth;      ///< As in Patches.
  int64_t element_bytes;
  /// Whether the patches lie in a copy anyway, behind whose end the kernel may read.
  bool may_overread;
  int panel_vectors;  ///< As in TypedKernels.
};

std::vector<Panel> cut_panels(const ProductShape& shape, const kernels::Kernels& kernels);

/// A rough time for those panels.
double cycles_per_pixel(const ProductShape& shape, const kernels::Kernels& kernels);

/// How many panels from the first on `multiply_nonzeros` can take at once. 0 if they do not suit it.
int64_t panels_for_nonzeros(std::span<const Panel> panels, int64_t lanes);

/// How many neighbouring output pixels a convolution should compute as one: see ConvStep.
int64_t pixels_worth_merging(const Site& site);

}  // namespace nnferry
