#pragma once

#include "passes/rewriter.h"

namespace nnferry::tflite {

/// The kernels take signed weights, and those with a scale per channel, only beside signed activations. If that helps
/// some layers and harms none, the graph computes in int8 where it did in uint8.
Graph with_fitting_signs(Graph graph);

/// A quantised op for which LiteRT has no integer kernel, as another that has one, or else in floats.
ValueId unfold_without_kernel(Rewriter& r, const Node& node);

}  // namespace nnferry::tflite
