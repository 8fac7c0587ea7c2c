// Operators that combine the elements along axes.
#include <limits>

#include "formats/samediff/table.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::samediff {
namespace {

using enum Binary::Kind;
using Step = ValueId (*)(Builder&, ValueId);

/// No axes mean all, and so does the greatest int32.
std::vector<int> axes_or_all(const Builder& b, ValueId x, const Ints& axes) {
  const int rank = b.type(x).rank();
  const bool is_all = axes.empty() || axes == Ints{std::numeric_limits<int32_t>::max()};
  return normalized_axes(is_all ? axis_range(0, rank) : axes, rank);
}

Reduce reduce_of(Call& n, Reduce::Kind kind) {
  if (!n.is_legacy()) return {kind, axes_or_all(n.b, n[0], n.list(1)), n.flag(0, n.real(0, 0) != 0)};
  const Ints axes = n.size() > 1 ? n.list(1) : n.in.get<Ints>(kAxes);
  if (n.size() > 1 ? axes.empty() : n.property(kIsEmptyReduce, false)) return {kind, {}};
  return {kind, axes_or_all(n.b, n[0], axes), n.property(kKeepDims, n.flag(0))};
}

ValueId as_it_is(Builder& /*b*/, ValueId x) { return x; }
ValueId magnitude(Builder& b, ValueId x) { return b.unary(Unary::Abs, x); }
ValueId square(Builder& b, ValueId x) { return b.binary(Mul, x, x); }
ValueId root(Builder& b, ValueId x) { return b.unary(Unary::Sqrt, x); }
ValueId truth(Builder& b, ValueId x) { return cast(b, x, {DataType::Bool}); }

/// Means and norms of integers are floats.
ValueId real_operand(Call& n) { return is_float(n.b.type(n[0]).dtype) ? n[0] : cast(n.b, n[0], {DataType::Float32}); }

Row reducing(const std::string& name, Reduce::Kind kind, Step before) {
  return {name, [=](Call& n) { return n.b.add(reduce_of(n, kind), {before(n.b, n[0])}); }};
}

Row measuring(const std::string& name, Reduce::Kind kind, Step before, Step after = as_it_is) {
  return {name, [=](Call& n) { return after(n.b, n.b.add(reduce_of(n, kind), {before(n.b, real_operand(n))})); }};
}

ValueId centred(Builder& b, ValueId x, const std::vector<int>& axes) {
  return b.binary(Sub, x, b.add(Reduce{Reduce::Mean, axes, true}, {x}));
}

ValueId read_variance(Call& n) {
  if (!n.is_legacy()) refuse("its custom form is not supported");
  const Reduce mean = reduce_of(n, Reduce::Mean);
  const ValueId x = real_operand(n), variance = n.b.add(mean, {square(n.b, centred(n.b, x, mean.axes))});
  if (!n.property(kBiasCorrected, true)) return variance;
  ValueId count = n.b.scalar_like(x, 1);
  for (const int axis : mean.axes) count = n.b.binary(Mul, count, cast(n.b, length_of(n.b, x, axis), n.b.type(x)));
  return n.b.binary(Mul, variance, n.b.binary(Div, count, with_number(n.b, Max, with_number(n.b, Sub, count, 1), 1)));
}

Row searching(const char* name, bool greatest) {
  return {name, [greatest](Call& n) {
            const Ints listed = n.is_legacy() ? n.in.get<Ints>(kAxes) : n.integers.empty() ? n.list(1) : n.integers;
            const std::vector<int> axes = axes_or_all(n.b, n[0], listed);
            const bool keeps = n.is_legacy() ? n.property(kKeepDims, n.flag(0)) : n.flag(0);
            if (std::ssize(axes) == n.b.type(n[0]).rank()) {
              const ValueId found = n.b.add(ArgReduce{greatest}, {reshape(n.b, n[0], {-1})});
              return reshape(n.b, found, Shape(keeps ? axes.size() : 0, 1));
            }
            if (axes.size() != 1) refuse("it is supported along one axis or all");
            const ValueId found = n.b.add(ArgReduce{greatest, axes[0]}, {n[0]});
            return keeps ? unsqueeze(n.b, found, axes[0]) : found;
          }};
}

Row cumulating(const char* name, Cumulate::Kind kind) {
  return {name, [kind](Call& n) {
            const Ints axes = n.list(1, 2);
            if (axes.size() != 1) refuse("it is supported along one axis");
            return n.b.add(Cumulate{kind, n.axis(axes[0]), n.integer(0) == 1, n.integer(1) == 1}, {n[0]});
          }};
}

ValueId count_non_zero(Builder& b, ValueId x) { return cast(b, truth(b, x), {DataType::Int64}); }

}  // namespace

ValueId standardize(Builder& b, ValueId x, const Ints& axes, double epsilon) {
  const std::vector<int> along = normalized_axes(axes, b.type(x).rank());
  require(!along.empty(), "it names no axes");
  const ValueId apart = centred(b, x, along);
  const ValueId deviation = root(b, b.add(Reduce{Reduce::Mean, along, true}, {square(b, apart)}));
  return b.binary(Div, apart, with_number(b, Add, deviation, epsilon));
}

const std::map<std::string, Reduce::Kind>& reductions() {
  static const std::map<std::string, Reduce::Kind> all{
      {"reduce_sum", Reduce::Sum}, {"reduce_mean", Reduce::Mean},    {"reduce_max", Reduce::Max},
      {"reduce_min", Reduce::Min}, {"reduce_prod", Reduce::Product}, {"all", Reduce::All},
      {"any", Reduce::Any}};
  return all;
}

Rows reduction_rows() {
  Rows rows{
      measuring("amean", Reduce::Mean, magnitude),
      measuring("reduce_norm1", Reduce::Sum, magnitude),
      measuring("reduce_norm2", Reduce::Sum, square, root),
      measuring("reduce_normmax", Reduce::Max, magnitude),
      measuring("reduce_sqnorm", Reduce::Sum, square),
      reducing("asum", Reduce::Sum, magnitude),
      reducing("amax", Reduce::Max, magnitude),
      reducing("amin", Reduce::Min, magnitude),
      reducing("countNonZero", Reduce::Sum, count_non_zero),
      {"var", read_variance},
      {"std", [](Call& n) { return root(n.b, read_variance(n)); }},
      {"standardize", [](Call& n) { return standardize(n.b, n[0], n.list(1), 1e-12); }},
      searching("argmax", true),
      searching("argmin", false),
      searching("imax", true),
      searching("imin", false),
      cumulating("cumsum", Cumulate::Sum),
      cumulating("cumprod", Cumulate::Product),
      {"softmax", [](Call& n) { return softmax_along(n.b, n[0], n.axis(n.integer(0, -1))); }},
      {"log_softmax", [](Call& n) { return softmax_along(n.b, n[0], n.axis(n.integer(0, -1)), true); }},
  };
  for (const auto& [name, kind] : reductions()) {
    const bool is_logical = kind == Reduce::All || kind == Reduce::Any;
    rows.push_back(kind == Reduce::Mean ? measuring(name, kind, as_it_is)
                                        : reducing(name, kind, is_logical ? truth : as_it_is));
  }
  return rows;
}

}  // namespace nnferry::samediff
