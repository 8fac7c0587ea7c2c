// The attributes of an op, as those of a Foreign node.
#pragma once

#include "formats/ascend/messages.h"
#include "graph/foreign.h"

namespace nnferry::ascend {

/// Without the notes that tools leave on ops. A member of a record is named "record.member", rows of integers are
/// joined, and bytes are a Tensor.
Attributes attributes_of(const pb::Op& op);

}  // namespace nnferry::ascend
