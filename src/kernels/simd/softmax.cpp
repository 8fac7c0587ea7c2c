#include "kernels/simd/functions.h"
#include "kernels/simd/lines.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Up to this size, rows go side by side in the lanes, which spares the sums across lanes.
constexpr int64_t kShortRow = 24;

template <int kVectors>
void softmax_of_columns(float* values, int64_t rows, int64_t stride, bool zeroes_nans) {
  const auto each = [=](auto visit) NNFERRY_INLINE_LAMBDA {
    for (float *row = values, *end = values + rows * stride; row < end; row += stride) {
      NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) visit(hn::LoadU(kFloat, row + v * kLanes), row + v * kLanes, v);
    }
  };
  Floats greatest[kVectors], total[kVectors];
  NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) greatest[v] = splat(-kInfinity), total[v] = hn::Zero(kFloat);
  each([&](Floats x, float* /*at*/, int v) NNFERRY_INLINE_LAMBDA { greatest[v] = hn::Max(greatest[v], x); });
  each([&](Floats x, float* at, int v) NNFERRY_INLINE_LAMBDA {
    const Floats e = exp(x - greatest[v]);
    total[v] += e;
    hn::StoreU(e, kFloat, at);
  });
  NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) total[v] = splat(1) / total[v];
  each([&](Floats e, float* at, int v) NNFERRY_INLINE_LAMBDA {
    const Floats share = e * total[v];
    hn::StoreU(zeroes_nans ? hn::IfThenElseZero(hn::Eq(share, share), share) : share, kFloat, at);
  });
}

void softmax_short_rows(const float* in, int64_t rows, int64_t size, float beta, float* out) {
  HWY_ALIGN float columns[kShortRow * kLanes];
  for (int64_t first = 0; first < rows; first += kLanes) {
    const int64_t count = least(kLanes, rows - first);
    transpose_floats({count, size, in + first * size, size, columns, kLanes});
    for (float* at = columns; beta != 1 && at < columns + size * kLanes; at += kLanes)
      hn::Store(hn::Load(kFloat, at) * splat(beta), kFloat, at);
    softmax_of_columns<1>(columns, size, kLanes, false);
    transpose_floats({size, count, columns, kLanes, out + first * size, size});
  }
}

struct Row {
  const float* in;
  int64_t size;
  Floats beta;

  /// Calls visit(scaled elements, position, part), with minus infinity past the end.
  template <class Visitor>
  HWY_INLINE void each(Visitor visit) const {
    each_vector(size, [&](int64_t i, Part part) NNFERRY_INLINE_LAMBDA {
      visit(first_lanes(part.load(in + i) * beta, size - i, splat(-kInfinity)), i, part);
    });
  }

  HWY_INLINE Floats greatest() const {
    Floats found = splat(-kInfinity);
    each([&](Floats x, int64_t /*i*/, Part /*part*/) NNFERRY_INLINE_LAMBDA { found = hn::Max(found, x); });
    return hn::MaxOfLanes(kFloat, found);
  }

  HWY_INLINE void softmax(float* out) const {
    const Floats most = greatest();
    Floats total = hn::Zero(kFloat);
    each([&](Floats x, int64_t i, Part part) NNFERRY_INLINE_LAMBDA {
      const Floats e = exp(x - most);
      total += e;
      part.store(e, out + i);
    });
    const Floats share = splat(1) / hn::SumOfLanes(kFloat, total);
    each_vector(size,
                [&](int64_t i, Part part) NNFERRY_INLINE_LAMBDA { part.store(part.load(out + i) * share, out + i); });
  }

  /// The terms that are 1 are kept apart, so that tiny ones still count in the logarithm.
  void log_softmax(float* out) const {
    const Floats most = greatest();
    Floats ones = hn::Zero(kFloat), others = ones;
    each([&](Floats x, int64_t /*i*/, Part /*part*/) NNFERRY_INLINE_LAMBDA {
      const auto is_one = hn::Eq(x - most, hn::Zero(kFloat));
      ones += hn::IfThenElseZero(is_one, splat(1));
      others += hn::IfThenZeroElse(is_one, exp(x - most));
    });
    const float rest = hn::GetLane(hn::SumOfLanes(kFloat, ones)) - 1 + hn::GetLane(hn::SumOfLanes(kFloat, others));
    const Floats level = splat(__builtin_log1pf(rest));
    each([&](Floats x, int64_t i, Part part) NNFERRY_INLINE_LAMBDA { part.store(x - most - level, out + i); });
  }
};

}  // namespace

void mask_scores(const Panel& scores, const ScoreMask& mask) {
  const auto change = [p = scores, m = mask](auto masked) {
    for (int64_t row = 0; row < p.rows; ++row) {
      const float* from = m.values + row * m.row;
      float* at = p.values + row * p.width;
      for (int64_t i = 0; i < p.width; i += kLanes) {
        const Floats by = m.constant_in_row ? splat(*from) : hn::LoadU(kFloat, from + i);
        hn::StoreU(masked(hn::LoadU(kFloat, at + i), by), kFloat, at + i);
      }
    }
  };
  const Floats fill = splat(mask.fill), zero = hn::Zero(kFloat);
  if (mask.kind == ScoreMask::Add) return change([](Floats x, Floats by) { return x + by; });
  if (mask.kind == ScoreMask::FillWhereSet)
    return change([&](Floats x, Floats by) { return hn::IfThenElse(hn::Eq(by, zero), x, fill); });
  change([&](Floats x, Floats by) { return hn::IfThenElse(hn::Eq(by, zero), fill, x); });
}

void softmax_columns(const Panel& panel, bool zeroes_nans) {
  if (panel.width == kPanelVectors * kLanes)
    return softmax_of_columns<kPanelVectors>(panel.values, panel.rows, panel.width, zeroes_nans);
  for (int64_t i = 0; i < panel.width; i += kLanes)
    softmax_of_columns<1>(panel.values + i, panel.rows, panel.width, zeroes_nans);
}

void softmax_rows(const float* in, int64_t rows, int64_t size, float beta, bool log, float* out) {
  if (size <= kShortRow && !log) return softmax_short_rows(in, rows, size, beta, out);
  for (int64_t i = 0; i < rows; ++i, in += size, out += size) {
    const Row row{in, size, splat(beta)};
    log ? row.log_softmax(out) : row.softmax(out);
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
