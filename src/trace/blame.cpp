#include "trace/blame.h"

#include <array>
#include <set>

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace nnferry::trace {
namespace {

/// What rounding does to a weight, as a share of the largest, by Arithmetic.
constexpr std::array kWeightShares{1e-5, 1e-3, 0.02};
/// Past this, comparing all weights with each other takes too long and shows too little.
constexpr size_t kMostWeights = 64;
/// More than this could be a channel that was rescaled on purpose.
constexpr size_t kMostStray = 2;

/// The nodes that compute a value from settled ones, in order.
template <class IsSettled>
std::vector<const Node*> nodes_before(const Side& side, ValueId last, const IsSettled& is_settled) {
  std::vector<const Node*> nodes;
  for (std::set<ValueId, std::greater<>> needed{last}; !needed.empty();) {
    const Node* node = side.producer(needed.extract(needed.begin()).value());
    if (node == nullptr || (!nodes.empty() && nodes.back() == node)) continue;
    nodes.push_back(node);
    for (const ValueId id : node->inputs) {
      if (id != kNone && !is_settled(id)) needed.insert(id);
    }
  }
  std::ranges::reverse(nodes);
  return nodes;
}

struct Suspects {
  const Side& side;
  std::vector<const Node*> nodes;

  /// Without the operators that hand their operand on unchanged, unless there are no others.
  Suspects(const Side& of, std::vector<const Node*> all) : side(of), nodes(std::move(all)) {
    const auto only_hands_on = [&](const Node* node) { return side.origin(node->output()) != node->output(); };
    if (!std::ranges::all_of(nodes, only_hands_on)) std::erase_if(nodes, only_hands_on);
  }

  std::vector<GraphSite> sites() const {
    std::vector<GraphSite> found;
    int last = -1;
    for (const Node* node : nodes) {
      if (std::exchange(last, side.operator_of(node->output())) != side.operator_of(node->output()))
        found.push_back(side.operator_site(node->output()));
    }
    return found;
  }

  /// The constants that hold real numbers, with their readers.
  std::vector<std::pair<const Node*, ValueId>> weights() const {
    std::vector<std::pair<const Node*, ValueId>> found;
    for (const Node* node : nodes) {
      for (const ValueId id : node->inputs) {
        if (id == kNone || found.size() == kMostWeights) continue;
        const Tensor& constant = side.graph().values[id].constant;
        const bool is_real = is_float(constant.dtype()) || !constant.quantization().empty();
        if (is_real && constant.size() > 0 && node->op.is<Conv, MatMul, Binary>()) found.emplace_back(node, id);
      }
    }
    return found;
  }
};

struct Oddity {
  const Node* node = nullptr;
  std::string clue;              ///< Empty if the other side has nothing to hold against it.
  bool is_stray_weight = false;  ///< A few weights are further off than any quantiser would put them.
};

/// How `other` differs from `wanted`, if they are the same weights but for a fault.
Oddity compare_weights(const Tensor& wanted, const Tensor& other, double allowed) {
  const auto a = wanted.values<const float>(), b = other.values<const float>();
  size_t worst = 0, unequal = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    unequal += Distance::gap(a[i], b[i]) > allowed ? 1 : 0;
    if (Distance::gap(a[i], b[i]) > Distance::gap(a[worst], b[worst])) worst = i;
  }
  const Distance apart = distance(wanted, other);
  if (2 * unequal <= a.size() || a.size() == 1) {
    return {.clue = message("its weights differ in {} of {} values, most of all {:.4g} against {:.4g}", unequal,
                            a.size(), a[worst], b[worst]),
            .is_stray_weight = unequal <= kMostStray && 32 * unequal <= a.size() && apart.largest_gap > 4 * allowed};
  }
  if (apart.cosine().value_or(0) < 0.9999) return {};
  return {.clue = message("its weights are {:.4g} times as large on the second side", apart.products / apart.squares)};
}

/// The first weights of one side's suspects that differ from the other side's as if by a fault. Failing that, the first
/// layer if folding could have changed its weights: it is a likelier culprit than a padding before it.
Oddity odd_weights(const Suspects& own, const Suspects& others, bool own_is_first, Arithmetic arithmetic) {
  Oddity found;
  const auto theirs = others.weights();
  for (const auto& [reader, id] : own.weights()) {
    const Tensor& numbers = own.side.numbers(id);
    std::optional<Distance> nearest;
    Tensor twin;
    for (const auto& [their_reader, other] : theirs) {
      const Tensor& candidate = others.side.numbers(other);
      if (candidate.size() != numbers.size()) continue;
      Tensor aligned = rearranged(candidate, align(candidate, numbers).order, numbers.shape());
      const Distance apart = distance(aligned, numbers);
      if (nearest && apart.squared_gaps >= nearest->squared_gaps) continue;
      nearest = apart;
      twin = std::move(aligned);
    }
    const double allowed = nearest ? kWeightShares[static_cast<int>(arithmetic)] * nearest->largest : 0;
    if ((nearest && nearest->largest_gap <= allowed) || distance(numbers, numbers).largest == 0) continue;
    if (nearest) {
      Oddity oddity = own_is_first ? compare_weights(numbers, twin, allowed) : compare_weights(twin, numbers, allowed);
      oddity.node = reader;
      if (!oddity.clue.empty()) return oddity;
    }
    const auto is_layer = [](const Node* node) { return node->op.is<Conv, MatMul>(); };
    if (is_layer(reader) && reader == *std::ranges::find_if(own.nodes, is_layer)) found.node = reader;
  }
  return found;
}

/// In the signed type, so that int8 and uint8 can be told to be the same.
std::optional<std::pair<float, int64_t>> scale_of(const Tensor& tensor) {
  const Quantization& q = tensor.quantization();
  if (q.scales.size() != 1) return {};
  return {{q.scales[0], q.zero_points[0] - (tensor.dtype() == DataType::UInt8 ? 128 : 0)}};
}

/// The first of one side's suspects that rounds to a scale which those of the other side lack, if they round at all.
Oddity odd_scale(const Suspects& own, const Suspects& others, bool own_is_first) {
  std::vector<Tensor> theirs;
  for (const Node* node : others.nodes) {
    if (Tensor result = others.side.tensor(node->output()); scale_of(result)) theirs.push_back(std::move(result));
  }
  for (const Node* node : own.nodes) {
    const Tensor result = own.side.tensor(node->output());
    if (theirs.empty() || !scale_of(result) || std::ranges::count(theirs, scale_of(result), scale_of) > 0) continue;
    const Quantization &a = (own_is_first ? result : theirs[0]).quantization(),
                       &b = (own_is_first ? theirs[0] : result).quantization();
    return {node, message("its scale and zero point are {:.6g} and {} against {:.6g} and {}", a.scales[0],
                          a.zero_points[0], b.scales[0], b.zero_points[0])};
  }
  return {};
}

Oddity culprit(const Suspects& own, const Suspects& others, bool own_is_first, Arithmetic arithmetic) {
  Oddity weights = odd_weights(own, others, own_is_first, arithmetic);
  Oddity scale = arithmetic == Arithmetic::Same ? odd_scale(own, others, own_is_first) : Oddity();
  if (weights.clue.empty() && scale.node != nullptr) return scale;
  if (weights.node == nullptr) weights.node = own.nodes.front();
  return weights;
}

/// A Pad spells out the padding of the convolution behind it, which then should have none of its own.
const Node* first_to_resize(const Suspects& own) {
  const Conv* conv = own.nodes.size() > 1 && own.nodes[0]->op.is<Pad>() ? own.nodes[1]->op.as<Conv>() : nullptr;
  return own.nodes[conv != nullptr && (conv->window.same || conv->window.has_explicit_padding()) ? 1 : 0];
}

/// How much of a quantised result is lost to the ends of its range.
std::string clipping_clue(const Tensor& wanted, const Tensor& result) {
  if (!scale_of(result)) return "";
  const Quantization& q = result.quantization();
  const auto [least, most] = integer_range(result.dtype());
  const double step = q.scales[0], low = step * static_cast<double>(least - q.zero_points[0]),
               high = step * static_cast<double>(most - q.zero_points[0]);
  const auto values = wanted.values<const float>();
  const auto clipped = std::ranges::count_if(values, [&](float x) { return x < low - step || x > high + step; });
  if (clipped == 0) return "";
  const auto [smallest, largest] = std::ranges::minmax(values);
  return message("{} of {} values, which reach from {:.4g} to {:.4g}, lie outside its range of {:.4g} to {:.4g}",
                 clipped, values.size(), smallest, largest, low, high);
}

/// Whether nearly all of the difference lies at one index of an axis, as when one channel's weights are wrong.
std::string place_clue(const Tensor& wanted, const Tensor& other) {
  constexpr double kNearlyAll = 0.8;
  constexpr int64_t kFewestIndices = 3;
  const double total = distance(wanted, other).squared_gaps;
  for (int axis = 0; axis < other.rank(); ++axis) {
    if (other.shape()[axis] < kFewestIndices) continue;
    const std::vector<Distance> slices = distances_along(axis, wanted, other);
    const auto most = std::ranges::max_element(slices, {}, &Distance::squared_gaps);
    if (most->squared_gaps > kNearlyAll * total) {
      return message("the difference lies at index {} of axis {} of {}", most - slices.begin(), axis, other.shape());
    }
  }
  return "";
}

/// Of the guide and of the subject.
std::pair<Suspects, Suspects> suspects_for(const Pairing& pairing, ValueId id) {
  const Side &guide = pairing.guide, &subject = pairing.subject;
  const ValueId twin = pairing.pair(id)->guide;
  const auto is_settled = [&](ValueId other) {
    return pairing.is_claimed(other) && guide.origin(other) != guide.origin(twin);
  };
  return {{guide, nodes_before(guide, twin, is_settled)},
          {subject, nodes_before(subject, id, [&](ValueId own) { return pairing.pair(own).has_value(); })}};
}

}  // namespace

