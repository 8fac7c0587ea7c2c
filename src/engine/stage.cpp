#include "engine/stage.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

namespace nnferry {
namespace {

constexpr size_t kLongestChain = 6;
/// A tensor smaller than this stays in the second-level cache anyway.
constexpr int64_t kWorthWindowing = 256 << 10;
/// Weights are read again for each band, so they must share that cache with the windows.
constexpr int64_t kChainWeightBytes = 320 << 10, kBandBytes = 128 << 10;

/// Tensors of this size leave the last cache too. For their sake, weights and larger bands may come from there.
constexpr int64_t kHugeTensor = 3 << 20, kHugeChainWeightBytes = 4 << 20, kHugeBandBytes = 512 << 10;

/// The first row from this one on at which the step's work may be cut.
int64_t group_end(const Step& step, int64_t row) {
  while (row < step.rows && step.group_start(row) != row) ++row;
  return row;
}

bool works_in_groups(const Step& step) { return step.rows > 1 && step.group_start(1) == 0; }

/// A rough time in cycles, from the arithmetic and the bytes.
int64_t cost(const Step& step, const Graph& graph) {
  const bool in_bytes = element_size(graph.type(step.output).dtype) == 1;
  const int64_t moved = graph.type(step.output).bytes() + graph.type(step.inputs[0]).bytes() + step.weight_bytes;
  return step.operations / (in_bytes ? 192 : 56) + moved / (in_bytes ? 12 : 32);
}

/// Handing out a part costs some hundreds of cycles, and its rows then travel between caches.
constexpr int64_t kCyclesPerPart = 6000;

/// Whether `next` could take the rows of `step` band by band, and that would keep a large tensor out of memory.
bool can_link(const Step& step, const Step& next, const Graph& graph) {
  const Type& link = graph.type(step.output);
  // Groups of rows make for large windows, and twice over where both steps have them.
  const int in_groups = (works_in_groups(step) ? 1 : 0) + (works_in_groups(next) ? 1 : 0);
  return link.bytes() >= (in_groups > 0 ? in_groups * kHugeTensor : kWorthWindowing) &&
         step.rows == row_count(link.shape()) && step.rows > 1 && next.rows > 1 &&
         std::ranges::count(next.inputs, step.output) > 0 && next.rows_needed(step.output, {0, 1});
}

/// How many of these linked steps the first stage gets. If not all, it ends at the smallest tensor within reach.
size_t chain_length(std::span<const StepPtr> steps, const Graph& graph) {
  size_t length = 1;
  int64_t weight_bytes = steps[0]->weight_bytes;
  const auto link_bytes = [&](size_t count) { return graph.type(steps[count - 1]->output).bytes(); };
  for (size_t count = 2; count <= std::min(steps.size(), kLongestChain); ++count) {
    weight_bytes += steps[count - 1]->weight_bytes;
    if (weight_bytes > (link_bytes(count - 1) >= kHugeTensor ? kHugeChainWeightBytes : kChainWeightBytes)) break;
    if (count == steps.size() || link_bytes(count) <= link_bytes(length)) length = count;
  }
  return length;
}

}  // namespace

std::vector<Stage> Stage::chain(std::vector<StepPtr> steps, const Graph& graph, const std::vector<bool>& may_window,
                                int threads) {
  std::vector<Stage> stages;
  for (size_t first = 0, end = 0; first < steps.size(); first += stages.back().steps_.size()) {
    end = std::max(end, first + 1);
    while (end < steps.size() && may_window[steps[end - 1]->output] && can_link(*steps[end - 1], *steps[end], graph))
      ++end;
    const auto linked = std::span(steps).subspan(first, end - first);
    Stage& stage = stages.emplace_back();
    std::ranges::move(linked.first(chain_length(linked, graph)), std::back_inserter(stage.steps_));
    stage.divide(graph, threads);
    stage.size_windows(graph);
  }
  return stages;
}

void Stage::divide(const Graph& graph, int threads) {
  int64_t cycles = 0;
  for (const StepPtr& step : steps_) cycles += cost(*step, graph);
  const Step& last = *steps_.back();
  const int64_t wanted = std::clamp<int64_t>(cycles / kCyclesPerPart, 1, threads);
  // Split by rows, each thread reads all the weights; split by slices, all the input, which other caches hold.
  const auto share = [&](int64_t pieces) {
    return static_cast<double>(ceil_div(pieces, wanted)) / static_cast<double>(pieces);
  };
  int64_t groups = last.rows;
  for (int64_t row = 0; row < last.rows && works_in_groups(last); ++row) groups -= last.group_start(row) == row ? 0 : 1;
  const double by_rows = share(groups) * static_cast<double>(cycles) + static_cast<double>(last.weight_bytes) / 32;
  const double by_slices =
      share(last.slices) * static_cast<double>(cycles) +
      static_cast<double>(graph.type(last.inputs[0]).bytes() + graph.type(last.output).bytes()) / 16;
  parts_are_slices_ = steps_.size() == 1 && last.slices > 1 && by_slices < by_rows;
  parts_ = static_cast<int>(std::min(wanted, parts_are_slices_ ? last.slices : groups));
}

void Stage::size_windows(const Graph& graph) {
  const int64_t rows = steps_.back()->rows;
  int64_t widest = 1;  // bytes of a window per row of the last step
  for (size_t i = 0; i + 1 < steps_.size(); ++i) {
    const int64_t bytes = graph.type(steps_[i]->output).bytes();
    windows_.push_back({bytes / steps_[i]->rows, 0, 0});
    widest = std::max(widest, bytes / rows);
  }
  int64_t weight_bytes = 0;
  for (const StepPtr& step : steps_) weight_bytes += step->weight_bytes;
  const bool in_groups = std::ranges::any_of(steps_, [](const StepPtr& step) { return works_in_groups(*step); });
  const int64_t band_bytes = in_groups || weight_bytes > kChainWeightBytes ? kHugeBandBytes : kBandBytes;
  band_rows_ = windows_.empty() ? rows : std::max<int64_t>(in_groups ? 8 : 1, band_bytes / widest);
  std::array<Interval, kLongestChain> needed;
  for (int part = 0; part < parts_ && !windows_.empty(); ++part) {
    for (int64_t index = 0; index < band_count(part); ++index) {
      trace(band(part, index), needed.data());
      for (size_t i = 0; i < windows_.size(); ++i)
        windows_[i].capacity = std::max(windows_[i].capacity, needed[i].size());
    }
  }
  for (const StepPtr& step : steps_) private_bytes_ = std::max(private_bytes_, round_up(step->scratch_bytes, 64));
  for (Window& window : windows_)
    window.offset = std::exchange(private_bytes_, private_bytes_ + round_up(window.capacity * window.row_bytes, 64));
}

void Stage::trace(Interval rows, Interval* needed) const {
  needed[steps_.size() - 1] = rows;
  for (size_t i = steps_.size() - 1; i-- > 0;) {
    const Interval next = needed[i + 1];
    needed[i] = next.size() > 0 ? steps_[i + 1]->rows_needed(steps_[i]->output, next).value_or(Interval{}) : Interval{};
    if (needed[i].size() > 0)
      needed[i] = {steps_[i]->group_start(needed[i].begin), group_end(*steps_[i], needed[i].end)};
  }
}

int64_t Stage::band_count(int part) const {
  return ceil_div(Interval{0, steps_.back()->rows}.part(part, parts_).size(), band_rows_);
}

Interval Stage::band(int part, int64_t index) const {
  const Step& last = *steps_.back();
  const Interval rows = Interval{0, last.rows}.part(part, parts_).part(index, band_count(part));
  return {group_end(last, rows.begin), group_end(last, rows.end)};
}

void Stage::run(int part, std::byte** addresses, std::byte* private_memory, double* seconds) const {
  const Frame frame{addresses, private_memory};
  const auto compute = [&](size_t i, Interval rows, Interval slices) {
    if (seconds == nullptr) return steps_[i]->run(frame, rows, slices);
    const auto start = std::chrono::steady_clock::now();
    steps_[i]->run(frame, rows, slices);
    seconds[i] += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const Step& last = *steps_.back();
  if (parts_are_slices_) return compute(0, {0, last.rows}, Interval{0, last.slices}.part(part, parts_));

  std::array<Interval, kLongestChain> needed, held{};
  for (int64_t index = 0, count = band_count(part); index < count; ++index) {
    const Interval rows = band(part, index);
    if (rows.size() == 0) continue;
    trace(rows, needed.data());
    for (size_t i = 0; i < windows_.size(); ++i) {
      // Rows that the last band needed too slide to the front of the window.
      const Window& window = windows_[i];
      std::byte* front = private_memory + window.offset;
      const int64_t kept =
          needed[i].begin < held[i].begin ? 0 : std::clamp<int64_t>(held[i].end - needed[i].begin, 0, needed[i].size());
      if (kept > 0)
        std::memmove(front, front + (needed[i].begin - held[i].begin) * window.row_bytes, kept * window.row_bytes);
      held[i] = needed[i];
      addresses[steps_[i]->output] = front - needed[i].begin * window.row_bytes;
      if (kept < needed[i].size()) compute(i, {needed[i].begin + kept, needed[i].end}, {0, steps_[i]->slices});
    }
    compute(windows_.size(), needed[windows_.size()], {0, last.slices});
  }
}

}  // namespace nnferry
