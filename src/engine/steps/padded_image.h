#pragma once

#include <cstring>

#include "engine/steps/plane.h"

namespace nnferry {

/// The input of a product as the matrix kernel reads it where it cannot read the tensor itself: a copy of some lines,
/// with their padding, and perhaps in 16 bits.
struct PaddedImage {
  const kernels::Kernels* kernels;
  Plane::Extent extent;
  Interval columns;  ///< Padding included.
  int64_t element_bytes;
  int32_t zero_point;
  bool in_shorts;  ///< Floats as bfloat16, or bytes less their zero point.

  int64_t pixel_bytes() const { return extent.channels * (in_shorts ? 2 : element_bytes); }
  int64_t row_bytes() const { return columns.size() * pixel_bytes(); }

  /// Returns where the image's first pixel would then be.
  const std::byte* copy(const std::byte* image, Interval lines, std::byte* to) const {
    const Interval across = inside(columns, extent.width), down = inside(lines, extent.height);
    const auto at = [&](int64_t y, int64_t x) {
      return to + (y - lines.begin) * row_bytes() + (x - columns.begin) * pixel_bytes();
    };
    // Whole lines with no padding between them are one run.
    const int64_t together = columns.begin == 0 && columns.end == extent.width ? down.size() : 1;
    std::byte* done = to;
    for (int64_t y = down.begin; y < down.end; y += together) {
      std::byte* run = at(y, across.begin);
      pad(done, run);
      convert(image + (y * extent.width + across.begin) * extent.channels * element_bytes,
              together * across.size() * extent.channels, run);
      done = run + together * across.size() * pixel_bytes();
    }
    pad(done, to + lines.size() * row_bytes());
    return at(0, 0);
  }

 private:
  static Interval inside(Interval all, int64_t size) {
    const int64_t first = std::clamp<int64_t>(0, all.begin, all.end);
    return {first, std::clamp(size, first, all.end)};
  }

  void pad(std::byte* begin, const std::byte* end) const {
    std::memset(begin, in_shorts ? 0 : zero_point, end - begin);
  }

  void convert(const std::byte* from, int64_t count, std::byte* to) const {
    if (!in_shorts) {
      std::memcpy(to, from, count * element_bytes);
    } else if (element_bytes == 1) {
      kernels->to_shorts(reinterpret_cast<const uint8_t*>(from), count, zero_point, reinterpret_cast<int16_t*>(to));
    } else {
      kernels->to_bf16(reinterpret_cast<const float*>(from), count, reinterpret_cast<uint16_t*>(to));
    }
  }
};

}  // namespace nnferry
