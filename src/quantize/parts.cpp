#include "quantize/parts.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ops/movement.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "quantize/grids.h"

namespace nnferry::quant {
namespace {

/// A part is this much smaller than the whole, if another node computes it, or else than each of the other channels.
constexpr float kApart = 8, kApartInOneTensor = 16;

std::vector<float> peaks_of(const Spread& spread) {
  std::vector<float> peaks(spread.channels());
  for (size_t c = 0; c < peaks.size(); ++c) peaks[c] = std::max(-spread.low[c], spread.high[c]);
  return peaks;
}

/// The place at which all channels on one side dwarf all on the other, or 0.
size_t widest_gap(const std::vector<float>& peaks) {
  size_t best = 0;
  float widest = kApartInOneTensor;
  std::vector<std::pair<float, float>> behind(peaks.size() + 1, {Clamp::kNoBound, 0});
  for (size_t c = peaks.size(); c-- > 0;) {
    behind[c] = {std::min(behind[c + 1].first, peaks[c]), std::max(behind[c + 1].second, peaks[c])};
  }
  float least = peaks[0], greatest = peaks[0];
  for (size_t c = 1; c < peaks.size(); ++c) {
    const bool are_alive = greatest > 0 && behind[c].second > 0;
    const float gap = are_alive ? std::max(least / behind[c].second, behind[c].first / greatest) : 0;
    if (gap > widest) std::tie(best, widest) = std::pair(c, gap);
    least = std::min(least, peaks[c]);
    greatest = std::max(greatest, peaks[c]);
  }
  return best;
}

}  // namespace

Parts::Parts(const Network& network, const std::vector<Spread>& spreads, ValueId output)
    : network_(network), output_(output) {
  for (ValueIds open{output}; !open.empty();) {
    const ValueId id = open.back();
    open.pop_back();
    const Node* node = network.producer(id);
    if (node == nullptr || !node->op.is<Concat, Reshape, Transpose, BlockMove>()) {
      if (network.is_activation(id)) origins_[id].resize(spreads[id].channels());
    } else if (moves_.emplace(id, node).second) {
      for (const size_t i : picked_operands(*node)) open.push_back(node->inputs[i]);
    }
  }
  const Spread& whole = spreads[output];
  parts_.push_back({"", std::reduce(whole.squares.begin(), whole.squares.end()), std::ranges::max(peaks_of(whole))});
  for (auto& [id, labels] : origins_) {
    // Probabilities are as large as they may become, however small they are on the samples.
    const Node* node = network.producer(id);
    const bool is_bounded = node != nullptr && fixed_grid(node->op, DataType::Int8);
    std::vector<float> peaks = peaks_of(spreads[id]);
    for (float& peak : peaks) peak = is_bounded ? std::max(peak, 1.f) : peak;
    const size_t gap = widest_gap(peaks);
    for (const auto& [first, end] : {std::pair<size_t, size_t>(0, gap), std::pair(gap, peaks.size())}) {
      if (first == end) continue;
      const auto squares = spreads[id].squares.begin();
      Part part{message("\"{}\"", network.name_of(id)), std::reduce(squares + first, squares + end),
                *std::max_element(peaks.begin() + first, peaks.begin() + end)};
      if (!(part.squares > 0 && part.peak * kApart <= parts_[0].peak)) continue;
      if (gap != 0) part.name += message("[..., {}:{}]", first, end);
      std::fill(labels.begin() + first, labels.begin() + end, static_cast<int32_t>(parts_.size()));
      parts_.push_back(part);
    }
  }
}

Tensor Parts::labels(const Activations& tensors) const {
  const auto tensor_of = [&](ValueId id) { return network_.constant(id) ? network_.constant(id) : tensors[id]; };
  std::map<ValueId, Tensor> known;
  const auto labels_of = [&](ValueId id) {
    if (known.contains(id)) return known.at(id);
    const Tensor labels(DataType::Int32, tensor_of(id).shape());
    const std::vector<int32_t> by_channel = origins_.contains(id) ? origins_.at(id) : std::vector<int32_t>{0};
    for (size_t i = 0; int32_t & label : labels.values<int32_t>()) label = by_channel[i++ % by_channel.size()];
    return labels;
  };
  for (const auto& [id, node] : moves_) {
    std::vector<Tensor> operands;
    for (const size_t i : picked_operands(*node)) operands.push_back(labels_of(node->inputs[i]));
    known[id] = node->op.is_view() ? operands[0].reshaped(tensors[id].shape()) : node->op.evaluate(operands);
  }
  return labels_of(output_);
}

}  // namespace nnferry::quant
