// Decompositions of the ops for sound and for detectors.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

/// Moves complex elements by moving their parts, which leaves none but around a Fourier or at the graph's ends.
Rules complex_rules();
/// Takes the part of complex numbers first, and reshapes that.
ValueId part_before_reshape(Rewriter& r, const Node& node);
/// A Fourier as products with matrices of cosines and sines.
ValueId fourier_as_product(Rewriter& r, const Node& node);
/// An Mfcc whose rate is a constant, as two dense layers.
ValueId expand_mfcc(Rewriter& r, const Node& node);
/// A Suppress over several pictures or classes as a loop over them.
ValueIds suppress_class_by_class(Rewriter& r, const Node& node);
/// A Detect as arithmetic around a Suppress.
ValueIds expand_detection(Rewriter& r, const Node& node);

}  // namespace nnferry
