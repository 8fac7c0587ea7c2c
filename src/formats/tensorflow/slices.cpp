#include "formats/tensorflow/slices.h"

#include <algorithm>
#include <bit>
#include <sstream>

#include "graph/arithmetic.h"
#include "graph/region.h"

namespace nnferry::tensorflow {
namespace {

constexpr int64_t kWholeAxis = -1;

void add_extent(Box& box, int64_t start, int64_t length, const Shape& whole) {
  const size_t axis = box.sizes.size();
  require(axis < whole.size(), "a slice of a saved variable has more axes than {}", whole);
  if (length == kWholeAxis) length = whole[axis];
  require(start >= 0 && length >= 0 && start <= whole[axis] - length, "a slice of a saved variable lies outside {}",
          whole);
  box.starts.push_back(start);
  box.sizes.push_back(length);
}

int64_t length_of(const pb::CheckpointEntry::Slice::Extent& extent) {
  return extent.has_length() ? extent.length() : kWholeAxis;
}

// Keys are in a code whose bytes sort as their values do.

void append_big_endian(std::string& key, uint64_t number, size_t bytes) {
  while (bytes-- > 0) key += static_cast<char>(number >> (8 * bytes));
}

void append_unsigned(std::string& key, uint64_t number) {
  const size_t bytes = (std::bit_width(number) + 7) / 8;
  key += static_cast<char>(bytes);
  append_big_endian(key, number, bytes);
}

/// For -1 and sizes. A number of n bytes starts with n ones and a zero.
void append_signed(std::string& key, int64_t number) {
  if (number < 0) return key.push_back('\x7f');
  const size_t bytes = std::min<size_t>(std::bit_width(static_cast<uint64_t>(number)) / 7 + 1, 8);
  append_big_endian(key, number | ((uint64_t{1} << bytes) - 1) << (7 * bytes), bytes);
}

int64_t offset_in(const Box& box, const Shape& position) {
  const Shape strides = strides_of(box.sizes);
  int64_t offset = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) offset += (position[axis] - box.starts[axis]) * strides[axis];
  return offset;
}

}  // namespace

Box parse_box(const std::string& text, const Shape& whole) {
  if (text.empty()) return {Shape(whole.size()), whole};
  std::istringstream in(text);
  for (int64_t stated = 0; const int64_t size : whole) {
    require(in >> stated && stated == size, "the graph restores \"{}\" from a saved variable of {}", text, whole);
  }
  Box box;
  for (std::string extent; std::getline(in >> std::ws, extent, ':');) {
    int64_t start = 0, length = kWholeAxis;
    char comma = 0;
    require(extent == "-" || std::istringstream(extent) >> start >> comma >> length, "\"{}\" is no slice", text);
    add_extent(box, start, length, whole);
  }
  require(box.sizes.size() == whole.size(), "\"{}\" is no slice", text);
  return box;
}

Box box_of(const pb::CheckpointEntry::Slice& slice, const Shape& whole) {
  Box box;
  for (const auto& extent : slice.extent()) add_extent(box, extent.start(), length_of(extent), whole);
  require(box.sizes.size() == whole.size(), "a slice of a saved variable has fewer axes than {}", whole);
  return box;
}

Box overlap(const Box& one, const Box& other) {
  Box both;
  for (size_t axis = 0; axis < one.sizes.size(); ++axis) {
    const int64_t start = both.starts.emplace_back(std::max(one.starts[axis], other.starts[axis]));
    const int64_t end = std::min(one.starts[axis] + one.sizes[axis], other.starts[axis] + other.sizes[axis]);
    both.sizes.push_back(std::max<int64_t>(end - start, 0));
  }
  return both;
}

std::string key_of(const std::string& key, const pb::CheckpointEntry::Slice& slice) {
  std::string coded;
  append_unsigned(coded, 0);
  for (const char c : key) {
    coded += c;
    if (c == '\0' || c == '\xff') coded += static_cast<char>(~c);
  }
  coded += {'\0', '\1'};
  append_unsigned(coded, slice.extent_size());
  for (const auto& extent : slice.extent()) {
    append_signed(coded, extent.start());
    append_signed(coded, length_of(extent));
  }
  return coded;
}

Tensor assemble(DataType dtype, const Box& wanted, const std::vector<std::pair<Box, Tensor>>& parts) {
  int64_t covered = 0;
  for (const auto& [box, part] : parts) {
    require(part.dtype() == dtype && part.shape() == box.sizes, "a slice is not what its entry says");
    covered += element_count(overlap(box, wanted).sizes);
  }
  require(covered == element_count(wanted.sizes), "its slices do not add up to it");
  Tensor result(dtype, wanted.sizes, Buffer::zeros(covered * element_size(dtype)));
  for (const auto& [box, part] : parts) {
    const Box both = overlap(box, wanted);
    if (element_count(both.sizes) == 0) continue;
    const Shape from = strides_of(box.sizes), to = strides_of(wanted.sizes);
    Region region{0, offset_in(box, both.starts), offset_in(wanted, both.starts), {}};
    for (size_t axis = 0; axis < to.size(); ++axis) region.axes.push_back({both.sizes[axis], from[axis], to[axis]});
    copy_region(region.merged(), element_size(dtype), part.buffer().data(), result.buffer().data(), 0, covered);
  }
  return result;
}

}  // namespace nnferry::tensorflow
