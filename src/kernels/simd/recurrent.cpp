#include "kernels/recurrent.h"

#include "kernels/simd/entries.h"
#include "kernels/simd/functions.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

HWY_INLINE Floats apply(const GateFunction& f, Floats x) {
  if (f.kind == GateFunction::Sigmoid) return hn::Div(splat(1), hn::Add(splat(1), exp(hn::Neg(x))));
  if (f.kind == GateFunction::Tanh) return tanh(x);
  return clamp(hn::MulAdd(x, splat(f.slope), splat(f.offset)), splat(f.low), splat(f.high));
}

HWY_INLINE Floats clipped(Floats x, float bound) { return clamp(x, splat(-bound), splat(bound)); }

HWY_INLINE Floats rounded(Floats x, const Rounding& to) {
  if (to.step == 0) return x;
  const Floats steps = clamp(hn::Div(x, splat(to.step)), splat(to.low), splat(to.high));
  return hn::Mul(hn::Sub(hn::Add(steps, splat(kRounder)), splat(kRounder)), splat(to.step));
}

/// A vector of units of one sequence.
struct Units {
  const RecurrentCells& c;
  int64_t row, first;
  Part part;

  HWY_INLINE Floats input(int gate) const {
    return part.load(c.input_sums + row * c.input_row + gate * c.units + first);
  }
  HWY_INLINE Floats recurrent(int gate) const {
    return part.load(c.recurrent_sums + row * c.recurrent_row + gate * c.units + first);
  }
  HWY_INLINE Floats sum(int gate) const { return hn::Add(input(gate), recurrent(gate)); }
  HWY_INLINE float* within(float* state) const { return state + row * c.state_row + first; }
  HWY_INLINE Floats through(const GateFunction& f, Floats x) const { return apply(f, clipped(x, c.sum_clip)); }

  HWY_INLINE Floats lstm_gate(int gate, int peephole, Floats cell) const {
    if (c.peepholes == nullptr) return through(c.gate, sum(gate));
    return through(c.gate, hn::MulAdd(part.load(c.peepholes + peephole * c.units + first), cell, sum(gate)));
  }

  HWY_INLINE Floats lstm() const {
    const Floats old = part.load(within(c.cell));
    const Floats added = hn::Mul(lstm_gate(0, 0, old), through(c.candidate, sum(2)));
    const Floats cell = clipped(hn::MulAdd(lstm_gate(1, 1, old), old, added), c.cell_clip);
    part.store(rounded(cell, c.cell_rounding), within(c.cell));
    return hn::Mul(lstm_gate(3, 2, cell), apply(c.cell_output, cell));
  }

  HWY_INLINE Floats gru(Floats candidate_sum) const {
    const Floats kept = through(c.gate, sum(0));
    const Floats added = hn::Mul(hn::Sub(splat(1), kept), through(c.candidate, candidate_sum));
    return hn::MulAdd(kept, part.load(within(c.hidden)), added);
  }

  template <RecurrentCells::Kind kKind>
  HWY_INLINE Floats result() const {
    if constexpr (kKind == RecurrentCells::Plain) return through(c.candidate, sum(0));
    if constexpr (kKind == RecurrentCells::Lstm) return lstm();
    if constexpr (kKind == RecurrentCells::Gru) return gru(sum(2));
    const Floats reset = through(c.gate, sum(1));
    if constexpr (kKind == RecurrentCells::GruReset) return hn::Mul(reset, part.load(within(c.hidden)));
    return gru(hn::MulAdd(reset, recurrent(2), input(2)));
  }
};

template <RecurrentCells::Kind kKind>
void advance(const RecurrentCells& c) {
  for (int64_t row = 0; row < c.rows; ++row) {
    const bool has_ended = c.lengths != nullptr && c.lengths[row] <= c.position;
    for (int64_t first = 0; first < c.units; first += kLanes) {
      const Units units{c, row, first, Part(c.units - first)};
      Floats result = has_ended ? hn::Zero(kFloat) : units.result<kKind>();
      if (kKind != RecurrentCells::GruReset && !has_ended && c.hidden != nullptr) {
        result = rounded(result, c.hidden_rounding);
        units.part.store(result, units.within(c.hidden));
      }
      units.part.store(result, c.output + row * c.output_row + first);
    }
  }
}

}  // namespace

void recurrent_cells(const RecurrentCells& c) {
  switch (c.kind) {
    case RecurrentCells::Plain: return advance<RecurrentCells::Plain>(c);
    case RecurrentCells::GruReset: return advance<RecurrentCells::GruReset>(c);
    case RecurrentCells::Gru: return advance<RecurrentCells::Gru>(c);
    case RecurrentCells::GruResetAfter: return advance<RecurrentCells::GruResetAfter>(c);
    case RecurrentCells::Lstm: return advance<RecurrentCells::Lstm>(c);
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
