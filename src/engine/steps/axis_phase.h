#pragma once

#include <algorithm>

#include "engine/step.h"
#include "ops/window.h"

namespace nnferry {

/// The outputs at first, first + step, ... along one axis, which all see the same taps. A convolution has one such
/// phase. A transposed one has a phase per stride, each of which is a small convolution.
struct AxisPhase {
  int64_t first = 0, step = 1, count = 0;
  int64_t stride = 1;            ///< Output i of the phase reads the input at i * stride + offsets[t],
  std::vector<int64_t> offsets;  ///< ascending,
  std::vector<int64_t> taps;     ///< with the weights of taps[t].
};

inline std::vector<AxisPhase> phases_of(const WindowAxis& axis, int64_t outputs, bool transposed) {
  std::vector<AxisPhase> phases;
  const int64_t step = transposed ? axis.stride : 1;
  for (int64_t first = 0; first < std::min(step, outputs); ++first) {
    AxisPhase& phase = phases.emplace_back(
        AxisPhase{first, step, ceil_div(outputs - first, step), transposed ? 1 : axis.stride, {}, {}});
    for (int64_t i = 0; i < axis.size; ++i) {
      const int64_t tap = transposed ? axis.size - 1 - i : i, spread = first + axis.before - tap * axis.dilation;
      if (transposed && spread % step != 0) continue;
      phase.offsets.push_back(transposed ? spread / step : axis.source(0, tap));
      phase.taps.push_back(tap);
    }
  }
  return phases;
}

/// The input positions, padding included, that the phases read for some outputs.
inline Interval reach(const std::vector<AxisPhase>& phases, Interval outputs) {
  Interval all{kMaxCount, -kMaxCount};
  for (const AxisPhase& phase : phases) {
    const int64_t begin = ceil_div(outputs.begin - phase.first, phase.step),
                  end = ceil_div(outputs.end - phase.first, phase.step);
    if (begin >= end) continue;
    all = {std::min(all.begin, begin * phase.stride + phase.offsets.front()),
           std::max(all.end, (end - 1) * phase.stride + phase.offsets.back() + 1)};
  }
  return all;
}

}  // namespace nnferry
