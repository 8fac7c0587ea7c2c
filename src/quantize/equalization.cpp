#include "quantize/equalization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"

namespace nnferry::quant {
namespace {

/// The channels of all layers, in sets that can only be scaled together.
class ChannelSets {
 public:
  ChannelSets(const Network& network, const std::vector<Spread>& spreads) : network_(network), first_{0} {
    for (const Spread& spread : spreads) first_.push_back(first_.back() + spread.channels());
    parents_.resize(first_.back());
    std::iota(parents_.begin(), parents_.end(), 0);
    limits_.assign(first_.back(), Clamp::kNoBound);
    for (const Port& port : network.graph.inputs) pin(port.value);
    for (const Port& port : network.graph.outputs) pin(port.value);
    for (const Judged& judged : network.judged) pin(judged.value);
    for (const Node& node : network.graph.nodes) {
      if (link(node)) continue;
      for (const ValueId id : node.inputs) pin(id);
      for (const ValueId id : node.outputs) pin(id);
    }
  }

  size_t channels(ValueId id) const { return id == kNone ? 0 : first_[layer(id) + 1] - first_[layer(id)]; }
  /// The factor of a set is the least that one of its channels allows.
  float& limit(ValueId id, size_t channel) { return limits_[root(id, channel)]; }
  void pin(ValueId id) {
    for (size_t c = 0; c < channels(id); ++c) limit(id, c) = 1;
  }

 private:
  ValueId layer(ValueId id) const { return network_.activated(id); }

  size_t root(ValueId id, size_t channel) {
    size_t at = first_[layer(id)] + channel;
    while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
    return at;
  }

  bool has_channels(ValueId id) const {
    const Dims& dims = network_.graph.type(id).dims;
    return network_.is_activation(id) && !dims.empty() && dims.back() == static_cast<int64_t>(channels(id));
  }

  void tie(ValueId a, size_t a_channel, ValueId b, size_t b_channel) {
    const size_t from = root(a, a_channel), to = root(b, b_channel);
    parents_[from] = to;
    limits_[to] = std::min(limits_[to], limits_[from]);
  }

  /// The channels of the narrower one repeat along the other.
  bool tie_cyclically(ValueId a, ValueId b) {
    if (!has_channels(a) || !has_channels(b)) return false;
    const size_t most = std::max(channels(a), channels(b));
    if (most % channels(a) != 0 || most % channels(b) != 0) return false;
    for (size_t c = 0; c < most; ++c) tie(a, c % channels(a), b, c % channels(b));
    return true;
  }

  bool tie_alike(ValueId a, ValueId b) { return channels(a) == channels(b) && tie_cyclically(a, b); }

  bool link_binary(const Node& node) {
    const ValueId a = node.inputs[0], b = node.inputs[1], y = node.output();
    switch (node.op.as<Binary>()->kind) {
      case Binary::Add:
      case Binary::Sub:
      case Binary::Max:
      case Binary::Min: return tie_cyclically(a, y) && tie_cyclically(b, y);
      case Binary::PRelu: return network_.constant(b) && tie_cyclically(a, y);
      case Binary::Mul: {
        // The smaller operand is a gate or a constant.
        const bool is_first = network_.graph.type(a).dims == network_.graph.type(y).dims;
        pin(is_first ? b : a);
        return tie_cyclically(is_first ? a : b, y);
      }
      default: return false;
    }
  }

  bool link_concat(const Node& node) {
    const auto is_known = [&](ValueId id) { return has_channels(id); };
    if (!is_known(node.output()) || !std::ranges::all_of(node.inputs, is_known)) return false;
    size_t at = 0;
    for (const ValueId id : node.inputs) {
      for (size_t c = 0; c < channels(id); ++c) tie(id, c, node.output(), at++ % channels(node.output()));
    }
    return true;
  }

  /// False unless the node computes the same from scaled channels.
  bool link(const Node& node) {
    const Op& op = node.op;
    const ValueId x = node.inputs[0], y = node.output();
    const int last_axis = network_.graph.type(x).rank() - 1;
    if (op.is<ShapeOf>()) return true;
    if (network_.has_weights(node)) return has_channels(x) && has_channels(y);
    if (op.is<Binary>()) return link_binary(node);
    if (op.is<Concat>()) return link_concat(node);
    // A channel that grows meets the bound of a ReLU6 no sooner than the end of the grid.
    if (const auto* clamp = op.as<Clamp>()) return clamp->low == 0 && tie_alike(x, y);
    if (op.is<Pool, Resize, Reshape, BlockMove>()) return tie_cyclically(x, y);
    if (op.is<Slice>()) return op.as<Slice>()->steps.back() == 1 && tie_alike(x, y);
    if (op.is<Transpose>()) return last_axis >= 0 && op.as<Transpose>()->order.back() == last_axis && tie_alike(x, y);
    if (const auto* pad = op.as<Pad>()) {
      const bool adds_numbers =
          pad->mode == Pad::Constant && network_.graph.values[node.inputs[2]].uniform_value() != 0.0;
      return !adds_numbers && tie_alike(x, y);
    }
    const auto* reduce = op.as<Reduce>();
    return reduce != nullptr && reduce->kind != Reduce::Product && std::ranges::count(reduce->axes, last_axis) == 0 &&
           tie_alike(x, y);
  }

