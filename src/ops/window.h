// The geometry that convolution and pooling share. Spatial ops are channels-last: batch, spatial axes, channels.
#pragma once

#include <vector>

#include "graph/type.h"

namespace nnferry {

struct WindowAxis {
  int64_t size = 1, stride = 1, dilation = 1;
  int64_t before = 0, after = 0;  ///< Padding.

  /// From the first tap to the last.
  int64_t span() const { return (size - 1) * dilation + 1; }
  /// Where in the input a tap of the window of an output lies; outside it, that is padding.
  int64_t source(int64_t output, int64_t tap) const { return output * stride + tap * dilation - before; }
  /// With the padding that gives ceil(input / stride) outputs, an odd element going to the end.
  WindowAxis padded_same(int64_t input) const;
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  std::vector<WindowAxis> axes;
  bool same = false;  ///< The padding follows from the input's size, as in `padded_same`.

  int rank() const { return static_cast<int>(axes.size()); }
  Shape sizes() const;
  bool has_explicit_padding() const;
  void validate() const;
  /// `input` with each spatial size replaced by that of the output.
  Dims slide(const Dims& input) const;
  /// With the padding spelt out for an input of this shape.
  Window resolved(const Shape& input) const;
  bool operator==(const Window&) const = default;
};

/// The taps of a resolved window that fall inside the input, pixel by pixel. For plain evaluation.
class TapWalker {
 public:
  struct Tap {
    int64_t index;  ///< Within the window.
    int64_t pixel;  ///< Of the input.
  };

  /// Transposed, the window slides over the output instead.
  TapWalker(Window window, const Shape& input, const Shape& output, bool transposed = false);
  /// The taps of the next output pixel.
  const std::vector<Tap>& next();

 private:
  Window window_;
  Shape input_, output_, at_;
  bool transposed_;
  std::vector<Tap> taps_;
};

}  // namespace nnferry
