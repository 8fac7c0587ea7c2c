// Reductions, and the normalisations that are made of them.
#include "formats/onnx/table.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueId square(Builder& b, ValueId x) { return b.binary(Mul, x, x); }

ValueId at_least_float32(Builder& b, ValueId x) {
  return is_float(b.type(x).dtype) && element_size(b.type(x).dtype) == 2 ? cast(b, x, kFloat32) : x;
}

/// For operators whose steps would overflow in 16-bit floats where their result does not.
Translation in_float32(ValueId (*work)(Import&, ValueId)) {
  return [work](Import& n) { return cast(n.b, work(n, at_least_float32(n.b, n[0])), n.b.type(n[0])); };
}

Reduce over(const Builder& b, Reduce::Kind kind, ValueId x, const Ints& axes, bool keep_dims = true) {
  return {kind, normalized_axes(axes, b.type(x).rank()), keep_dims};
}

Reduce stated(Import& n, Reduce::Kind kind) {
  Ints axes = moved_list(n, "axes", 1, n.op().operator_name == "ReduceSum" ? 13 : 18);
  if (integer(n, "noop_with_empty_axes", 0) == 0 && axes.empty()) axes = axis_range(0, n.b.type(n[0]).rank());
  if (n.b.type(n[0]).dtype == DataType::Bool) kind = kind == Reduce::Max ? Reduce::Any : Reduce::All;
  return over(n.b, kind, n[0], axes, integer(n, "keepdims", 1) != 0);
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
  const bool last = integer(n, "select_last_index", 0) != 0;
  ValueId at = b.add(ArgReduce{greatest, axis}, {last ? reverse(b, n[0], {axis}) : n[0]});
  if (last) at = b.binary(Sub, cast(b, reshape(b, with_number(b, Sub, size_of(b, n[0], axis), 1), {}), kInt64), at);
  return integer(n, "keepdims", 1) != 0 ? unsqueeze(b, at, axis) : at;
}

/// Before opset 13 it spans all axes from the given one on.
ValueId softmax(Import& n, bool log) {
  Builder& b = n.b;
  const int rank = b.type(n[0]).rank(), axis = axis_of(n, opset(n) < 13 ? 1 : -1);
  if (axis == rank - 1) return b.add(Softmax{log}, {n[0]});
  if (opset(n) < 13) return b.add(Reshape{}, {b.add(Softmax{log}, {flatten(b, n[0], axis)}), b.add(ShapeOf{}, {n[0]})});
  Permutation order = normalized_axes(axis_range(0, rank), rank);
  order.erase(order.begin() + axis);
  order.push_back(axis);
  return b.add(Transpose{inverse(order)}, {b.add(Softmax{log}, {b.add(Transpose{order}, {n[0]})})});
}

/// Statistics of 16-bit floats are taken in float32.
ValueId widened(Import& n, ValueId x) {
  if (integer(n, "stash_type", 1) != 1) refuse("statistics in another type than float32 are not supported");
  return at_least_float32(n.b, x);
}

ValueId inverse_deviation(Import& n, ValueId variance) {
  return n.b.unary(Unary::Rsqrt, with_number(n.b, Add, variance, real(n, "epsilon", 1e-5f)));
}

struct Standardized {
  ValueId result, mean, factor;
};

Standardized standardize(Import& n, ValueId x, int first_axis, bool centre = true) {
  Builder& b = n.b;
  const Reduce average = over(b, Reduce::Mean, x, axis_range(first_axis, b.type(x).rank()));
  const ValueId wide = widened(n, x), mean = b.add(average, {wide});
  const ValueId centred = centre ? b.binary(Sub, wide, mean) : wide;
  const ValueId factor = inverse_deviation(n, b.add(average, {square(b, centred)}));
  return {cast(b, b.binary(Mul, centred, factor), b.type(x)), mean, factor};
}

ValueId scale_channels(Builder& b, ValueId x, ValueId scale, ValueId bias) {
  return b.binary(Add, b.binary(Mul, x, along_axis(b, scale, x, 1)), along_axis(b, bias, x, 1));
}

ValueIds read_layer_norm(Import& n) {
  const auto [result, mean, factor] = standardize(n, n[0], axis_of(n, -1));
  const ValueId scaled = n.b.binary(Mul, result, n[1]);
  return {n.optional_input(2) == kNone ? scaled : n.b.binary(Add, scaled, n[2]), cast(n.b, mean, kFloat32),
          cast(n.b, factor, kFloat32)};
}

ValueId read_rms_norm(Import& n) {
  const ValueId result = standardize(n, n[0], axis_of(n, -1), /*centre=*/false).result;
  return n.b.binary(Mul, cast(n.b, result, n.b.type(n[1])), n[1]);
}

