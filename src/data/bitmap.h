// Decoded pictures.
#pragma once

#include <cstdint>
#include <memory>

#include "nnferry/tensor.h"

namespace nnferry {

/// Pixels, seen upright.
class Bitmap {
 public:
  struct Header {
    bool has_colour, has_16_bits;
  };
  /// Throws Error unless the file starts as a picture within the limit does.
  static Header header_of(const Buffer& file);

  /// Decodes a file into grey (1 channel), RGB (3) or RGBA (4), whatever it holds. 0 means as stored.
  /// `depth` is uint8, which takes the high byte of 16 bits, or uint16.
  Bitmap(const Buffer& file, int channels, DataType depth = DataType::UInt8);

  int64_t height() const { return rows_.size; }
  int64_t width() const { return columns_.size; }

  /// Height x width x channels, as the file has them: not turned upright.
  Tensor stored() const;
  /// float32, height x width x channels, up to the greatest number of the depth. Bilinear, and averaging all
  /// pixels where it shrinks.
  Tensor resized(int64_t height, int64_t width) const;

 private:
  struct Axis {
    int64_t size, stride;
  };

  void turn_upright(int orientation);

  std::shared_ptr<void> storage_;
  DataType depth_;
  int64_t top_left_ = 0;
  Axis rows_{}, columns_{};
  Shape stored_shape_;
  int channels_;
};

}  // namespace nnferry
