#include "formats/tflite/sparse.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>

#include "graph/message.h"

namespace nnferry::tflite {
namespace {

using Level = Sparsity::Level;

/// How many indices a level has, and how many bytes of the dense tensor lie between two of them.
struct Extent {
  int64_t size, stride;
};

bool are_distinct_and_below(std::span<const int32_t> numbers, int64_t limit) {
  if (std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end())  // as files have them
    return numbers.empty() || (numbers.front() >= 0 && numbers.back() < limit);
  std::vector<int32_t> sorted(numbers.begin(), numbers.end());
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) == sorted.end() && are_distinct_and_below(sorted, limit);
}

std::vector<Extent> extents_of_levels(const Type& type, const Sparsity& sparsity) {
  const auto& [order, blocked_axes, levels] = sparsity;
  const int rank = type.rank();
  require(are_distinct_and_below(blocked_axes, rank), "its sparse blocks divide an axis twice, or one that it lacks");
  require(order.size() == rank + blocked_axes.size() && levels.size() == order.size() &&
              are_distinct_and_below(order, std::ssize(order)) &&
              are_distinct_and_below(std::span(order).first(rank), rank),
          "its sparse levels are not its axes followed by those of a block");
  std::vector<Extent> axes(order.size());
  auto stride = static_cast<int64_t>(element_size(type.dtype));
  for (int axis = rank - 1; axis >= 0; --axis) {
    axes[axis] = {type.dims[axis].value(), stride};
    stride *= axes[axis].size;
  }
  for (size_t i = rank; i < order.size(); ++i) {
    Extent& divided = axes[blocked_axes[order[i] - rank]];
    const int64_t block = levels[i].size;
    require(block > 0 && divided.size % block == 0, "its sparse blocks of {} do not divide a size of {}", block,
            divided.size);
    axes[order[i]] = {block, divided.stride};
    divided = {divided.size / block, divided.stride * block};
  }
  std::vector<Extent> extents;
  for (const int32_t axis : order) extents.push_back(axes[axis]);
  return extents;
}

/// Checks a level, and returns the number of its nodes.
int64_t count_nodes(const Level& level, int64_t size, int64_t parents) {
  if (!level.compressed) {
    require(level.size == size, "a dense level of its sparse form has the size {}, not {}", level.size, size);
    return parents * size;
  }
  const std::vector<int32_t>& segments = level.segments;
  require(std::ssize(segments) == parents + 1 && segments.front() == 0 && std::ranges::is_sorted(segments) &&
              segments.back() == std::ssize(level.indices),
          "its sparse segments do not divide {} indices among {} rows", level.indices.size(), parents);
  for (int64_t parent = 0; parent < parents; ++parent) {
    const auto row = std::span(level.indices).subspan(segments[parent], segments[parent + 1] - segments[parent]);
    require(are_distinct_and_below(row, size), "a sparse index is repeated, or outside a size of {}", size);
  }
  return segments.back();
}

/// Copies elements to their places, which a walk from the first level to the last meets in the order of the file.
struct Scatter {
  std::span<const Level> levels;
  std::span<const Extent> extents;
  const std::byte* elements;
  size_t width;

  void operator()(size_t depth, int64_t parent, std::byte* place) const {
    const Level& level = levels[depth];
    const auto [size, stride] = extents[depth];
    const int64_t first = level.compressed ? level.segments[parent] : parent * size;
    const int64_t end = level.compressed ? level.segments[parent + 1] : first + size;
    for (int64_t node = first; node < end; ++node) {
      std::byte* to = place + (level.compressed ? level.indices[node] : node - first) * stride;
      depth + 1 < levels.size() ? (*this)(depth + 1, node, to) : copy(node, to);
    }
  }

  void copy(int64_t element, std::byte* to) const {
    const std::byte* from = elements + element * width;
    width == 2 ? std::memcpy(to, from, 2) : std::memcpy(to, from, width);  // so that the usual case is no call
  }
};

}  // namespace

Buffer densify(const Type& type, const Sparsity& sparsity, const Buffer& elements) {
  if (type.count() == 0) return {};
  const std::vector<Extent> extents = extents_of_levels(type, sparsity);
  // All is checked first: then no level has more nodes than the file has segments or elements.
  int64_t count = 1;
  for (size_t i = 0; i < extents.size(); ++i) count = count_nodes(sparsity.levels[i], extents[i].size, count);
  const size_t width = element_size(type.dtype);
  require(elements.size() == count * width, "its {} sparse elements take {} bytes, not {}", count, count * width,
          elements.size());

  Buffer dense = Buffer::zeros(type.bytes());
  const Scatter scatter{sparsity.levels, extents, elements.data(), width};
  extents.empty() ? scatter.copy(0, dense.data()) : scatter(0, 0, dense.data());
  return dense;
}

}  // namespace nnferry::tflite
