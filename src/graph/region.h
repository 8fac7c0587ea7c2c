// Data movement as strided copies: one loop serves transpose, slice, pad, concat, tile and the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nnferry {

/// Copies input[from + sum(i * axis.from)] to output[to + sum(i * axis.to)] for every index i, counting in elements.
/// Axes are in the output's order, outermost first.
struct Region {
  struct Axis {
    int64_t size, from, to;
  };

  int input = 0;
  int64_t from = 0, to = 0;
  std::vector<Axis> axes;

  /// The same copy with as few and as long axes as possible.
  Region merged() const;
};

/// The part of a merged region that lands in the output elements [first, last).
void copy_region(const Region& region, size_t element_size, const std::byte* input, std::byte* output, int64_t first,
                 int64_t last);

}  // namespace nnferry
