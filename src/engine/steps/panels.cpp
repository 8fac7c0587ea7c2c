#include "engine/steps/panels.h"

#include <unistd.h>

#include <algorithm>

#include "ops/conv.h"

namespace nnferry {
namespace {

/// A block of input rows is read again for each panel, so the two should share the second-level cache.
constexpr int64_t kPanelBytes = 320 << 10;

double cycles_per_pixel(const ProductShape& shape, int64_t outputs, int fold, int64_t lanes) {
  const int64_t vectors = ceil_div(outputs * fold, lanes);
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  // A single vector waits for its loads, the more so if they are whole vectors that straddle cache lines.
  const double step = vectors > 1 ? real(vectors) + (fold > 2 ? 0.2 : 0) : fold == lanes ? 1.8 : fold > 2 ? 1.5 : 1.2;
  double stores = real(ceil_div(outputs, lanes)), pair_sums = 0;
  for (int64_t left = vectors, width = fold; width > 1; width /= 2) pair_sums += real(left = ceil_div(left, 2));
  if (outputs * fold == vectors * lanes && outputs == shape.outputs * shape.groups) {
    stores = real(outputs) / real(lanes);
    pair_sums = real(vectors) - stores;
  }
  return (real(shape.taps * ceil_div(shape.depth, fold)) * step + 2.5 * pair_sums + 4 * stores) / 2;
}

/// Floats that would leave lanes idle share them out along the depth, if that is long enough to pay for adding up.
int best_fold(const ProductShape& shape, int64_t outputs, int64_t lanes) {
  int best = 1;
  for (int fold = 2; shape.element_bytes == 4 && fold <= lanes; fold *= 2) {
    if (outputs * fold <= (fold <= 4 ? 3 : 1) * lanes && (shape.may_overread || shape.depth % fold == 0) &&
        cycles_per_pixel(shape, outputs, fold, lanes) < 0.97 * cycles_per_pixel(shape, outputs, best, lanes))
      best = fold;
  }
  return best;
}

double cycles_per_pixel(const ProductShape& shape, const std::vector<Panel>& panels, int64_t lanes) {
  double cycles = 0;
  for (const Panel& panel : panels) cycles += cycles_per_pixel(shape, panel.outputs, panel.fold, lanes);
  return cycles;
}

/// The last `apart` outputs have a panel of their own.
std::vector<Panel> cut_group(const ProductShape& shape, int64_t apart, const kernels::Kernels& kernels) {
  const int64_t outputs = shape.outputs - apart, lanes = kernels.lanes, vectors = ceil_div(outputs, lanes);

  const int64_t count =
      ceil_div(vectors, std::clamp<int64_t>(kPanelBytes / (shape.taps * shape.depth * shape.element_bytes * lanes), 2,
                                            shape.panel_vectors));
  std::vector<Panel> panels;
  // The wider ones first, so that equal ones are neighbours.
  for (int64_t first = 0; first < outputs; first += panels.back().outputs) {
    const int64_t width = ceil_div(vectors - first / lanes, count - std::ssize(panels)) * lanes;
    panels.push_back({0, first, std::min(width, outputs - first)});
  }
  if (apart > 0) panels.push_back({0, outputs, apart});
  for (Panel& panel : panels) panel.fold = best_fold(shape, panel.outputs, lanes);
  return panels;
}

}  // namespace

std::vector<Panel> cut_panels(const ProductShape& shape, const kernels::Kernels& kernels) {
  std::vector<Panel> of_group = cut_group(shape, 0, kernels), all;
  // An odd half of a vector goes with the vector before it, into three with two lanes per column.
  const int64_t lanes = kernels.lanes, odd = shape.outputs % lanes;
  if (shape.element_bytes == 4 && shape.outputs > 2 * lanes && odd > 0 && odd <= lanes / 2) {
    const std::vector<Panel> other = cut_group(shape, lanes + odd, kernels);
    if (cycles_per_pixel(shape, other, lanes) < 0.97 * cycles_per_pixel(shape, of_group, lanes)) of_group = other;
  }
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (const Panel& panel : of_group)
      all.push_back({group, group * shape.outputs + panel.first_output, panel.outputs, panel.fold});
  }
  return all;
}

double cycles_per_pixel(const ProductShape& shape, const kernels::Kernels& kernels) {
  return cycles_per_pixel(shape, cut_panels(shape, kernels), kernels.lanes);
}

int64_t panels_for_nonzeros(std::span<const Panel> panels, int64_t lanes) {
  static const int64_t cache_bytes = std::max<int64_t>(sysconf(_SC_LEVEL1_DCACHE_SIZE), 32 << 10);
  const int64_t width = ceil_div(panels[0].outputs, lanes);
  // The kernel's block of weights, 64 rows of these vectors, must leave room in the first-level cache.
  const int64_t most_vectors = std::min<int64_t>(width == 3 ? 12 : 8, cache_bytes * 3 / 4 / (256 * lanes));
  int64_t count = 0;
  while (count < std::ssize(panels) && (count + 1) * width <= most_vectors && panels[count].fold == 1 &&
         panels[count].group == panels[0].group && ceil_div(panels[count].outputs, lanes) == width)
    ++count;
  return count * width >= (width == 3 ? 6 : 8) && width > 1 ? count : 0;
}

// Narrow 8-bit layers spend their time on requantising half-empty vectors. Several pixels side by side fill them,
// at the price of a longer product. Costs are in cycles.
int64_t pixels_worth_merging(const Site& site) {
  const Conv& conv = *site.node.op.as<Conv>();
  if (conv.window.rank() != 2 || conv.groups > 1 || conv.window.axes[1].dilation > 1) return 1;
  const Shape in = site.input().shape(), out = site.output().shape();
  if (conv.transposed) {
    const WindowAxis across = conv.resolved_window(in, out).axes[1];
    const bool tiles_the_row = across.size == across.stride && across.before == 0 && out[2] == in[2] * across.stride;
    return tiles_the_row && !site.input().quantized() && out[3] < 2 * site.kernels.lanes ? across.stride : 1;
  }
  if (!site.input().quantized()) return 1;
  const auto cost = [&](int64_t pixels) {
    const WindowAxis &down = conv.window.axes[0], &across = conv.window.axes[1];
    const int64_t dots = down.size * ceil_div((across.size + (pixels - 1) * across.stride) * in[3], 4);
    return static_cast<double>(ceil_div(pixels * out[3], site.kernels.lanes) * (dots + 6) + 2) /
           static_cast<double>(2 * pixels);
  };
  int64_t best = 1;
  for (int64_t pixels = 2; out[2] % pixels == 0 && pixels * out[3] <= 3 * site.kernels.lanes; pixels *= 2) {
    if (cost(pixels) < 0.9 * cost(best)) best = pixels;
  }
  return best;
}

}  // namespace nnferry