bool has_stray_weight(const Pairing& pairing, ValueId id) {
  const auto [first, second] = suspects_for(pairing, id);
  return odd_weights(second, first, /*own_is_first=*/false, pairing.arithmetic).is_stray_weight;
}

Parting blame(const Pairing& pairing, ValueId id) {
  const Side &guide = pairing.guide, &subject = pairing.subject;
  const Pair& pair = *pairing.pair(id);
  const auto [first, second] = suspects_for(pairing, id);
  Parting parting{guide.operator_site(pair.guide), subject.operator_site(id), first.sites(), second.sites()};
  const auto add_clue = [&](std::string clue) {
    if (!clue.empty()) parting.clues.push_back(std::move(clue));
  };

  if (!first.nodes.empty() && !second.nodes.empty()) {
    // Neither weights nor scales change a size.
    const auto oddity_of = [&](const Suspects& own, const Suspects& others, bool own_is_first) {
      return pair.fits ? culprit(own, others, own_is_first, pairing.arithmetic) : Oddity{first_to_resize(own)};
    };
    const Oddity oddity = oddity_of(second, first, /*own_is_first=*/false);
    parting.first = guide.operator_site(oddity_of(first, second, /*own_is_first=*/true).node->output());
    parting.second = subject.operator_site(oddity.node->output());
    add_clue(oddity.clue);
  }
  if (!pair.fits) {
    add_clue(message("the shapes are {} and {}", guide.tensor(pair.guide).shape(), subject.tensor(id).shape()));
  } else if (std::isinf(pair.own.largest_gap)) {
    add_clue("one side has a NaN or an infinity where the other has none");
  } else {
    const Tensor wanted = pairing.wanted(id, pair);
    add_clue(clipping_clue(wanted, subject.tensor(id)));
    add_clue(place_clue(wanted, subject.numbers(id)));
  }
  return parting;
}

}  // namespace nnferry::trace
