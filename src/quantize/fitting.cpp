#include "quantize/fitting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/thread_pool.h"
#include "ops/compose.h"
#include "ops/movement.h"
#include "quantize/patches.h"

namespace nnferry::quant {
namespace {

/// Deeper layers are fitted block by block, each to what the others have left, which keeps the work linear in the
/// depth.
constexpr int64_t kDeepestBlock = 640;

float mean_of(std::span<const float> values) {
  constexpr size_t kRun = 16;
  std::array<float, kRun> sums{};
  size_t i = 0;
  for (; i + kRun <= values.size(); i += kRun) {
    for (size_t lane = 0; lane < kRun; ++lane) sums[lane] += values[i + lane];
  }
  const float sum = std::reduce(values.begin() + i, values.end(), std::reduce(sums.begin(), sums.end()));
  return values.empty() ? 0 : sum / static_cast<float>(values.size());
}

/// Patches of one group of channels, and by how much the float layer's results exceed those of the weights on them.
struct Evidence {
  Matrix inputs, shortfall;
};

/// Uses up the exact patches.
Evidence evidence_from(const Matrix& weights, const Matrix& exact, const Matrix& rounded) {
  add_scaled(exact.values(), -1, rounded.values());
  return {rounded, weights.times(exact)};
}

/// Takes the means of the rows of `fitted` out of both matrices, and returns them.
std::vector<float> center(const Matrix& fitted, const Matrix& checked) {
  std::vector<float> means(fitted.rows());
  for (int64_t row = 0; row < fitted.rows(); ++row) {
    const float mean = means[row] = mean_of(fitted.row(row));
    for (float& value : fitted.row(row)) value -= mean;
    for (float& value : checked.row(row)) value -= mean;
  }
  return means;
}

/// One group of a layer. Its weights have a row for each output.
class GroupFit {
 public:
  GroupFit(Matrix weights, Evidence fitted, Evidence checked, float input_step)
      : weights_(std::move(weights)),
        original_(weights_.tensor().cloned()),
        fitted_(std::move(fitted)),
        checked_(std::move(checked)),
        input_step_(input_step),
        input_means_(center(fitted_.inputs, checked_.inputs)),
        shortfall_means_(center(fitted_.shortfall, checked_.shortfall)) {
    const int64_t depth = weights_.columns(), blocks = ceil_div(depth, kDeepestBlock);
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t first = depth * block / blocks;
      refit(first, depth * (block + 1) / blocks - first);
    }
  }

  /// What the bias of an output must grow by, for the weights as they are now, so that the mean error is zero.
  float bias_correction(int64_t output) const {
    double correction = shortfall_means_[output];
    for (int64_t k = 0; k < weights_.columns(); ++k) {
      correction -= static_cast<double>(weights_[output][k] - original_[output][k]) * input_means_[k];
    }
    return static_cast<float>(correction);
  }

  /// Rounds each output's weights to multiples of its step.
  void round(std::span<const float> steps, std::span<float> noise) {
    const Matrix columns = weights_.transposed();
    for (int64_t k = 0; k < columns.rows(); ++k) {
      for (size_t o = 0; o < steps.size(); ++o) columns[k][o] /= steps[o];
    }
    for (const Block& block : blocks_) block.factor.round(columns.some_rows(block.first, block.depth), noise);
    const Matrix whole = columns.transposed();
    for (size_t o = 0; o < steps.size(); ++o) {
      for (int64_t k = 0; k < whole.columns(); ++k) weights_[o][k] = whole[o][k] * steps[o];
      noise[o] *= steps[o] * steps[o] / static_cast<float>(std::max<int64_t>(fitted_.inputs.columns(), 1));
    }
  }

 private:
  struct Block {
    int64_t first, depth;
    Cholesky factor;
  };

  /// How much a weight's own change counts. That is what keeps a layer true in the directions in which the samples
  /// happen not to vary, so it is the more, the fewer the patches are.
  float ridge_for(const Matrix& gram) const {
    const auto count = static_cast<float>(std::max<int64_t>(fitted_.inputs.columns(), 1));
    float variance = 0;
    for (int64_t k = 0; k < gram.rows(); ++k) variance += gram[k][k] / count / static_cast<float>(gram.rows());
    const float scarcity = static_cast<float>(gram.rows()) / count;
    const float rounding = input_step_ * input_step_ / 12;
    return count * (rounding + (1e-4f + 0.05f * scarcity * scarcity) * variance);
  }

