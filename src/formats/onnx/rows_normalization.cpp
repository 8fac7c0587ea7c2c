// Normalisations, and ONNX Runtime's fusions around them.
#include "formats/onnx/term.h"
#include "ops/gather.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

ValueId square(Builder& b, ValueId x) { return b.binary(Mul, x, x); }

/// Statistics of 16-bit floats are taken in float32.
ValueId widened(Import& n, ValueId x) {
  if (integer(n, "stash_type", 1) != 1) refuse("statistics in another type than float32 are not supported");
  return at_least_float32({n.b, x}).id();
}

ValueId inverse_deviation(Import& n, ValueId variance, float usual_epsilon = 1e-5f) {
  return n.b.unary(Unary::Rsqrt, with_number(n.b, Add, variance, real(n, "epsilon", usual_epsilon)));
}

struct Standardized {
  ValueId result, mean, factor;
};

Standardized standardize(Import& n, ValueId x, int first_axis, bool centre = true, float usual_epsilon = 1e-5f) {
  Builder& b = n.b;
  const int rank = b.type(x).rank();
  const Reduce average{Reduce::Mean, normalized_axes(axis_range(first_axis, rank), rank), true};
  const ValueId wide = widened(n, x), mean = b.add(average, {wide});
  const ValueId centred = centre ? b.binary(Sub, wide, mean) : wide;
  const ValueId factor = inverse_deviation(n, b.add(average, {square(b, centred)}), usual_epsilon);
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
  if (flag(n, "training_mode") || n.output_count() > 1) {
    refuse("training mode is not supported; export the model for inference");
  }
  if (!flag(n, "spatial", true)) refuse("statistics per position are not supported");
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

ValueId read_mean_variance_norm(Import& n, ValueId x) {
  Ints axes = integers(n, "axes", {0, 2, 3});
  if (axes.empty()) axes = axis_range(0, n.b.type(x).rank());
  const Term centred = Term(n.b, x) - Term(n.b, x).reduced(Reduce::Mean, axes, true);
  const Term deviation = (centred * centred).reduced(Reduce::Mean, axes, true).apply(Unary::Sqrt);
  return (centred / (deviation + real(n, "epsilon", 1e-9f))).id();
}

ValueId plus_optional(Import& n, ValueId x, size_t input) {
  return n.optional_input(input) == kNone ? x : n.b.binary(Add, x, n[input]);
}

/// Over the last axis, with the scale in the given input.
ValueId runtime_layer_norm(Import& n, ValueId x, size_t scale, bool centre) {
  return n.b.binary(Mul, standardize(n, x, n.b.type(x).rank() - 1, centre, 1e-12f).result, n[scale]);
}

/// The simplified kind takes no mean off and has no beta.
Reader skip_layer_norm(bool simplified) {
  return [simplified](Import& n) -> ValueIds {
    const ValueId sum = plus_optional(n, n.b.binary(Add, n[0], n[1]), simplified ? 3 : 4);
    const ValueId y = runtime_layer_norm(n, sum, 2, !simplified);
    return {simplified ? y : plus_optional(n, y, 3), kNone, kNone, sum};
  };
}

/// Its second result is the length of each sample, for Attention's mask.
ValueIds read_embed_layer_norm(Import& n) {
  Builder& b = n.b;
  n.ignore("mask_index_type");
  const Term tokens(b, n[0]);
  require(tokens.type().rank() == 2, "its tokens are {}", tokens.type());
  const ValueId positions = n.optional_input(8) != kNone ? n[8] : tokens.size(1).count().id();
  ValueId sum = b.binary(Add, b.add(Gather{}, {n[2], n[0]}), b.add(Gather{}, {n[3], positions}));
  if (n.optional_input(1) != kNone || n.optional_input(4) != kNone) {
    const ValueId segments = n.optional_input(1) != kNone ? n[1] : tokens.number(0).id();
    sum = b.binary(Add, sum, b.add(Gather{}, {n[4], segments}));
  }
  const Term counted = n.optional_input(7) != kNone ? tokens.of(n[7]).equals(1).as(kInt32) : tokens * 0;
  return {b.binary(Add, runtime_layer_norm(n, sum, 5, /*centre=*/true), n[6]), counted.reduced(Reduce::Sum, {1}).id(),
          sum};
}

}  // namespace

Rows normalization_rows() {
  return {
      {"BatchNormalization", read_batch_norm},
      {"GroupNormalization", read_group_norm},
      {"InstanceNormalization",
       [](Import& n) { return scale_channels(n.b, standardize(n, n[0], 2).result, n[1], n[2]); }},
      {"LayerNormalization", read_layer_norm},
      {"LpNormalization", in_float32(read_lp_norm)},
      {"LRN", in_float32(read_lrn)},
      {"MeanVarianceNormalization", in_float32(read_mean_variance_norm)},
      {"RMSNormalization", read_rms_norm},
      {"SimplifiedLayerNormalization", read_rms_norm},  // ONNX Runtime's, though in the default domain
      {"com.microsoft:EmbedLayerNormalization", read_embed_layer_norm},
      {"com.microsoft:SkipLayerNormalization", skip_layer_norm(/*simplified=*/false)},
      {"com.microsoft:SkipSimplifiedLayerNormalization", skip_layer_norm(/*simplified=*/true)},
  };
}

}  // namespace nnferry::onnx
