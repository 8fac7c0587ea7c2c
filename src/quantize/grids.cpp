#include "quantize/grids.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>

#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace nnferry::quant {
namespace {

constexpr double kSteps = 255, kLowest = -128, kWideSteps = 32767;
/// Kernels multiply and divide scales, and need the results to stay normal.
constexpr double kFinestStep = 1e-12;

Encoding grid(DataType dtype, double step, double zero_point) {
  return {dtype, {{static_cast<float>(step)}, {std::llround(zero_point)}}};
}

double rounding_cost(double step, double of_noise) { return of_noise * step * step / 12; }

/// Beyond these bounds an op's result changes by less than its own rounding.
Clamp responsive_range(const Op& op) {
  const auto* unary = op.as<Unary>();
  if (unary == nullptr) return op.is<Clamp>() ? *op.as<Clamp>() : Clamp{};
  switch (unary->kind) {
    case Unary::Sigmoid: return {-7, 7};
    case Unary::Tanh: return {-3.5, 3.5};
    case Unary::HardSwish: return {.low = -3};
    case Unary::Gelu:
    case Unary::GeluTanh: return {.low = -4};
    case Unary::Silu:
    case Unary::Elu: return {.low = -8};
    default: return {};
  }
}

/// Beyond these a layer has no values, or none that matter.
Clamp limits_of(const Network& network, ValueId id) {
  const Node *node = network.producer(id), *reader = network.sole_reader(id);
  const Clamp own = node != nullptr && node->op.is<Clamp>() ? *node->op.as<Clamp>() : Clamp{};
  const Clamp read = reader != nullptr ? responsive_range(reader->op) : Clamp{};
  return {std::max(own.low, read.low), std::min(own.high, read.high)};
}

/// The spacing of the values of an input that has only evenly spaced ones, as the pixels of a picture do. Else 0.
double spacing_of(const std::vector<Sample>& samples, size_t input, double range) {
  constexpr int64_t kPerSample = 2048;
  std::set<float> seen;
  for (const Sample& sample : samples) {
    const std::span values = sample[input].values<float>();
    for (size_t i = 0; i < values.size() && seen.size() <= kSteps + 1; i += values.size() / kPerSample | 1) {
      seen.insert(values[i]);
    }
  }
  // A few values, such as 0 and 1, say little of those to come.
  if (seen.size() < 16 || seen.size() > kSteps + 1) return 0;
  const double first = *seen.begin(), extent = *seen.rbegin() - first;
  double gap = extent;
  for (auto at = seen.begin(), next = std::next(at); next != seen.end(); at = next++) {
    gap = std::min<double>(gap, *next - *at);
  }
  const double spacing = extent / std::round(extent / gap);
  const auto is_on = [&](float value) { return std::abs(std::remainder(value - first, spacing)) < 0.01 * spacing; };
  return range / spacing < kSteps + 0.5 && std::ranges::all_of(seen, is_on) ? spacing : 0;
}

/// A grid with a point for each of some evenly spaced values, and its cost as a share of the usual.
std::pair<Encoding, double> grid_on(double spacing, double low, double high) {
  double step = spacing / std::floor((kSteps + 0.5) * spacing / (high - low));
  // From -1 to 1, pixels lie halfway between the points, and ties would round up and down in turn. On a slightly wider
  // grid all round towards zero, which is mostly a change of scale.
  const double offset = std::abs(std::remainder(high, step)) / step;
  const bool has_ties = offset > 0.49;
  if (has_ties) step *= 1 + 0.75 * step / std::max(-low, high);
  const double below = -low / step, spare = kSteps - (high - low) / step;
  return {grid(DataType::Int8, step, kLowest + (low < 0 ? std::min(below + spare / 2, kSteps) : 0)),
          has_ties ? 0.75 : 0};
}

struct Bound {
  double distance, cost;  ///< From zero, and of the clipping.
};

/// Further samples will pass the farthest of these, which matters where a sample has few values. Their excess is taken
/// to be exponential, with a mean that the farthest peaks tell. The nearer ones may be of another kind of sample.
struct Tail {
  double start = 0, length = 0, cost = 0;

  Tail(std::vector<float> peaks, double of_one_value) {
    if (peaks.size() < 2) return;
    std::ranges::sort(peaks, std::greater());
    const size_t count = std::clamp<size_t>(peaks.size() / 5, 1, 8);
    start = peaks[0];
    for (size_t i = 0; i < count; ++i) length += (peaks[i] - peaks[count]) / static_cast<double>(count);
    cost = 2 * length * length * of_one_value / static_cast<double>(peaks.size());
  }

