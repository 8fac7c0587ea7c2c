#include "quantize/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "graph/allowance.h"
#include "graph/limits.h"

namespace nnferry::quant {
namespace {

/// A prime, so that samples which come in a regular order, as by class, are held out evenly.
constexpr size_t kHoldOutOneIn = 7;

/// A fair draw from a stream, within a number of samples and of bytes.
class Reservoir {
 public:
  explicit Reservoir(size_t most) : most_(most) {}

  /// Returns the sample that has no room, if any.
  std::optional<Sample> offer(Sample sample) {
    constexpr size_t kMostBytes = size_t{64} << 20, kFewest = 4;
    size_t bytes = 1;
    for (const Tensor& tensor : sample) bytes += tensor.buffer().size();
    const size_t place = random_() % ++offered_;
    const bool has_room = samples.size() < std::clamp(kMostBytes / bytes, kFewest, most_);
    if (!has_room && place >= samples.size()) return sample;
    std::ranges::transform(sample, sample.begin(), &Tensor::cloned);
    if (!has_room) return std::exchange(samples[place], std::move(sample));
    // Shuffled as they come, so that the first few are a fair draw too.
    samples.push_back(std::move(sample));
    std::swap(samples.back(), samples[place % samples.size()]);
    return {};
  }

  std::vector<Sample> samples;

 private:
  size_t most_, offered_ = 0;
  std::mt19937_64 random_;
};

/// State never passes from one sample to another, but a first state of zeros would show nothing of the ranges. So a
/// sample meets the state that some runs on itself have left.
class WarmUp {
 public:
  WarmUp(const Network& network, int threads) : first_(network.first_state) {
    for (const Port& port : std::span(network.graph.outputs).last(first_.size())) next_.push_back(port.value);
    if (!first_.empty()) taps_.emplace(network.graph, next_, threads);
  }

  Sample with_state(Sample sample, size_t index) const {
    constexpr std::array kRuns{0, 4, 16, 1, 8};
    const size_t own = sample.size();
    sample.insert(sample.end(), first_.begin(), first_.end());
    for (int run = 0; taps_ && run < kRuns[index % kRuns.size()]; ++run) {
      const Activations results = taps_->run(sample);
      for (size_t i = 0; i < next_.size(); ++i) sample[own + i] = results[next_[i]];
    }
    return sample;
  }

 private:
  std::vector<Tensor> first_;
  ValueIds next_;
  std::optional<Taps> taps_;
};

std::vector<Spread> empty_spreads(const Network& network, const ValueIds& layers) {
  int64_t input_bytes = 0;
  for (const Port& port : network.graph.inputs) {
    if (const Type& type = network.graph.type(port.value); type.is_static()) input_bytes += type.bytes();
  }
  const Allowance allowance(constant_bytes(network.graph), std::min(input_bytes, limit(Limit::Memory)));
  std::vector<Spread> spreads(network.size());
  for (const ValueId id : layers) {
    const Shape shape = network.graph.type(id).shape();
    const int64_t channels = shape.empty() ? 1 : std::max<int64_t>(shape.back(), 1);
    Allowance::spend(checked_product(channels, 2 * sizeof(float) + sizeof(double)));
    spreads[id] = {std::vector<float>(channels), std::vector<float>(channels), std::vector<double>(channels)};
  }
  return spreads;
}

}  // namespace

float Spread::least() const { return std::ranges::min(low); }
float Spread::greatest() const { return std::ranges::max(high); }

bool Spread::is_finite() const { return rows > 0 && std::isfinite(std::reduce(squares.begin(), squares.end())); }

void Spread::add(std::span<const float> values) {
  // Several rows side by side, so that the loop fills vectors however few the channels are.
  constexpr size_t kLanes = 64;
  const size_t width = channels() * std::max<size_t>(kLanes / channels(), 1);
  std::vector<float> lanes(3 * width);
  float* __restrict lows = lanes.data(), * __restrict highs = lows + width, * __restrict sums = highs + width;
  for (size_t first = 0; first < values.size(); first += width) {
    const float* __restrict row = values.data() + first;
    for (size_t i = 0, count = std::min(width, values.size() - first); i < count; ++i) {
      lows[i] = row[i] < lows[i] ? row[i] : lows[i];
      highs[i] = row[i] > highs[i] ? row[i] : highs[i];
      sums[i] += row[i] * row[i];
    }
  }
  for (size_t i = 0; i < width; ++i) {
    const size_t channel = i % channels();
    low[channel] = std::min(low[channel], lows[i]);
    high[channel] = std::max(high[channel], highs[i]);
    squares[channel] += sums[i];
  }
  rows += static_cast<int64_t>(values.size() / channels());
  largest_bytes = std::max(largest_bytes, values.size_bytes());
}

size_t Calibration::bytes_per_sample() const {
  return std::transform_reduce(spreads.begin(), spreads.end(), size_t{1}, std::plus(),
                               std::mem_fn(&Spread::largest_bytes));
}

Calibration calibrate(const Network& network, const Samples& samples, const QuantizeOptions& options) {
  constexpr size_t kMostKept = 256, kMostHeldOut = 64;
  const ValueIds layers = network.layers();
  Calibration calibration{empty_spreads(network, layers)};
  const Taps taps(network.graph, layers, options.threads);
  const WarmUp warm_up(network, options.threads);
  Reservoir kept(kMostKept), held_out(kMostHeldOut);
  for (size_t index = 0; std::optional<Sample> sample = samples.next(); ++index) {
    at_place(message("sample {}", index + 1), [&] {
      sample = warm_up.with_state(*std::move(sample), index);
      if (index % kHoldOutOneIn == 1) sample = held_out.offer(*std::move(sample));
      if (!sample) return;
      const Activations tensors = taps.run(*sample);
      for (const ValueId id : layers) calibration.spreads[id].add(tensors[id].values<float>());
      ++calibration.count;
      kept.offer(*std::move(sample));
    });
    report_progress(options, "calibrating", index + 1, samples.count);
  }
  require(calibration.count > 0, "there are no samples to calibrate on");
  calibration.kept = std::move(kept.samples);
  calibration.held_out = std::move(held_out.samples);
  return calibration;
}

}  // namespace nnferry::quant
