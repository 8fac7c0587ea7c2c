#include "engine/steps/conv_step.h"

#include <cmath>

namespace nnferry {

bool ConvStep::serves(const Site& site) {
  const auto* conv = site.node.op.as<Conv>();
  if (conv == nullptr || conv->window.rank() > 2 || site.typed_kernels() == nullptr) return false;
  return std::ranges::all_of(std::array{Conv::kWeights, Conv::kBias, Conv::kScale}, [&](int operand) {
    if (site.node.input(operand) == kNone) return true;
    return site.constant(operand) && (site.input().quantized() || site.input(operand).dtype == DataType::Float32);
  });
}

ConvStep::ConvStep(const Site& site)
    : FusedStep(site, {.channels = true, .residual = true}),
      kernels_(site.kernels),
      conv_(*site.node.op.as<Conv>()),
      plane_(conv_.resolved_window(site.input().shape(), site.output().shape()), site.input().shape(),
             site.output().shape()),
      weights_(conv_, site.constant(Conv::kWeights), site.constant(Conv::kScale)),
      input_zero_(is_float_ ? 0 : static_cast<int32_t>(site.input().quantization.zero_points[0])) {
  const Type& swept = conv_.transposed ? site.input() : site.output();
  operations = 2 * swept.count() / swept.dims.back().value() * weights_.values.size();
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
  const std::vector<double> bias = given ? to_vector<double>(given) : std::vector<double>(channels_);
  ChannelData data;
  for (int64_t c = 0; c < channels_; ++c) {
    if (is_float_) {
      data.floats.push_back(static_cast<float>(bias[c]));
      continue;
    }
    const std::vector<float>& scales = weights_.values.quantization().scales;
    const float step = site.input().quantization.scales[0] * scales[scales.size() > 1 ? c : 0];
    const double steps = step > 0 ? std::clamp(std::nearbyint(bias[c] / step), -0x1p31, 0x1p31 - 1) : 0;
    data.floats.push_back(step / site.output().quantization.scales[0]);
    data.sums.push_back(static_cast<int32_t>(static_cast<int64_t>(steps) + correction(c)));
  }
  data.repeat(channels_, 1);
  return data;
}

}  // namespace nnferry