  /// Least squares, as far as it helps on the patches that it has not seen.
  void refit(int64_t first, int64_t depth) {
    const Matrix inputs = fitted_.inputs.some_rows(first, depth), gram = inputs.times_transposed(inputs);
    const Block& block = blocks_.emplace_back(Block{first, depth, Cholesky(gram, ridge_for(gram))});
    if (checked_.inputs.columns() == 0) return;
    const Matrix solution = inputs.times_transposed(fitted_.shortfall);
    block.factor.solve(solution);
    const Matrix change = solution.transposed(), gain = change.times(checked_.inputs.some_rows(first, depth));
    // Three quarters of the best step have 94% of its gain, and half of its cost on inputs unlike the samples.
    const float best = dot(gain.values(), checked_.shortfall.values()) / dot(gain.values(), gain.values());
    const float trust = 0.75f * std::min(best, 1.f);
    if (!(trust > 0)) return;
    for (int64_t o = 0; o < change.rows(); ++o) add_scaled(weights_.row(o).subspan(first, depth), trust, change.row(o));
    if (first + depth == weights_.columns()) return;
    add_scaled(checked_.shortfall.values(), -trust, gain.values());
    add_scaled(fitted_.shortfall.values(), -trust, change.times(inputs).values());
  }

  Matrix weights_, original_;
  Evidence fitted_, checked_;
  float input_step_;
  std::vector<float> input_means_, shortfall_means_;
  std::vector<Block> blocks_;
};

/// As many as make the fit steady, within a bound on the work and on the memory.
int64_t patches_wanted(int64_t groups, int64_t depth, int64_t outputs) {
  constexpr int64_t kWork = int64_t{1} << 32, kElements = 1 << 23, kFewest = 256, kMost = 1 << 14;
  const int64_t per_patch = depth * (groups * std::min(depth, kDeepestBlock) + 3 * outputs);
  const int64_t enough = std::clamp<int64_t>(64 * depth, groups > 1 ? 512 : 4096, kMost);
  return std::max(std::min({enough, kWork / per_patch, kElements / (groups * depth + outputs)}), kFewest);
}

/// The least step that holds the weights. It is wider if the bias would not fit in the kernel's sums.
float weight_step(std::span<const float> weights, float bias, float input_step) {
  constexpr float kGreatest = 127, kFinest = 1e-12f;
  // Half of int32, to leave room for the products. Only TFLite has a wider bias for int16.
  constexpr float kGreatestBias = 0x1p30f;
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  return std::max({largest / kGreatest, std::abs(bias) / kGreatestBias / input_step, kFinest});
}

}  // namespace

FittedLayer fit_layer(const Graph& graph, const Node& node, std::span<const Tensor> exact,
                      std::span<const Tensor> rounded, std::span<const Shape> results) {
  const DenormalsAsZero fast;
  const Conv& conv = *node.op.as<Conv>();
  Permutation order(conv.window.rank() + 2);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int axis) { return axis == conv.output_axis() || axis == conv.input_axis(); });
  order.insert(order.begin(), {conv.output_axis(), conv.input_axis()});
  const Tensor by_output =
      Op(Transpose{order}).evaluate(std::array{graph.values[node.inputs[Conv::kWeights]].constant});
  const int64_t outputs = by_output.shape()[0], width = outputs / conv.groups, depth = by_output.size() / outputs;
  const Matrix weights(by_output.reshaped({outputs, depth}));

  const size_t checks = exact.size() / 5 + (exact.size() > 1 && exact.size() < 5 ? 1 : 0);
  const int64_t wanted = patches_wanted(conv.groups, depth, outputs);
  const auto draw = [&](size_t first, size_t count, int64_t most) {
    const Patches patches(conv, exact.subspan(first, count), results.subspan(first, count), most);
    if (count == 0) return std::pair(Matrix(conv.groups * depth, 0), Matrix(conv.groups * depth, 0));
    return std::pair(patches.of(exact.subspan(first, count)), patches.of(rounded.subspan(first, count)));
  };
  const auto to_check = draw(0, checks, wanted / 4), to_fit = draw(checks, exact.size() - checks, wanted);

  FittedLayer layer{{}, graph.values[node.inputs[Conv::kBias]].constant.cloned(), std::vector<float>(outputs)};
  const float input_step = rounded[0].quantization().scales[0];
  const std::span bias = layer.bias.values<float>();
  Quantization grid{std::vector<float>(outputs), std::vector<int64_t>(outputs), 0};
  for (int64_t group = 0, first = 0; group < conv.groups; ++group, first += width) {
    const Matrix own = weights.some_rows(first, width);
    const auto evidence = [&](const std::pair<Matrix, Matrix>& patches) {
      return evidence_from(own, patches.first.some_rows(group * depth, depth),
                           patches.second.some_rows(group * depth, depth));
    };
    GroupFit fit(own, evidence(to_fit), evidence(to_check), input_step);
    for (int64_t o = 0; o < width; ++o) {
      grid.scales[first + o] = weight_step(own.row(o), bias[first + o] + fit.bias_correction(o), input_step);
    }
    fit.round(std::span(grid.scales).subspan(first, width), std::span(layer.noise).subspan(first, width));
    for (int64_t o = 0; o < width; ++o) bias[first + o] += fit.bias_correction(o);
  }
  layer.weights = Op(Transpose{inverse(order)}).evaluate(std::array{by_output.converted(DataType::Int8, grid)});
  return layer;
}

}  // namespace nnferry::quant
