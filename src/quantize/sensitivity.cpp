#include "quantize/sensitivity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <future>
#include <limits>
#include <numeric>

#include "engine/thread_pool.h"
#include "quantize/gradients.h"

namespace nnferry::quant {
namespace {

constexpr int kBins = Sensitivity::kBins;

std::vector<double> noise_costs(size_t channels, std::span<const float> values, std::span<const float> gradient) {
  const size_t width = channels * std::max<size_t>(64 / channels, 1);
  std::vector<float> lanes(width);
  float* __restrict sums = lanes.data();
  for (size_t first = 0; first < values.size(); first += width) {
    const float *x = values.data() + first, *g = gradient.data() + first;
    for (size_t i = 0, count = std::min(width, values.size() - first); i < count; ++i) {
      const float square = g[i] * g[i];
      sums[i] += x[i] != 0 ? square : 0;
    }
  }
  std::vector<double> costs(channels);
  for (size_t i = 0; i < width; ++i) costs[i % channels] += std::isfinite(sums[i]) ? sums[i] : 0;
  return costs;
}

struct Bin {
  float gradients = 0, distrust = 0;
};

/// A gradient tells nothing of large moves, nor of what the outputs happen to ignore on these samples. So the square of
/// each move costs something besides: a share of what noise costs in its channel, as far as the channel's few values
/// tell. The result repeats, so that any run of `run` elements can be read from it.
std::vector<float> distrust_by_channel(const Sensitivity& sensitivity, size_t count, size_t run) {
  constexpr double kShare = 0.05, kLeastOfMean = 0.02;
  const size_t channels = sensitivity.noise.size();
  const double rows = static_cast<double>(count) / static_cast<double>(channels);
  const double least =
      std::max(kLeastOfMean, 1 / std::sqrt(rows)) * sensitivity.of_noise() / static_cast<double>(channels);
  std::vector<float> costs(channels + run);
  for (size_t i = 0; i < costs.size(); ++i) {
    const double cost = kShare * std::max(sensitivity.noise[i % channels], least) / rows;
    costs[i] = std::max(static_cast<float>(cost), std::numeric_limits<float>::min());
  }
  return costs;
}

/// Each bin holds the values that are nearest to one of the bounds.
std::vector<Bin> histogram(const Sensitivity& sensitivity, float low, float high, std::span<const float> values,
                           std::span<const float> gradient) {
  // Neighbours often share a bin, and would wait for each other in one table.
  constexpr size_t kTables = 4, kRun = 256;
  std::vector<Bin> tables(kTables * (kBins + 1));
  const float per_bin = kBins / (high - low);
  const std::vector<float> by_channel = distrust_by_channel(sensitivity, values.size(), kRun);
  std::array<int32_t, kRun> places;
  for (size_t first = 0; first < values.size(); first += kRun) {
    const size_t count = std::min(kRun, values.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const float place = (values[first + i] - low) * per_bin + 0.5f, above = place > 0 ? place : 0;
      places[i] = static_cast<int32_t>(above < kBins ? above : kBins);
    }
    const float* distrust = by_channel.data() + first % sensitivity.noise.size();
    for (size_t i = 0; i < count; ++i) {
      Bin& bin = tables[places[i] * kTables + i % kTables];
      bin = {bin.gradients + gradient[first + i], bin.distrust + distrust[i]};
    }
  }
  std::vector<Bin> bins(kBins + 1);
  for (size_t i = 0; i < tables.size(); ++i) {
    Bin& bin = bins[i / kTables];
    bin = {bin.gradients + (std::isfinite(tables[i].gradients) ? tables[i].gradients : 0),
           bin.distrust + tables[i].distrust};
  }
  return bins;
}

/// `bins` start at the side's end, which is `end` away from zero.
Sensitivity::Side side_of(const std::vector<Bin>& bins, double end, double width) {
  Sensitivity::Side side;
  double gradients = 0, distrust = 0, effect = 0, moves = 0, squares = 0;
  for (const Bin& bin : bins) {
    if (distrust == 0 && bin.distrust > 0) side.peaks = {static_cast<float>(end - width * std::ssize(side.costs))};
    effect += gradients * width;
    squares += (2 * moves + distrust * width) * width;
    moves += distrust * width;
    side.costs.push_back(effect * effect + squares);
    gradients += bin.gradients;
    distrust += bin.distrust;
  }
  return side;
}

Sensitivity measure(const Spread& spread, bool with_clipping, std::span<const float> values,
                    std::span<const float> gradient) {
  Sensitivity found{noise_costs(spread.channels(), values, gradient)};
  const float low = spread.least(), high = spread.greatest();
  if (!with_clipping || values.empty() || !spread.is_finite() || !std::isnormal((high - low) / kBins)) return found;
  std::vector<Bin> bins = histogram(found, low, high, values, gradient);
  found.below = side_of(bins, -low, (high - low) / kBins);
  std::ranges::reverse(bins);
  found.above = side_of(bins, high, (high - low) / kBins);
  return found;
}

void add_share(std::vector<double>& mean, const std::vector<double>& term, size_t terms) {
  mean.resize(std::max(mean.size(), term.size()));
  for (size_t i = 0; i < term.size(); ++i) mean[i] += term[i] / static_cast<double>(terms);
}

/// Each pass holds all tensors of a sample.
size_t passes_at_once(const Calibration& calibration, int threads) {
  constexpr size_t kMostBytes = size_t{256} << 20;
  return std::clamp<size_t>(kMostBytes / calibration.bytes_per_sample(), 1, threads == 0 ? available_cpus() : threads);
}

}  // namespace

double Sensitivity::of_noise() const { return std::reduce(noise.begin(), noise.end()); }

std::vector<Parts> parts_of_outputs(const Network& network, const Calibration& calibration) {
  std::vector<Parts> parts;
  for (const Judged& judged : network.judged) parts.emplace_back(network, calibration.spreads, judged.value);
  return parts;
}

std::vector<Sensitivity> sensitivities(const Network& network, const Calibration& calibration, Probing probing,
                                       const QuantizeOptions& options) {
  const std::vector<Parts> parts = parts_of_outputs(network, calibration);
  const Gradients gradients(network, calibration, parts);
  const auto pass = [&](size_t index) {
    std::vector<Sensitivity> found(network.size());
    gradients.run(calibration.kept[index % calibration.kept.size()], index,
                  [&](ValueId id, auto values, auto gradient) {
                    found[id] = measure(calibration.spreads[id], probing.with_clipping, values, gradient);
                  });
    return found;
  };
  std::vector<Sensitivity> means(network.size());
  for (const ValueId id : network.layers()) means[id].noise.resize(calibration.spreads[id].channels());
  const size_t at_once = passes_at_once(calibration, options.threads);
  std::deque<std::future<std::vector<Sensitivity>>> running;
  for (size_t done = 0; done < probing.passes; ++done) {
    while (running.size() < std::min(at_once, probing.passes - done)) {
      running.push_back(
          std::async(at_once > 1 ? std::launch::async : std::launch::deferred, pass, done + running.size()));
    }
    const std::vector<Sensitivity> found = running.front().get();
    running.pop_front();
    for (size_t id = 0; id < found.size(); ++id) {
      add_share(means[id].noise, found[id].noise, probing.passes);
      for (const auto side : {&Sensitivity::below, &Sensitivity::above}) {
        add_share((means[id].*side).costs, (found[id].*side).costs, probing.passes);
        if (done < calibration.kept.size())
          std::ranges::copy((found[id].*side).peaks, std::back_inserter((means[id].*side).peaks));
      }
    }
    report_progress(options, probing.with_clipping ? "choosing ranges" : "weighing channels", done + 1, probing.passes);
  }
  return means;
}

}  // namespace nnferry::quant
