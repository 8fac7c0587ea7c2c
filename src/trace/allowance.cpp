#include "trace/allowance.h"

namespace nnferry::trace {
namespace {

/// Two roundings of one number are at most a step apart, and seldom that.
constexpr double kRmsSteps = 0.6, kLargestSteps = 1.5;
/// Shares of the largest value.
constexpr double kFloatShare = 5e-5, kHalfShare = 4e-3;
/// What weights of 8 bits may cost, as shares of the RMS: in all, in one channel, and in one element of a short tensor.
constexpr double kByteShare = 0.05, kChannelShare = 0.1, kElementShare = 0.4;

/// The axes that may hold channels, if each has enough elements to average over.
std::vector<int> channel_axes(const Tensor& tensor) {
  constexpr int64_t kFewestElements = 8;
  std::vector<int> axes;
  for (int axis = 1; axis < tensor.rank(); ++axis) {
    const int64_t size = tensor.shape()[axis];
    if ((axis == 1 || axis == tensor.rank() - 1) && size > 1 && tensor.size() / size >= kFewestElements)
      axes.push_back(axis);
  }
  return axes;
}

/// The squared gaps that are left after the best positive factor for each channel.
double unexplained_by_factors(const std::vector<Distance>& channels) {
  double left = 0;
  for (const Distance& c : channels)
    left += c.products > 0 ? c.other_squares - c.products * c.products / c.squares : c.squared_gaps;
  return left;
}

}  // namespace

double excess(const Tensor& wanted, const Tensor& other, const Distance& apart, double step, Arithmetic arithmetic) {
  if (apart.largest_gap == 0) return 0;
  if (arithmetic != Arithmetic::BytesApart) {
    const double noise = (arithmetic == Arithmetic::Same ? kFloatShare : kHalfShare) * apart.largest;
    return std::max(apart.rms_gap() / (kRmsSteps * step + noise), apart.largest_gap / (kLargestSteps * step + noise));
  }
  // Calibrated ranges clip a few outliers, so single elements say little. A wrong weight spoils a whole channel.
  double most = apart.rms_gap() / (kRmsSteps * step + kByteShare * apart.rms());
  const std::vector<int> axes = channel_axes(other);
  if (axes.empty()) return std::max(most, apart.largest_gap / (kLargestSteps * step + kElementShare * apart.rms()));
  for (const int axis : axes) {
    for (const Distance& channel : distances_along(axis, wanted, other)) {
      most =
          std::max(most, channel.rms_gap() / (kRmsSteps * step + kChannelShare * std::max(apart.rms(), channel.rms())));
    }
  }
  return most;
}

Tensor Rescaling::applied_to(const Tensor& numbers) const {
  if (factors.empty() || numbers.shape()[axis] != std::ssize(factors)) return numbers;
  Tensor scaled = numbers.cloned();
  const size_t inner = element_count(Shape(numbers.shape().begin() + axis + 1, numbers.shape().end()));
  const std::span<float> values = scaled.values<float>();
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factors[i / inner % factors.size()];
  return scaled;
}

Rescaling equalization(const Tensor& wanted, const Tensor& other, const Distance& apart) {
  constexpr float kNearlyEqual = 0.02f;
  for (const int axis : channel_axes(other)) {
    const std::vector<Distance> channels = distances_along(axis, wanted, other);
    if (unexplained_by_factors(channels) >= apart.squared_gaps / 2) continue;
    Rescaling found{axis};
    std::vector<float> live;
    for (const Distance& channel : channels) {
      found.factors.push_back(channel.products > 0 ? static_cast<float>(channel.products / channel.squares) : 1);
      if (channel.products > 0) live.push_back(found.factors.back());
    }
    std::ranges::sort(live);
    const auto differs = [&](float factor) { return std::abs(factor / live[live.size() / 2] - 1) > kNearlyEqual; };
    if (const auto count = std::ranges::count_if(live, differs); count > 1 && 4 * count >= std::ssize(live))
      return found;
  }
  return {};
}

bool may_be_rescaled(const Tensor& wanted, const Tensor& other, const Distance& apart) {
  const std::vector<int> axes = channel_axes(other);
  return axes.empty() || std::ranges::any_of(axes, [&](int axis) {
           return unexplained_by_factors(distances_along(axis, wanted, other)) < apart.squared_gaps / 8;
         });
}

}  // namespace nnferry::trace
