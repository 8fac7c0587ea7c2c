#include "ops/image.h"

#include <algorithm>
#include <cmath>

#include "graph/allowance.h"
#include "ops/numeric.h"

namespace nnferry {

Type Pool::infer(const Operands& in) const {
  kind == Max ? expect_numeric(in[0]) : expect_real(in[0]);
  for (const WindowAxis& axis : window.axes) {
    require(std::max(axis.before, axis.after) < axis.span(), "its padding is as wide as its window");
  }
  const Dims dims = window.slide(in[0].dims);
  // TensorFlow gives no result there, and ONNX Runtime pools over what there is.
  require(element_count(dims) != 0 || element_count(in[0].dims) == 0,
          "a window of {} does not fit in the input {}; feed a larger one", window.sizes(), in[0].dims);
  return {inherited(in[0]), dims};
}

void Pool::evaluate(Inputs in, const Tensor& out) const {
  const int64_t channels = out.shape().back();
  Allowance::expect_time_for(static_cast<double>(out.size()) * static_cast<double>(product(window.sizes())));
  compute(in[0], out, [&]<class T>(T* y) {
    const Numbers<T> x(in[0]);
    TapWalker walker(window.resolved(in[0].shape()), in[0].shape(), out.shape());
    for (T* end = y + out.size(); y < end; y += channels) {
      const auto& taps = walker.next();
      require(!taps.empty(), "a window lies wholly in the padding");
      for (int64_t c = 0; c < channels; ++c) {
        Sum<T> sum = 0;
        T most = x[taps[0].pixel * channels + c];
        for (const auto& tap : taps) {
          const T value = x[tap.pixel * channels + c];
          sum += value;
          if (value > most || std::isnan(value)) most = value;
        }
        y[c] = kind == Max ? most : static_cast<T>(sum / std::ssize(taps));
      }
    }
  });
}

std::vector<Resize::Sample> Resize::samples(int64_t input, int64_t output) const {
  require(input > 0 || output == 0, "an empty axis cannot be resized to {}", output);
  // In float32, as in the runtimes: where a position falls on a boundary, its rounding picks the pixel.
  const int64_t ends = alignment == Corners && output > 1 ? 1 : 0;
  const float scale = static_cast<float>(input - ends) / static_cast<float>(output - ends);
  const auto inside = [&](float at) { return std::clamp<int64_t>(static_cast<int64_t>(at), 0, input - 1); };
  std::vector<Sample> result;
  for (int64_t i = 0; i < output; ++i) {
    const float at = (static_cast<float>(i) + (alignment == HalfPixel ? 0.5f : 0.0f)) * scale;
    if (method == Nearest) {
      const int64_t nearest = inside(alignment == Corners ? std::round(at) : std::floor(at));
      result.push_back({nearest, nearest, 0});
    } else {
      const float centre = alignment == HalfPixel ? at - 0.5f : at;
      result.push_back({inside(std::floor(centre)), inside(std::ceil(centre)), centre - std::floor(centre)});
    }
  }
  return result;
}

Type Resize::infer(const Operands& in) const {
  method == Linear ? expect_real(in[0]) : expect_numeric(in[0]);
  const Dims &image = in[0].dims, size = in.value(1).entries();
  require(image.size() == 4 && size.size() == 2 && image[1] != 0 && image[2] != 0, "{} cannot be resized to {}", image,
          size);
  return {inherited(in[0]), {image[0], size[0], size[1], image[3]}};
}

void Resize::evaluate(Inputs in, const Tensor& out) const {
  const Shape &shape = in[0].shape(), strides = strides_of(shape);
  const auto rows = samples(shape[1], out.shape()[1]), columns = samples(shape[2], out.shape()[2]);
  compute(in[0], out, [&]<class T>(T* y) {
    const Numbers<T> x(in[0]);
    const auto mix = [&](T low, T high, float weight) {
      return method == Nearest ? low : static_cast<T>(low + (high - low) * weight);
    };
    for (int64_t n = 0; n < shape[0]; ++n) {
      for (const Sample& row : rows) {
        const T *top = &x[n * strides[0] + row.low * strides[1]], *bottom = &x[n * strides[0] + row.high * strides[1]];
        for (const Sample& column : columns) {
          for (int64_t c = 0; c < shape[3]; ++c) {
            const int64_t left = column.low * shape[3] + c, right = column.high * shape[3] + c;
            *y++ = mix(mix(top[left], top[right], column.weight), mix(bottom[left], bottom[right], column.weight),
                       row.weight);
          }
        }
      }
    }
  });
}

}  // namespace nnferry
