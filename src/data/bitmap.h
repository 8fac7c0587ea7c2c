// Decoded pictures.
#pragma once

#include <cstdint>
#include <memory>

#include "nnferry/tensor.h"

namespace nnferry {

/// Pixels of 8 bits per channel, seen upright.
class Bitmap {
 public:
  /// Throws Error unless the file starts as a picture within the limit does.
  static void expect_picture(const Buffer& file);

  /// Decodes a file into grey (1 channel), RGB (3) or RGBA (4), whatever it holds. 0 means as stored.
  Bitmap(const Buffer& file, int channels);

  int64_t height() const { return rows_.size; }
  int64_t width() const { return columns_.size; }

  /// uint8, height x width x channels, as the file has them: not turned upright.
  Tensor stored() const;
  /// float32, height x width x channels, from 0 to 255. Bilinear, and averaging all pixels where it shrinks.
  Tensor resized(int64_t height, int64_t width) const;

 private:
  struct Axis {
    int64_t size, stride;
  };

  void turn_upright(int orientation);

  std::shared_ptr<uint8_t> storage_;
  const uint8_t* top_left_ = nullptr;
  Axis rows_{}, columns_{};
  Shape stored_shape_;
  int channels_;
};

}  // namespace nnferry
