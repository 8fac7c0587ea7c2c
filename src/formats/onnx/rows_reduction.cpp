// Reductions, searches and softmax.
#include "formats/onnx/table.h"
#include "formats/onnx/term.h"
#include "ops/formulas.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueId square(Builder& b, ValueId x) { return b.binary(Mul, x, x); }

Reduce over(const Builder& b, Reduce::Kind kind, ValueId x, const Ints& axes, bool keep_dims = true) {
  return {kind, normalized_axes(axes, b.type(x).rank()), keep_dims};
}

Reduce stated(Import& n, Reduce::Kind kind) {
  Ints axes = moved_list(n, "axes", 1, n.op().operator_name == "ReduceSum" ? 13 : 18);
  if (!flag(n, "noop_with_empty_axes") && axes.empty()) axes = axis_range(0, n.b.type(n[0]).rank());
  if (n.b.type(n[0]).dtype == DataType::Bool) kind = kind == Reduce::Max ? Reduce::Any : Reduce::All;
  return over(n.b, kind, n[0], axes, flag(n, "keepdims", true));
}

ValueId sum_of(Import& n, ValueId terms) { return n.b.add(stated(n, Reduce::Sum), {terms}); }

Row plain(const char* name, Reduce::Kind kind) {
  return {name, [kind](Import& n) { return n.b.add(stated(n, kind), {n[0]}); }};
}

Row global_pool(const char* name, Reduce::Kind kind) {
  return {name,
          [kind](Import& n) { return n.b.add(over(n.b, kind, n[0], axis_range(2, n.b.type(n[0]).rank())), {n[0]}); }};
}

/// Shifted by the maximum where that is finite, so that nothing overflows.
ValueId read_log_sum_exp(Import& n, ValueId x) {
  Builder& b = n.b;
  const Reduce sum = stated(n, Reduce::Sum);
  const ValueId most = b.add(Reduce{Reduce::Max, sum.axes, true}, {x});
  const ValueId is_finite = with_number(b, Less, b.unary(Unary::Abs, most), Clamp::kNoBound);
  const ValueId shift = b.add(Select{}, {is_finite, most, b.scalar_like(most, 0)});
  const ValueId total = b.add(sum, {b.unary(Unary::Exp, b.binary(Sub, x, shift))});
  return b.binary(Add, b.unary(Unary::Log, total), b.add(sum, {shift}));
}

ValueId search(Import& n, bool greatest) {
  Builder& b = n.b;
  const int axis = axis_of(n, 0);
  const bool last = flag(n, "select_last_index");
  ValueId at = b.add(ArgReduce{greatest, axis}, {last ? reverse(b, n[0], {axis}) : n[0]});
  if (last) at = b.binary(Sub, cast(b, reshape(b, with_number(b, Sub, size_of(b, n[0], axis), 1), {}), kInt64), at);
  return flag(n, "keepdims", true) ? unsqueeze(b, at, axis) : at;
}

/// Before opset 13 it spans all axes from the given one on.
ValueId softmax(Import& n, bool log) {
  return opset(n) < 13 ? softmax_from(n.b, n[0], axis_of(n, 1), log) : softmax_along(n.b, n[0], axis_of(n, -1), log);
}

ValueId read_global_lp_pool(Import& n, ValueId x) {
  const Reduce sum = over(n.b, Reduce::Sum, x, axis_range(2, n.b.type(x).rank()));
  return lp_norm(n, x, [&](ValueId powers) { return n.b.add(sum, {powers}); });
}

}  // namespace

ValueId lp_norm(Import& n, ValueId x, const std::function<ValueId(ValueId)>& sum) {
  Builder& b = n.b;
  const auto p = static_cast<double>(integer(n, "p", 2));
  require(p > 0, "p is {}, and must be positive", p);
  if (p == 2) return b.unary(Unary::Sqrt, sum(square(b, x)));
  return with_number(b, Pow, sum(with_number(b, Pow, b.unary(Unary::Abs, x), p)), 1 / p);
}

Rows reduction_rows() {
  return {
      plain("ReduceMax", Reduce::Max),
      plain("ReduceMean", Reduce::Mean),
      plain("ReduceMin", Reduce::Min),
      plain("ReduceProd", Reduce::Product),
      plain("ReduceSum", Reduce::Sum),
      global_pool("GlobalAveragePool", Reduce::Mean),
      global_pool("GlobalMaxPool", Reduce::Max),
      {"ArgMax", [](Import& n) { return search(n, /*greatest=*/true); }},
      {"ArgMin", [](Import& n) { return search(n, /*greatest=*/false); }},
      {"GlobalLpPool", in_float32(read_global_lp_pool)},
      {"LogSoftmax", [](Import& n) { return softmax(n, /*log=*/true); }},
      {"ReduceL1", [](Import& n) { return sum_of(n, n.b.unary(Unary::Abs, n[0])); }},
      {"ReduceL2", in_float32([](Import& n, ValueId x) { return n.b.unary(Unary::Sqrt, sum_of(n, square(n.b, x))); })},
      {"ReduceLogSum", in_float32([](Import& n, ValueId x) { return n.b.unary(Unary::Log, sum_of(n, x)); })},
      {"ReduceLogSumExp", in_float32(read_log_sum_exp)},
      {"ReduceSumSquare", [](Import& n) { return sum_of(n, square(n.b, n[0])); }},
      {"Softmax", [](Import& n) { return softmax(n, /*log=*/false); }},
  };
}

}  // namespace nnferry::onnx
