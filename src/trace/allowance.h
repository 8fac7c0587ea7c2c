// How far apart sound results of one layer may be, given the same operands.
#pragma once

#include "trace/distance.h"

namespace nnferry::trace {

/// Whether the sides round alike, or one of them holds its numbers in 16 or in 8 bits where the other does not.
enum class Arithmetic { Same, HalfApart, BytesApart };

/// The distance of two float32 tensors over what rounding explains, if they were rounded to `step` or to none.
double excess(const Tensor& wanted, const Tensor& other, const Distance& apart, double step, Arithmetic arithmetic);

/// A factor for each index of an axis, or none.
struct Rescaling {
  int axis = 0;
  std::vector<float> factors = {};

  Tensor applied_to(const Tensor& numbers) const;
};

/// The factors that bring `wanted` much nearer to `other`, if they vary as those of cross-layer equalisation do. One
/// factor for all channels, or for a few, is a fault and is not made up for.
Rescaling equalization(const Tensor& wanted, const Tensor& other, const Distance& apart);

/// Whether the difference could be from factors per channel, which quantisers move between layers on purpose.
bool may_be_rescaled(const Tensor& wanted, const Tensor& other, const Distance& apart);

}  // namespace nnferry::trace