  const Network& network_;
  std::vector<size_t> first_, parents_;
  std::vector<float> limits_;
};

/// How much each channel may grow. The samples understate a channel's range, the more so the fewer values it has had.
/// So each keeps some room, and one that the outputs hardly depend on keeps much.
std::vector<float> room_to_grow(const Spread& spread, const Sensitivity& sensitivity) {
  constexpr double kCostOfRoom = 0.1;  // as a share of the cost of rounding
  const double margin = 1 + 4 / std::cbrt(static_cast<double>(spread.rows));
  const float low = spread.least(), high = spread.greatest();
  std::vector<double> fills(spread.channels());
  double mean_cost = 0;
  for (size_t c = 0; c < fills.size(); ++c) {
    fills[c] = margin * std::max(low < 0 ? spread.low[c] / low : 0, high > 0 ? spread.high[c] / high : 0);
    mean_cost += sensitivity.noise[c] * fills[c] * fills[c] / static_cast<double>(fills.size());
  }
  std::vector<float> factors(fills.size());
  for (size_t c = 0; c < fills.size(); ++c) {
    const double wanted = std::sqrt(fills[c] * fills[c] + kCostOfRoom * mean_cost / sensitivity.noise[c]);
    factors[c] = wanted > 0 && wanted < 1 ? static_cast<float>(1 / wanted) : 1;
  }
  return factors;
}

/// Such a layer takes the grid of the concatenation, and so has no range of its own to keep.
bool is_only_joined(const Network& network, ValueId layer) {
  const Node* reader = network.sole_reader(layer);
  const Node *node = network.producer(layer), *work = network.work_of(layer);
  if (reader == nullptr || !reader->op.is<Concat>() || work == nullptr || !work->op.is<Conv, Binary>()) return false;
  return !node->op.is<Clamp>() || node->op.as<Clamp>()->high == Clamp::kNoBound;
}

void rescale(Graph& graph, const Node& node, const std::vector<float>& in, const std::vector<float>& out) {
  const Conv& conv = *node.op.as<Conv>();
  Tensor &weights = graph.values[node.inputs[Conv::kWeights]].constant,
         &bias = graph.values[node.inputs[Conv::kBias]].constant;
  const int64_t outputs = bias.size(), depth = weights.shape()[conv.input_axis()], width = outputs / conv.groups;
  const int64_t taps = weights.size() / outputs / depth;
  const bool is_first = conv.order == Conv::OutputsFirst;
  float *w = (weights = weights.cloned()).values<float>().data(), *b = (bias = bias.cloned()).values<float>().data();
  const auto scale = [&](int64_t o, int64_t i) {
    *w++ *= out[o % out.size()] / in[(o / width * depth + i) % in.size()];
  };
  for (int64_t outer = 0; outer < taps * (is_first ? outputs : depth); ++outer) {
    for (int64_t inner = 0; inner < (is_first ? depth : outputs); ++inner) {
      is_first ? scale(outer / taps, inner) : scale(inner, outer % depth);
    }
  }
  for (int64_t o = 0; o < outputs; ++o) b[o] *= out[o % out.size()];
}

}  // namespace

Factors equalize(Network& network, std::vector<Spread>& spreads, const std::vector<Sensitivity>& sensitivities) {
  ChannelSets sets(network, spreads);
  const ValueIds layers = network.layers();
  for (const ValueId id : layers) {
    if (!spreads[id].is_finite() || network.is_unbounded(id)) sets.pin(id);
    if (is_only_joined(network, id)) continue;
    for (size_t c = 0; const float factor : room_to_grow(spreads[id], sensitivities[id])) {
      float& limit = sets.limit(id, c++);
      limit = std::min(limit, factor);
    }
  }
  Factors factors(network.size());
  for (const ValueId id : layers) {
    for (size_t c = 0; c < sets.channels(id); ++c) {
      const float factor = factors[id].emplace_back(sets.limit(id, c));
      spreads[id].low[c] *= factor;
      spreads[id].high[c] *= factor;
      spreads[id].squares[c] *= factor * factor;
    }
  }
  for (const Node& node : network.graph.nodes) {
    if (!network.has_weights(node)) continue;
    rescale(network.graph, node, factors[node.inputs[0]], factors[network.activated(node.output())]);
  }
  return factors;
}

}  // namespace nnferry::quant
