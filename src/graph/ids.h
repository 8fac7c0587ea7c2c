#pragma once

#include "graph/graph.h"

namespace nnferry {

inline ValueIds joined(ValueIds first, std::span<const ValueId> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace nnferry