  double cost_at(double distance) const {
    return cost > 0 ? cost * std::exp(std::min(start - distance, 0.0) / length) : 0;
  }
};

/// The bounds that are worth a try on one side, whose farthest value is `end`. Nothing beyond `limit` matters.
std::vector<Bound> bounds_of(const Sensitivity::Side& side, double end, double limit, double width,
                             double of_one_value) {
  // Whatever the estimates say, a bound stays within these shares of the farthest value.
  constexpr double kNearest = 0.125, kFarthest = 2;
  constexpr int kLengthsBeyond = 8;
  if (end == 0 || limit <= 0) return {{0, 0}};
  const Tail tail(side.peaks, of_one_value);
  std::vector<Bound> bounds;
  for (int i = 0; i <= kLengthsBeyond; ++i) {
    const double distance = std::min({end + i * tail.length, kFarthest * end, limit});
    bounds.push_back({distance, distance == limit ? 0 : tail.cost_at(distance)});
  }
  for (size_t i = 1; i < side.costs.size(); ++i) {
    const double distance = end - width * static_cast<double>(i);
    if (distance < kNearest * std::min(end, limit)) break;
    if (distance < limit) bounds.push_back({distance, side.costs[i] + tail.cost_at(distance)});
  }
  return bounds;
}

Grid cheapest_grid(const Spread& spread, const Sensitivity& sensitivity, Clamp limits) {
  const double low = spread.least(), high = spread.greatest(), width = (high - low) / Sensitivity::kBins;
  const double of_noise = sensitivity.of_noise();
  const double of_one_value = of_noise * sizeof(float) / static_cast<double>(spread.largest_bytes);
  const std::vector<Bound> ceilings = bounds_of(sensitivity.above, high, limits.high, width, of_one_value);
  double best = Clamp::kNoBound;
  std::pair range(low, high);
  for (const Bound& floor : bounds_of(sensitivity.below, -low, -limits.low, width, of_one_value)) {
    for (const Bound& ceiling : ceilings) {
      const double cost =
          floor.cost + ceiling.cost + rounding_cost((floor.distance + ceiling.distance) / kSteps, of_noise);
      if (cost < best) std::tie(best, range) = std::pair(cost, std::pair(-floor.distance, ceiling.distance));
    }
  }
  return {grid_over(range.first, range.second, DataType::Int8), best};
}

}  // namespace

Encoding grid_over(double low, double high, DataType dtype) {
  low = std::min(low, 0.0);
  high = std::max(high, 0.0);
  if (low == high) high = 1;
  if (dtype == DataType::Int16) return grid(dtype, std::max(std::max(-low, high) / kWideSteps, kFinestStep), 0);
  const double step = std::max((high - low) / kSteps, kFinestStep);
  return grid(dtype, step, kLowest - low / step);
}

std::optional<Encoding> fixed_grid(const Op& op, DataType dtype) {
  const auto* softmax = op.as<Softmax>();
  const auto* unary = op.as<Unary>();
  const bool is_tanh = unary != nullptr && unary->kind == Unary::Tanh;
  if (softmax != nullptr && softmax->log) return grid(DataType::Int8, 0x1p-4, 127);
  if (softmax == nullptr && !is_tanh && (unary == nullptr || unary->kind != Unary::Sigmoid)) return {};
  if (dtype == DataType::Int16) return grid(dtype, 0x1p-15, 0);
  return is_tanh ? grid(dtype, 0x1p-7, 0) : grid(dtype, 0x1p-8, kLowest);
}

std::vector<Grid> choose_grids(const Network& network, const Calibration& calibration,
                               const std::vector<Sensitivity>& sensitivities, DataType dtype) {
  // In 16 bits there are steps to spare for values beyond those of the samples.
  constexpr double kWideRoom = 2;
  std::vector<Grid> grids(network.size());
  const auto set = [&](ValueId id, const Encoding& encoding, double share = 1) {
    grids[id] = {encoding, share * rounding_cost(step_of(encoding), sensitivities[id].of_noise())};
  };
  for (const ValueId id : network.layers()) {
    const Spread& spread = calibration.spreads[id];
    const Node* node = network.producer(id);
    if (!spread.is_finite() || network.is_unbounded(id)) continue;
    if (const auto fixed = node != nullptr ? fixed_grid(node->op, dtype) : std::nullopt) {
      set(id, *fixed);
    } else if (dtype == DataType::Int16) {
      set(id, grid_over(kWideRoom * spread.least(), kWideRoom * spread.greatest(), dtype));
    } else {
      grids[id] = cheapest_grid(spread, sensitivities[id], limits_of(network, id));
    }
  }
  if (dtype == DataType::Int16) return grids;
  // Clipping a large part of an output for the sake of a small one would spoil both, and hide the cause.
  for (size_t i = 0; const Parts& parts : parts_of_outputs(network, calibration)) {
    const ValueId id = network.judged[i++].value;
    if (!parts.has_small_ones() || !grids[id].encoding.quantized()) continue;
    set(id, grid_over(calibration.spreads[id].least(), calibration.spreads[id].greatest(), dtype));
  }
  for (size_t i = 0; i < network.graph.inputs.size(); ++i) {
    const ValueId id = network.graph.inputs[i].value;
    if (!grids[id].encoding.quantized()) continue;
    const double low = calibration.spreads[id].least(), high = calibration.spreads[id].greatest();
    if (const double spacing = spacing_of(calibration.kept, i, high - low); spacing > 0) {
      const auto [encoding, share] = grid_on(spacing, low, high);
      set(id, encoding, share);
    }
  }
  return grids;
}

}  // namespace nnferry::quant
