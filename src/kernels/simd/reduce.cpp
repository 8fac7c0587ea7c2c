// Reductions and normalisations. A line that is a row is spread over the lanes; lines that are columns have a lane
// each.
#include "kernels/simd/lines.h"

namespace nnferry::kernels::NNFERRY_ISA {
namespace {

/// Sums go in runs of so many steps, so that rounding errors grow with the number of runs, not of elements.
constexpr int64_t kRun = 64;

template <Reduction kKind>
struct Fold {
  static constexpr float kIdentity = kKind == Reduction::Sum ? 0 : kKind == Reduction::Max ? -kInfinity : kInfinity;

  HWY_INLINE static Floats join(Floats a, Floats b) {
    if constexpr (kKind == Reduction::Sum) return a + b;
    return kKind == Reduction::Max ? maximum(a, b) : minimum(a, b);
  }

  /// Of term(0), ..., term(count - 1), in four chains, since each join waits for the one before.
  template <class Term>
  HWY_INLINE static Floats terms(int64_t count, Term term) {
    Floats total = splat(kIdentity);
    int64_t i = 0;
    while (i + 4 <= count) {
      Floats chains[4] = {term(i), term(i + 1), term(i + 2), term(i + 3)};
      const int64_t end = least(count, i + 4 * kRun);
      for (i += 4; i + 4 <= end; i += 4) {
        NNFERRY_UNROLL for (int k = 0; k < 4; ++k) chains[k] = join(chains[k], term(i + k));
      }
      total = join(total, join(join(chains[0], chains[1]), join(chains[2], chains[3])));
    }
    for (; i < count; ++i) total = join(total, term(i));
    return total;
  }

  /// Of function(element), in every lane.
  template <class Function>
  HWY_INLINE static Floats row(const float* in, int64_t size, Function function) {
    const int64_t whole = size / kLanes, rest = size % kLanes;
    Floats total =
        terms(whole, [&](int64_t i) NNFERRY_INLINE_LAMBDA { return function(hn::LoadU(kFloat, in + i * kLanes)); });
    if (rest > 0)
      total = join(total, first_lanes(function(Part(rest).load(in + whole * kLanes)), rest, splat(kIdentity)));
    if constexpr (kKind == Reduction::Sum) return hn::SumOfLanes(kFloat, total);
    if (!hn::AllTrue(kFloat, hn::Eq(total, total))) return splat(__builtin_nanf(""));
    return kKind == Reduction::Max ? hn::MaxOfLanes(kFloat, total) : hn::MinOfLanes(kFloat, total);
  }

  /// out[i] = that of function(element, i, part) down column i, over the divisor.
  template <class Function>
  HWY_INLINE static void columns(const float* in, Lines lines, Function function, float divisor, float* out) {
    const int64_t height =
        lines.inner > 4 * kLanes ? kRun : lines.size;  // a wide band is read while it is in the cache
    for (int64_t top = 0; top < lines.size; top += height) {
      const float* band = in + top * lines.inner;
      const Floats by = splat(top + height >= lines.size ? divisor : 1);
      for (int64_t i = 0; i < lines.inner; i += kLanes) {
        const Part part(lines.inner - i);
        const Floats own = terms(least(height, lines.size - top), [&](int64_t k) NNFERRY_INLINE_LAMBDA {
          return function(part.load(band + k * lines.inner + i), i, part);
        });
        part.store((top == 0 ? own : join(part.load(out + i), own)) / by, out + i);
      }
    }
  }

