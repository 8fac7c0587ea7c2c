// What writers ask of the node at hand.
#pragma once

#include "formats/export.h"
#include "ops/conv.h"

namespace nnferry {

/// Whether its op and `other` are the same T.
template <class T>
bool is_like(const Exporter& e, const Op& other) {
  return e.op<T>() != nullptr && other.is<T>() && *e.op<T>() == *other.as<T>();
}

/// Null unless it is a convolution of this kind.
inline const Conv* conv_of(const Exporter& e, int rank, bool transposed = false) {
  const auto* conv = e.op<Conv>();
  return conv != nullptr && conv->window.rank() == rank && conv->transposed == transposed ? conv : nullptr;
}

}  // namespace nnferry
