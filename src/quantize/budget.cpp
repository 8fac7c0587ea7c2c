#include "quantize/budget.h"

#include <algorithm>
#include <iterator>
#include <queue>
#include <utility>

#include "passes/quantization.h"

namespace nnferry::quant {
namespace {

/// A source of error, and the layers that must all be raised to be rid of it.
struct Remedy {
  double gain;
  ValueIds layers;
};

/// Moving elements costs the same in any precision.
bool counts(const Network& network, ValueId layer) {
  const Node* node = network.work_of(layer);
  return node != nullptr && picked_operands(*node).empty();
}

/// A result stays unrounded only if all that compute with it are floats too.
ValueIds with_readers(const Network& network, ValueId layer) {
  ValueIds layers{layer};
  std::set<ValueId> seen;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (i > 0 && counts(network, layers[i])) continue;
    for (const Node* reader : network.readers(layers[i])) {
      const ValueId next = network.activated(reader->output());
      if (network.is_activation(next) && seen.insert(next).second) layers.push_back(next);
    }
  }
  return layers;
}

/// Groups of layers, with those first that remove the most error for each layer that they add.
std::vector<ValueIds> in_order_of_merit(const Network& network, const Candidate& lowest) {
  std::vector<Remedy> remedies;
  for (const ValueId id : network.layers()) {
    if (lowest.precisions[id] == DataType::Float32) continue;
    remedies.push_back({lowest.weight_costs[id], {id}});
    if (lowest.result_costs[id] > 0) remedies.push_back({lowest.result_costs[id], with_readers(network, id)});
  }
  std::vector<bool> is_costly(network.size()), is_raised(network.size());
  for (const ValueId id : network.layers()) is_costly[id] = counts(network, id);
  const auto merit = [&](const Remedy& remedy) {
    const auto added =
        std::ranges::count_if(remedy.layers, [&](ValueId id) { return is_costly[id] && !is_raised[id]; });
    return remedy.gain / (static_cast<double>(added) + 0.1);
  };
  std::vector<std::vector<size_t>> remedies_with(network.size());
  // Merits only rise, so the latest entry of a remedy comes out first, and its others then add nothing.
  std::priority_queue<std::pair<double, size_t>> queue;
  const auto enter = [&](size_t index) { queue.emplace(merit(remedies[index]), remedies.size() - index); };
  for (size_t index = 0; index < remedies.size(); ++index) {
    enter(index);
    for (const ValueId id : remedies[index].layers) remedies_with[id].push_back(index);
  }
  std::vector<ValueIds> groups;
  while (!queue.empty()) {
    const ValueIds layers = std::exchange(remedies[remedies.size() - queue.top().second].layers, {});
    queue.pop();
    ValueIds added;
    std::ranges::copy_if(layers, std::back_inserter(added), [&](ValueId id) { return !is_raised[id]; });
    for (const ValueId id : added) is_raised[id] = true;
    for (const ValueId id : added) std::ranges::for_each(remedies_with[id], enter);
    if (!added.empty()) groups.push_back(added);
  }
  return groups;
}

Raised all_of(std::span<const ValueIds> groups) {
  Raised raised;
  for (const ValueIds& group : groups) raised.insert(group.begin(), group.end());
  return raised;
}

}  // namespace

Raised fewest_raised(const Network& network, const Candidate& lowest,
                     const std::function<bool(const Raised&)>& meets_budget) {
  std::vector<ValueIds> groups = in_order_of_merit(network, lowest);
  const auto first_will_do = [&](size_t count) { return meets_budget(all_of(std::span(groups).first(count))); };
  // Mostly a few are enough, so their number doubles before it is narrowed down.
  size_t too_few = 0, enough = std::min<size_t>(1, groups.size());
  while (!first_will_do(enough)) {
    if (enough == groups.size()) return all_of(groups);
    too_few = std::exchange(enough, std::min(2 * enough, groups.size()));
  }
  while (enough - too_few > 1) {
    const size_t middle = (too_few + enough) / 2;
    (first_will_do(middle) ? enough : too_few) = middle;
  }
  groups.resize(enough);
  // The order rests on estimates, so the last that were needed may have made some before them needless.
  constexpr size_t kSecondLooks = 6;
  for (size_t back = 2; back <= std::min(enough, kSecondLooks + 1); ++back) {
    const ValueIds group = std::exchange(groups[enough - back], {});
    if (!meets_budget(all_of(groups))) groups[enough - back] = group;
  }
  return all_of(groups);
}

}  // namespace nnferry::quant