/// Scale and bias are per group in opset 18, and per channel from 21.
ValueId read_group_norm(Import& n) {
  Builder& b = n.b;
  const int64_t groups = n.get<int64_t>("num_groups");
  require(b.type(n[0]).rank() >= 2 && groups > 0 && b.type(n[0]).dims[1].value() % groups == 0,
          "{} has no {} groups of channels", b.type(n[0]).dims, groups);
  const ValueId grouped = b.add(Reshape{}, {n[0], concat(b, {size_of(b, n[0], 0), b.ints({groups, -1})}, 0)});
  ValueId y = standardize(n, grouped, 2).result;
  if (opset(n) < 21) y = scale_channels(b, y, n[1], n[2]);
  y = b.add(Reshape{}, {y, b.add(ShapeOf{}, {n[0]})});
  return opset(n) < 21 ? y : scale_channels(b, y, n[1], n[2]);
}

ValueId read_batch_norm(Import& n) {
  Builder& b = n.b;
  n.ignore("momentum");
  if (integer(n, "training_mode", 0) != 0 || n.output_count() > 1) {
    refuse("training mode is not supported; export the model for inference");
  }
  if (integer(n, "spatial", 1) == 0) refuse("statistics per position are not supported");
  const ValueId x = widened(n, n[0]);
  const auto operand = [&](int index) { return cast(b, n[index], b.type(x)); };
  const ValueId scale = b.binary(Mul, operand(1), inverse_deviation(n, operand(4)));
  const ValueId bias = b.binary(Sub, operand(2), b.binary(Mul, operand(3), scale));
  return cast(b, scale_channels(b, x, scale, bias), b.type(n[0]));
}

ValueId read_lp_norm(Import& n, ValueId x) {
  Builder& b = n.b;
  const int64_t p = integer(n, "p", 2);
  require(p == 1 || p == 2, "p is {}, and must be 1 or 2", p);
  const ValueId sum =
      b.add(Reduce{Reduce::Sum, {axis_of(n, -1)}, true}, {p == 1 ? b.unary(Unary::Abs, x) : square(b, x)});
  const ValueId norm = p == 1 ? sum : b.unary(Unary::Sqrt, sum);
  return b.binary(Div, x, b.add(Select{}, {with_number(b, Equal, norm, 0), b.scalar_like(norm, 1), norm}));
}

ValueId read_global_lp_pool(Import& n, ValueId x) {
  const Reduce sum = over(n.b, Reduce::Sum, x, axis_range(2, n.b.type(x).rank()));
  return lp_norm(n, x, [&](ValueId powers) { return n.b.add(sum, {powers}); });
}

ValueId read_mean_variance_norm(Import& n, ValueId x) {
  Builder& b = n.b;
  const Reduce average = over(b, Reduce::Mean, x, integers(n, "axes", {0, 2, 3}));
  const ValueId centred = b.binary(Sub, x, b.add(average, {x}));
  return b.binary(Div, centred, with_number(b, Add, b.unary(Unary::Sqrt, b.add(average, {square(b, centred)})), 1e-9));
}

ValueId read_lrn(Import& n, ValueId x) {
  Builder& b = n.b;
  const int64_t size = n.get<int64_t>("size");
  require(b.type(x).rank() >= 2 && size > 0, "{} has no neighbourhoods of {} channels", b.type(x).dims, size);
  if (size > 64) refuse("more than 64 neighbouring channels are not supported");
  Ints amounts(2 * b.type(x).rank());
  amounts[2] = (size - 1) / 2;
  amounts[3] = size / 2;
  const ValueId squares = pad(b, square(b, x), amounts);
  ValueId sum = slice_axis(b, squares, 1, size - 1, Slice::kFar);
  for (int64_t i = 0; i < size - 1; ++i) sum = b.binary(Add, sum, slice_axis(b, squares, 1, i, i + 1 - size));
  sum = with_number(b, Mul, sum, real(n, "alpha", 1e-4f) / static_cast<double>(size));
  return b.binary(Div, x, with_number(b, Pow, with_number(b, Add, sum, real(n, "bias", 1)), real(n, "beta", 0.75f)));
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
      {"BatchNormalization", read_batch_norm},
      {"GlobalLpPool", in_float32(read_global_lp_pool)},
      {"GroupNormalization", read_group_norm},
      {"InstanceNormalization",
       [](Import& n) { return scale_channels(n.b, standardize(n, n[0], 2).result, n[1], n[2]); }},
      {"LayerNormalization", read_layer_norm},
      {"LogSoftmax", [](Import& n) { return softmax(n, /*log=*/true); }},
      {"LpNormalization", in_float32(read_lp_norm)},
      {"LRN", in_float32(read_lrn)},
      {"MeanVarianceNormalization", in_float32(read_mean_variance_norm)},
      {"ReduceL1", [](Import& n) { return sum_of(n, n.b.unary(Unary::Abs, n[0])); }},
      {"ReduceL2", in_float32([](Import& n, ValueId x) { return n.b.unary(Unary::Sqrt, sum_of(n, square(n.b, x))); })},
      {"ReduceLogSum", in_float32([](Import& n, ValueId x) { return n.b.unary(Unary::Log, sum_of(n, x)); })},
      {"ReduceLogSumExp", in_float32(read_log_sum_exp)},
      {"ReduceSumSquare", [](Import& n) { return sum_of(n, square(n.b, n[0])); }},
      {"RMSNormalization", read_rms_norm},
      {"Softmax", [](Import& n) { return softmax(n, /*log=*/false); }},
  };
}

}  // namespace nnferry::onnx
