#pragma once

#include "ops/fourier.h"
#include "passes/rewriter.h"

namespace nnferry {

/// Whether the kernel for spectra takes this transform of float32 numbers.
bool has_fourier_kernel(const Fourier& op);

/// Make dense layers of the short transforms that it does not take.
Rules spectrum_rules();

}  // namespace nnferry
