#include "ops/cumulate.h"

#include <algorithm>

#include "ops/numeric.h"

namespace nnferry {

Type Cumulate::infer(const Operands& in) const {
  expect_numeric(in[0]);
  normalized_axis(axis, in[0].rank());
  return {inherited(in[0]), in[0].dims};
}

void Cumulate::evaluate(Inputs in, const Tensor& out) const {
  const AxisSplit split(out.shape(), axis);
  compute(in[0], out, [&]<class T>(T* y) {
    const Numbers<T> x(in[0]);
    // In the element type, as in the runtimes: the phase of an oscillator is such a sum, and keeps its rounding.
    std::vector<T> totals(split.inner);
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      std::ranges::fill(totals, kind == Sum ? 0 : 1);
      for (int64_t k = 0; k < split.size; ++k) {
        int64_t at = (outer * split.size + (reverse ? split.size - 1 - k : k)) * split.inner;
        for (T& total : totals) {
          const T before = std::exchange(total, kind == Sum ? total + x[at] : total * x[at]);
          y[at++] = exclusive ? before : total;
        }
      }
    }
  });
}

}  // namespace nnferry
