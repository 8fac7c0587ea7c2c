// A region as a series of matrices, which is the form in which it is copied.
#pragma once

#include <algorithm>
#include <span>

#include "graph/arithmetic.h"
#include "graph/region.h"

namespace nnferry {

/// Copies a matrix of elements of `size` bytes.
void copy_matrix(const std::byte* from, std::byte* to, Region::Axis rows, Region::Axis columns, int64_t size);

/// Calls visit(from, to, rows, columns) for the part of a merged region that lands in the output elements [first,
/// last).
template <class Visitor>
void each_matrix(const Region& region, int64_t first, int64_t last, const Visitor& visit) {
  using Axis = Region::Axis;
  const auto walk = [&](const auto& self, std::span<const Axis> axes, int64_t from, int64_t to) -> void {
    const Axis outer = axes[0];
    const auto inner = axes.subspan(1);
    int64_t reach = 0;  // from the first element of one step along `outer` to its last
    for (const Axis& axis : inner) reach += (axis.size - 1) * axis.to;
    const int64_t begin = std::max<int64_t>(0, ceil_div(first - to - reach, outer.to));
    const int64_t end = std::min(outer.size, ceil_div(last - to, outer.to));
    for (int64_t i = begin; i < end;) {
      const int64_t source = from + i * outer.from, target = to + i * outer.to;
      if (inner.empty()) return visit(source, target, Axis{1, 0, 0}, Axis{end - i, outer.from, outer.to});
      const int64_t whole = target < first ? 0 : std::min(end, ceil_div(last - to - reach, outer.to)) - i;
      if (inner.size() == 1 && whole > 0) {
        visit(source, target, Axis{whole, outer.from, outer.to}, inner[0]);
        i += whole;
      } else {
        self(self, inner, source, target);
        ++i;
      }
    }
  };
  walk(walk, region.axes, region.from, region.to);
}

}  // namespace nnferry
