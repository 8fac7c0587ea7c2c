#include "quantize/sensitivity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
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
  float gradients = 0, count = 0;
};

/// Each bin holds the values that are nearest to one of the bounds.
std::vector<Bin> histogram(float low, float high, std::span<const float> values, std::span<const float> gradient) {
  // Neighbours often share a bin, and would wait for each other in one table.
  constexpr size_t kTables = 4, kRun = 256;
  std::vector<Bin> tables(kTables * (kBins + 1));
  const float per_bin = kBins / (high - low);
  std::array<int32_t, kRun> places;
  for (size_t first = 0; first < values.size(); first += kRun) {
    const size_t count = std::min(kRun, values.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const float place = (values[first + i] - low) * per_bin + 0.5f, above = place > 0 ? place : 0;
      places[i] = static_cast<int32_t>(above < kBins ? above : kBins);
    }
    for (size_t i = 0; i < count; ++i) {
      Bin& bin = tables[places[i] * kTables + i % kTables];
      bin = {bin.gradients + gradient[first + i], bin.count + 1};
    }
  }
  std::vector<Bin> bins(kBins + 1);
  for (size_t i = 0; i < tables.size(); ++i) {
    Bin& bin = bins[i / kTables];
    bin = {bin.gradients + (std::isfinite(tables[i].gradients) ? tables[i].gradients : 0), bin.count + tables[i].count};
  }
  return bins;
}

/// The cost of moving all values down to each bound in turn. `blind` is what the square of each move costs besides.
std::vector<double> ceiling_costs(const std::vector<Bin>& bins, double width, double blind) {
  std::vector<double> costs(bins.size());
  double gradients = 0, count = 0, effect = 0, moves = 0, squares = 0;
  for (size_t bound = bins.size(); bound-- > 0;) {
    effect += gradients * width;
    squares += (2 * moves + count * width) * width;
    moves += count * width;
    costs[bound] = effect * effect + blind * squares;
    gradients += bins[bound].gradients;
    count += bins[bound].count;
  }
  return costs;
}

Sensitivity measure(const Spread& spread, bool with_clipping, std::span<const float> values,
                    std::span<const float> gradient) {
  Sensitivity found{noise_costs(spread.channels(), values, gradient)};
  const float low = spread.least(), high = spread.greatest();
  if (!with_clipping || !spread.is_finite() || !std::isnormal((high - low) / kBins)) return found;
  // A gradient tells nothing of large moves, nor of what the outputs happen to ignore on these samples.
  constexpr double kDistrust = 0.05;
  const double blind = kDistrust * found.of_noise() / static_cast<double>(values.size());
  std::vector<Bin> bins = histogram(low, high, values, gradient);
  found.ceilings = ceiling_costs(bins, (high - low) / kBins, blind);
  std::ranges::reverse(bins);
  found.floors = ceiling_costs(bins, (high - low) / kBins, blind);
  std::ranges::reverse(found.floors);
  return found;
}

void add_share(std::vector<double>& mean, const std::vector<double>& term, size_t terms) {
  mean.resize(std::max(mean.size(), term.size()));
  for (size_t i = 0; i < term.size(); ++i) mean[i] += term[i] / static_cast<double>(terms);
}

/// Each pass holds all tensors of a sample.
size_t passes_at_once(const Calibration& calibration, int threads) {
  constexpr size_t kMostBytes = size_t{256} << 20;
  size_t bytes = 1;
  for (const Spread& spread : calibration.spreads) bytes += spread.largest_bytes;
  return std::clamp<size_t>(kMostBytes / bytes, 1, threads == 0 ? available_cpus() : threads);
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
      for (const auto costs : {&Sensitivity::noise, &Sensitivity::floors, &Sensitivity::ceilings}) {
        add_share(means[id].*costs, found[id].*costs, probing.passes);
      }
    }
    report_progress(options, probing.with_clipping ? "choosing ranges" : "weighing channels", done + 1, probing.passes);
  }
  return means;
}

}  // namespace nnferry::quant
