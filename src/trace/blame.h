// From the first tensor that differs to the operator that is to blame for it.
#pragma once

#include "trace/pairing.h"

namespace nnferry::trace {

/// `id` is a paired value of the subject, which has since run by itself. The guide is the first side.
Parting blame(const Pairing& pairing, ValueId id);

/// Whether the layer before a paired value has the guide's weights but for a few that no rounding explains.
bool has_stray_weight(const Pairing& pairing, ValueId id);

}  // namespace nnferry::trace
