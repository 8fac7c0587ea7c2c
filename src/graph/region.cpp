#include "graph/region.h"

#include <algorithm>
#include <cstring>

#include "graph/region_parts.h"

namespace nnferry {
namespace {

using Axis = Region::Axis;

/// Moves items of a fixed size, with strides in bytes. Goes in square blocks, so that a transposition stays in cache.
template <size_t kBytes>
void copy_items(const std::byte* from, std::byte* to, Axis rows, Axis columns) {
  // A few channels are too short for an inner loop.
  if (columns.size < 8 && rows.size > columns.size) std::swap(rows, columns);
  const int64_t block = std::max(std::abs(columns.from), columns.to) > 64 ? 16 : 1024;
  for (int64_t top = 0; top < rows.size; top += 64) {
    for (int64_t left = 0; left < columns.size; left += block) {
      const int64_t right = std::min(left + block, columns.size);
      for (int64_t row = top; row < std::min(top + 64, rows.size); ++row) {
        for (int64_t column = left; column < right; ++column) {
          std::memcpy(to + row * rows.to + column * columns.to, from + row * rows.from + column * columns.from, kBytes);
        }
      }
    }
  }
}

/// Runs of between kBytes and twice that, as two moves that overlap: no call, no loop over the tail.
template <size_t kBytes>
void copy_short_runs(const std::byte* from, std::byte* to, Axis rows, int64_t bytes) {
  for (int64_t row = 0; row < rows.size; ++row, from += rows.from, to += rows.to) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
  }
}

void copy_runs(const std::byte* from, std::byte* to, Axis rows, int64_t bytes) {
  if (bytes > 64) {
    for (int64_t row = 0; row < rows.size; ++row) std::memcpy(to + row * rows.to, from + row * rows.from, bytes);
    return;
  }
  if (bytes >= 32) return copy_short_runs<32>(from, to, rows, bytes);
  if (bytes >= 16) return copy_short_runs<16>(from, to, rows, bytes);
  if (bytes >= 8) return copy_short_runs<8>(from, to, rows, bytes);
  if (bytes >= 4) return copy_short_runs<4>(from, to, rows, bytes);
  if (bytes >= 2) return copy_short_runs<2>(from, to, rows, bytes);
  copy_short_runs<1>(from, to, rows, bytes);
}

}  // namespace

void copy_matrix(const std::byte* from, std::byte* to, Axis rows, Axis columns, int64_t size) {
  rows = {rows.size, rows.from * size, rows.to * size};
  columns = {columns.size, columns.from * size, columns.to * size};
  if (columns.to == size && columns.from == size) return copy_runs(from, to, rows, columns.size * size);
  if (columns.to == size && columns.from == 0 && rows.from == 0 && rows.size > 1) {
    copy_matrix(from, to, {1, 0, 0}, {columns.size, 0, 1}, size);  // a fill: the first row serves the others
    return copy_runs(to, to + rows.to, {rows.size - 1, 0, rows.to}, columns.size * size);
  }
  switch (size) {
    case 1: return copy_items<1>(from, to, rows, columns);
    case 2: return copy_items<2>(from, to, rows, columns);
    case 4: return copy_items<4>(from, to, rows, columns);
    case 8: return copy_items<8>(from, to, rows, columns);
    default: return copy_items<16>(from, to, rows, columns);
  }
}

Region Region::merged() const {
  Region result{input, from, to, {}};
  for (const Axis& axis : axes) {
    if (axis.size == 0) return {input, 0, 0, {{0, 1, 1}}};
    if (axis.size == 1) continue;
    Axis* outer = result.axes.empty() ? nullptr : &result.axes.back();
    if (outer != nullptr && outer->from == axis.from * axis.size && outer->to == axis.to * axis.size) {
      *outer = {outer->size * axis.size, axis.from, axis.to};
    } else {
      result.axes.push_back(axis);
    }
  }
  if (result.axes.empty()) result.axes.push_back({1, 1, 1});
  return result;
}

void copy_region(const Region& region, size_t element_size, const std::byte* input, std::byte* output, int64_t first,
                 int64_t last) {
  const auto size = static_cast<int64_t>(element_size);
  each_matrix(region, first, last, [&](int64_t from, int64_t to, Axis rows, Axis columns) {
    copy_matrix(input + from * size, output + to * size, rows, columns, size);
  });
}

}  // namespace nnferry
