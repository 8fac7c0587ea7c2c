#include "engine/memory.h"

#include <map>
#include <set>
#include <utility>

#include "engine/selection.h"
#include "ops/movement.h"

namespace nnferry {
namespace {

/// Hands out ranges of a block that grows on demand. The lowest fit keeps the memory in use small, and so in cache.
class FreeList {
 public:
  FreeList() { add(0, kMaxCount); }

  int64_t take(int64_t bytes) {
    const auto [begin, end] = remove(gap_for(bytes));
    if (begin + bytes < end) add(begin + bytes, end);
    high_water_ = std::max(high_water_, begin + bytes);
    return begin;
  }

  void give_back(int64_t begin, int64_t bytes) {
    int64_t end = begin + bytes;
    if (const auto next = gaps_.find(end); next != gaps_.end()) end = remove(next).second;
    const auto above = gaps_.lower_bound(begin);
    if (above != gaps_.begin() && std::prev(above)->second == begin) begin = remove(std::prev(above)).first;
    add(begin, end);
  }

  int64_t high_water() const { return high_water_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;  ///< From where each begins to where it ends.

  /// Among very many gaps the tightest will do, which needs no search.
  Gaps::iterator gap_for(int64_t bytes) {
    constexpr int kMostTried = 64;
    auto gap = gaps_.begin();
    for (int tried = 0; tried < kMostTried && gap != gaps_.end(); ++tried, ++gap) {
      if (gap->second - gap->first >= bytes) return gap;
    }
    const auto tightest = by_size_.lower_bound({bytes, 0});
    require(tightest != by_size_.end(), "the model needs more memory than can be addressed");
    return gaps_.find(tightest->second);
  }

  void add(int64_t begin, int64_t end) {
    gaps_.emplace(begin, end);
    by_size_.emplace(end - begin, begin);
  }

  std::pair<int64_t, int64_t> remove(Gaps::iterator gap) {
    const auto [begin, end] = *gap;
    by_size_.erase({end - begin, begin});
    gaps_.erase(gap);
    return {begin, end};
  }

  Gaps gaps_;
  std::set<std::pair<int64_t, int64_t>> by_size_;  ///< With where each begins.
  int64_t high_water_ = 0;
};

}  // namespace

Aliases::Aliases(const Graph& graph, std::vector<StepPtr>& steps, const kernels::Kernels& kernels)
    : parents_(graph.values.size(), {kNone, 0}), shares_(graph.values.size()) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<StepPtr*> writers(graph.values.size());
  for (StepPtr& step : steps) writers[step->output] = &step;
  for (const Node& node : graph.nodes) {
    if (node.op.is_view()) put(node.output(), node.inputs[0], 0);
    if (!node.op.is<Concat>() || writers[node.output()] == nullptr) continue;
    const Type& whole = graph.type(node.output());
    const int axis = node.op.as<Concat>()->axis;
    const AxisSplit split(whole.shape(), axis);
    std::vector<bool> in_place;
    int64_t offset = 0;
    for (const ValueId id : node.inputs) {
      const ValueId owner = place(id).owner;
      const StepPtr* writer = writers[owner];
      const bool is_one_stretch = split.outer == 1 && writer != nullptr &&
                                  graph.type(owner).bytes() == graph.type(id).bytes() && owner != node.output();
      const bool is_spread = !is_one_stretch && owner == id && uses[id] == 1 && axis == whole.rank() - 1 &&
                             writer != nullptr && *writer != nullptr &&
                             (*writer)->spread_output(whole.bytes() / split.outer);
      in_place.push_back(is_one_stretch || is_spread);
      if (in_place.back()) put(owner, node.output(), offset);
      offset += graph.type(id).bytes() / split.outer;
    }
    *writers[node.output()] = concat_step(graph, node, kernels, in_place);
  }
  std::erase(steps, nullptr);
}

void Aliases::put(ValueId id, ValueId within, int64_t offset) {
  parents_[id] = {within, offset};
  shares_[id] = shares_[within] = true;
}

Aliases::Place Aliases::place(ValueId id) const {
  Place found{id, 0};
  for (; parents_[found.owner].owner != kNone; found.owner = parents_[found.owner].owner)
    found.offset += parents_[found.owner].offset;
  // Concats may nest to any depth, so all on the way get to point at the owner.
  for (int64_t rest = found.offset; id != found.owner;) {
    const Place parent = std::exchange(parents_[id], {found.owner, rest});
    rest -= parent.offset;
    id = parent.owner;
  }
  return found;
}

ArenaLayout lay_out_arena(const Graph& graph, const std::vector<Stage>& stages, const Aliases& aliases,
                          const std::vector<bool>& elsewhere) {
  std::vector<size_t> last_use(graph.values.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    last_use[aliases.place(stages[i].steps().back()->output).owner] = i;
    for (const StepPtr& step : stages[i].steps()) {
      for (const ValueId id : step->inputs) last_use[aliases.place(id).owner] = i;
    }
  }
  const auto bytes = [&](ValueId id) { return round_up(graph.type(id).bytes(), Buffer::kAlignment); };
  ArenaLayout layout{std::vector<int64_t>(graph.values.size(), -1)};
  std::vector<ValueIds> dying(stages.size());
  FreeList memory;
  for (size_t i = 0; i < stages.size(); ++i) {
    const ValueId owner = aliases.place(stages[i].steps().back()->output).owner;
    if (!elsewhere[owner] && layout.offsets[owner] < 0) {
      layout.offsets[owner] = memory.take(bytes(owner));
      dying[last_use[owner]].push_back(owner);
    }
    for (const ValueId id : dying[i]) memory.give_back(layout.offsets[id], bytes(id));
  }
  layout.bytes = memory.high_water();
  return layout;
}

}  // namespace nnferry
