#include "engine/steps/conv_step.h"

#include <cmath>

#include "engine/prepare.h"

namespace nnferry {

bool ConvStep::serves(const Site& site) {
  const auto* conv = site.node.op.as<Conv>();
  if (conv == nullptr || conv->window.rank() > 2 || site.typed_kernels() == nullptr) return false;
  const bool is_constant = std::ranges::all_of(std::array{Conv::kWeights, Conv::kBias, Conv::kScale}, [&](int operand) {
    if (site.node.input(operand) == kNone) return true;
    return site.constant(operand) && (site.input().quantized() || site.input(operand).dtype == DataType::Float32);
  });
  return is_constant && (!site.input().quantized() || has_byte_weights(*conv, site.graph.operands(site.node.inputs)));
}

ConvStep::ConvStep(const Site& site, int64_t merged_pixels, bool takes_residual)
    : FusedStep(site, {.channels = true, .residual = takes_residual}),
      kernels_(site.kernels),
      conv_(*site.node.op.as<Conv>()),
      merged_pixels_(merged_pixels),
      plane_(conv_.resolved_window(site.input().shape(), site.output().shape()), site.input().shape(),
             site.output().shape()),
      weights_(conv_, site.constant(Conv::kWeights), site.constant(Conv::kScale)),
      input_zero_(is_float_ ? 0 : static_cast<int32_t>(site.input().quantization.zero_points[0])) {
  const Type& swept = conv_.transposed ? site.input() : site.output();
  operations = 2 * swept.count() / swept.dims.back().value() * weights_.values.size();
  // A pointwise convolution takes the images of a batch as one, and so reads its weights less often.
  if (plane_.down == WindowAxis{} && plane_.in.height == plane_.out.height) plane_.in.height = plane_.out.height = rows;
  if (merged_pixels > 1) conv_.transposed ? merge_transposed_pixels() : merge_pixels();
}

void ConvStep::turn() {
  is_turned_ = true;
  rows = rows / plane_.out.height * plane_.out.width;
  std::swap(plane_.down, plane_.across);
  for (Plane::Extent* extent : {&plane_.in, &plane_.out}) std::swap(extent->height, extent->width);
}

void ConvStep::merge_transposed_pixels() {
  const int64_t inputs = plane_.in.channels, depth = plane_.down.size * inputs;
  const std::vector<float> scales =
      weights_.scale ? to_vector<float>(weights_.scale) : std::vector<float>(channels_, 1);
  std::vector<float> wide;
  for (int64_t output = 0; output < merged_pixels_ * channels_; ++output) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t c = output % channels_, tap = k / inputs * merged_pixels_ + output / channels_;
      const int64_t at = (tap * inputs + k % inputs) * weights_.depth_step + c * weights_.output_step;
      wide.push_back(weights_.values.values<float>()[at] * scales[c]);
    }
  }
  weights_ = WeightMatrix(Conv{}, Tensor::of(wide, {merged_pixels_ * channels_, depth}), {});
  plane_.across = {};
  plane_.out.width /= merged_pixels_;
}

void ConvStep::merge_pixels() {
  const WindowAxis narrow = plane_.across;
  plane_.across.size += (merged_pixels_ - 1) * narrow.stride;
  plane_.across.stride *= merged_pixels_;
  plane_.out.width /= merged_pixels_;
  const int64_t lines = plane_.down.size, inputs = plane_.in.channels;
  const int64_t narrow_line = narrow.size * inputs, wide_line = plane_.across.size * inputs;
  std::vector<int8_t> wide(merged_pixels_ * channels_ * lines * wide_line,
                           static_cast<int8_t>(weights_.signed_zero_point()));
  for (int64_t output = 0; output < merged_pixels_ * channels_; ++output) {
    for (int64_t k = 0; k < weights_.depth; ++k) {
      const int64_t along = output / channels_ * narrow.stride * inputs + k % narrow_line;
      wide[(output * lines + k / narrow_line) * wide_line + along] =
          static_cast<int8_t>(weights_.signed_byte(k, output % channels_));
    }
  }
  const Shape shape{merged_pixels_ * channels_, lines * wide_line};
  const Tensor values(DataType::Int8, shape, Tensor::of(wide).buffer(), {{1}, {weights_.signed_zero_point()}});
  weights_ = WeightMatrix(Conv{}, values, {});
}

kernels::Channels ConvStep::ChannelData::view() const {
  return sums.empty() ? kernels::Channels{floats.data(), nullptr} : kernels::Channels{sums.data(), floats.data()};
}

void ConvStep::ChannelData::repeat(int64_t channels, int64_t times) {
  const auto extend = [&](auto& values) {
    if (values.empty()) return;
    values.resize(channels * times + kVectorSlack);
    for (int64_t i = channels; i < channels * times; ++i) values[i] = values[i - channels];
  };
  extend(floats);
  extend(sums);
}

ConvStep::ChannelData ConvStep::channel_data(const Site& site,
                                             const std::function<int64_t(int64_t)>& correction) const {
  const Tensor given = site.constant(Conv::kBias);
  ChannelData data;
  if (is_float_) {
    data.floats = given ? to_vector<float>(given) : std::vector<float>(channels_);
    data.repeat(channels_, merged_pixels_);
    return data;
  }
  const std::vector<double> bias = given ? to_vector<double>(given) : std::vector<double>(channels_);
  for (int64_t c = 0; c < channels_; ++c) {
    const std::vector<float>& scales = site.input(Conv::kWeights).quantization.scales;
    const float step = site.input().quantization.scales[0] * scales[scales.size() > 1 ? c : 0];
    const double steps = step > 0 ? std::clamp(std::nearbyint(bias[c] / step), -0x1p31, 0x1p31 - 1) : 0;
    data.floats.push_back(step / site.output().quantization.scales[0]);
    data.sums.push_back(static_cast<int32_t>(static_cast<int64_t>(steps) + correction(c)));
  }
  data.repeat(channels_, merged_pixels_);
  return data;
}

}  // namespace nnferry
