#pragma once

#include "graph/message.h"

namespace nnferry {

/// A position from the start of an axis. Throws Error if there is none such.
inline int64_t checked_index(int64_t index, int64_t size, bool from_end) {
  require(index >= (from_end ? -size : 0) && index < size, "the index {} is outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

}  // namespace nnferry
