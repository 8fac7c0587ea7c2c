// Mixed precision: which layers stay in float32, so that the outputs meet a bound on their error.
#pragma once

#include "quantize/candidate.h"

namespace nnferry::quant {

/// A small set of layers with which the error is within the budget, or all that could help if none is. `lowest` has
/// none raised, and misses the budget. `meets_budget` builds and measures; it is called a few times, and its last
/// success is with the set that is returned.
Raised fewest_raised(const Network& network, const Candidate& lowest,
                     const std::function<bool(const Raised&)>& meets_budget);

}  // namespace nnferry::quant