  static void reduce(const float* in, Lines lines, float divisor, float* out) {
    const auto itself = [](Floats x, auto... /*place*/) { return x; };
    for (int64_t i = 0; i < lines.outer; ++i, in += lines.size * lines.inner, out += lines.inner) {
      lines.inner == 1 ? void(*out = hn::GetLane(row(in, lines.size, itself)) / divisor)
                       : columns(in, lines, itself, divisor, out);
    }
  }
};

using Sum = Fold<Reduction::Sum>;

HWY_INLINE Floats inverse_deviation(Floats variance, float epsilon) {
  return splat(1) / hn::Sqrt(variance + splat(epsilon));
}

HWY_INLINE void store_normalized(Floats y, const Normalization& n, int64_t i, Part part, float* out) {
  if (n.scale != nullptr) y *= part.load(n.scale + i);
  if (n.bias != nullptr) y += part.load(n.bias + i);
  part.store(y, out + i);
}

/// Each pass takes a few rows, whose sums across the lanes then overlap.
void normalize_rows(const float* in, const Normalization n, float* out) {
  constexpr int64_t kTogether = 4;
  const int64_t size = n.lines.size;
  const Floats count = splat(static_cast<float>(size));
  for (int64_t first = 0; first < n.lines.outer; first += kTogether, in += kTogether * size, out += kTogether * size) {
    const int64_t rows = least(kTogether, n.lines.outer - first);
    Floats means[kTogether], factors[kTogether];
    for (int64_t r = 0; r < rows; ++r)
      means[r] = n.centres ? Sum::row(in + r * size, size, [](Floats x) { return x; }) / count : hn::Zero(kFloat);
    for (int64_t r = 0; r < rows; ++r) {
      const auto squared = [mean = means[r]](Floats x) { return (x - mean) * (x - mean); };
      factors[r] = inverse_deviation(Sum::row(in + r * size, size, squared) / count, n.epsilon);
    }
    for (int64_t r = 0; r < rows; ++r) {
      each_vector(size, [&, mean = means[r], factor = factors[r]](int64_t i, Part part) NNFERRY_INLINE_LAMBDA {
        store_normalized((part.load(in + r * size + i) - mean) * factor, n, i, part, out + r * size);
      });
    }
  }
}

void add_up_groups(float* values, int64_t size, int64_t group) {
  for (float* first = values; group > 1 && first < values + size; first += group) {
    const Floats sum = Sum::row(first, group, [](Floats x) { return x; });
    each_vector(group, [&](int64_t i, Part part) { part.store(sum, first + i); });
  }
}

void normalize_columns(const float* in, const Normalization n, float* out) {
  const int64_t inner = n.lines.inner;
  const auto count = static_cast<float>(n.lines.size * n.group);
  float *means = n.scratch, *factors = means + inner;
  n.centres ? Sum::reduce(in, {1, n.lines.size, inner}, count, means) : void(__builtin_memset(means, 0, 4 * inner));
  add_up_groups(means, inner, n.group);
  const auto squared = [&](Floats x, int64_t i, Part part) NNFERRY_INLINE_LAMBDA {
    const Floats centred = x - part.load(means + i);
    return centred * centred;
  };
  Sum::columns(in, n.lines, squared, count, factors);
  add_up_groups(factors, inner, n.group);
  each_vector(inner, [&](int64_t i, Part part) {
    part.store(inverse_deviation(part.load(factors + i), n.epsilon), factors + i);
  });
  for (int64_t row = 0; row < n.lines.size; ++row, in += inner, out += inner) {
    each_vector(inner, [&](int64_t i, Part part) NNFERRY_INLINE_LAMBDA {
      store_normalized((part.load(in + i) - part.load(means + i)) * part.load(factors + i), n, i, part, out);
    });
  }
}

/// The greatest number that each lane has seen, and where it first did.
struct Record {
  Floats value;
  Ints position = hn::Zero(kInt);

  HWY_INLINE void see(Floats x, Ints at) {
    const auto beats = hn::Gt(x, value);
    value = hn::IfThenElse(beats, x, value);
    position = hn::IfThenElse(hn::RebindMask(kInt, beats), at, position);
  }
};

}  // namespace

void reduce(const float* in, Lines lines, Reduction kind, float divisor, float* out) {
  if (kind == Reduction::Sum) return Sum::reduce(in, lines, divisor, out);
  kind == Reduction::Max ? Fold<Reduction::Max>::reduce(in, lines, 1, out)
                         : Fold<Reduction::Min>::reduce(in, lines, 1, out);
}

void normalize(const float* in, const Normalization& n, float* out) {
  if (n.lines.inner == 1) return normalize_rows(in, n, out);
  const int64_t block = n.lines.size * n.lines.inner;
  for (int64_t i = 0; i < n.lines.outer; ++i) normalize_columns(in + i * block, n, out + i * block);
}

template <class T>
void find_extreme(const T* in, Lines lines, bool greatest, int32_t* out) {
  const auto [outer, size, inner] = lines;
  const Floats sign = splat(greatest ? 1 : -1);
  const auto lanes_of = [](int64_t value) { return hn::Set(kInt, static_cast<int32_t>(value)); };
  for (int64_t block = 0; block < outer; ++block, in += size * inner, out += inner) {
    if (inner == 1) {
      Record record{splat(static_cast<float>(*in)) * sign};
      for (int64_t i = 0; i < size; i += kLanes) {
        const Floats x = load_floats(Part(size - i), in + i) * sign;
        record.see(first_lanes(x, size - i, splat(-kInfinity)), hn::Iota(kInt, 0) + lanes_of(i));
      }
      const auto is_beaten = hn::RebindMask(kInt, hn::Lt(record.value, hn::MaxOfLanes(kFloat, record.value)));
      *out = hn::GetLane(hn::MinOfLanes(kInt, hn::IfThenElse(is_beaten, lanes_of(size), record.position)));
      continue;
    }
    for (int64_t i = 0; i < inner; i += kLanes) {
      const Part part(inner - i);
      Record record{load_floats(part, in + i) * sign};
      for (int64_t k = 1; k < size; ++k) record.see(load_floats(part, in + k * inner + i) * sign, lanes_of(k));
      part.store(hn::BitCast(kFloat, record.position), reinterpret_cast<float*>(out + i));
    }
  }
}

template void find_extreme(const float*, Lines, bool, int32_t*);
template void find_extreme(const uint8_t*, Lines, bool, int32_t*);

}  // namespace nnferry::kernels::NNFERRY_ISA
