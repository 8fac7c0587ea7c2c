// Resize and Upsample: the core op where it reads the same pixels, and else a look-up along each axis.
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/onnx/term.h"
#include "ops/gather.h"
#include "ops/image.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// All are scalars: sizes in int32, and the scale in float32.
struct Axis {
  ValueId input, output, scale;
  bool changes = false;
  bool scale_is_ratio = true;        ///< Of the two sizes. A stated scale need not be.
  ValueId from = kNone, to = kNone;  ///< What is cropped out, from 0 to 1 in float32.
};

class Resizing {
 public:
  explicit Resizing(Import& n) : b_(n.b), x_(n[0]) {
    read_modes(n);
    read_sizes(n);
    if (crops()) read_region(n);
  }

  ValueId run() {
    for (const int first : {2, 1}) {
      if (crops() || std::ranges::any_of(axes_, [&](const Axis& axis) { return is_filtered(axis); })) break;
      if (axes_.size() != 4 || axes_[0].changes || axes_[first == 2 ? 1 : 3].changes) continue;
      for (const auto alignment : {Resize::HalfPixel, Resize::Origin, Resize::Corners}) {
        const Resize op{linear_ ? Resize::Linear : Resize::Nearest, alignment};
        if (!computes(op, axes_[first]) || !computes(op, axes_[first + 1])) continue;
        const ValueId size = stack(b_, {axes_[first].output, axes_[first + 1].output}, 0);
        return first == 1 ? b_.add(op, {x_, size})
                          : channels_to_first(b_, b_.add(op, {channels_to_last(b_, x_), size}));
      }
    }
    ValueId y = x_;
    for (int i = 0; i < std::ssize(axes_); ++i) {
      if (!axes_[i].changes) continue;
      if (is_filtered(axes_[i])) {
        y = filtered(y, i);
        continue;
      }
      const Taps read = taps(axes_[i]);
      const ValueId low = b_.add(Gather{i}, {y, read.low});
      y = linear_ ? mix(low, b_.add(Gather{i}, {y, read.high}), along_axis(b_, read.weight, y, i)) : low;
    }
    for (int i = 0; crops() && i < std::ssize(axes_); ++i) {
      if (!axes_[i].changes) continue;
      const Term at(b_, along_axis(b_, positions(axes_[i]), y, i));
      const Term inside = (at >= 0) & (at <= at.of(axes_[i].input).as(kFloat32) - 1);
      y = inside.choose(at.of(y), at.of(y).number(outside_)).id();
    }
    return y;
  }

 private:
  bool crops() const { return mapping_ == "tf_crop_and_resize"; }

  struct Taps {
    ValueId low, high, weight;
  };

  void read_modes(Import& n) {
    const std::string mode = text(n, "mode", "nearest");
    if (mode != "nearest" && mode != "linear" && mode != "bilinear" && mode != "cubic")
      refuse("the mode {} is not supported", mode);
    linear_ = mode != "nearest";
    cubic_ = mode == "cubic";
    if (linear_ && !is_float(b_.type(x_).dtype)) refuse("interpolating {} is not supported", b_.type(x_).dtype);
    old_ = opset(n) < 11;
    mapping_ = text(n, "coordinate_transformation_mode", old_ ? "asymmetric" : "half_pixel");
    constexpr std::array kMappings{"align_corners",      "asymmetric",           "half_pixel",
                                   "pytorch_half_pixel", "tf_half_pixel_for_nn", "half_pixel_symmetric",
                                   "tf_crop_and_resize"};
    if (std::ranges::count(kMappings, mapping_) == 0)
      refuse("the coordinate transformation {} is not supported", mapping_);
    rounding_ = text(n, "nearest_mode", old_ ? "floor" : "round_prefer_floor");
    antialias_ = flag(n, "antialias") && linear_;
    excludes_outside_ = flag(n, "exclude_outside");
    sharpness_ = real(n, "cubic_coeff_a", -0.75f);
    outside_ = real(n, "extrapolation_value", 0);
  }

  void read_region(Import& n) {
    const Ints named = integers(n, "axes", axis_range(0, std::ssize(axes_)));
    const auto count = std::ssize(named);
    require(b_.type(n[1]).dims == Dims{2 * count}, "its region does not fit {} axes", count);
    for (int k = 0; k < count; ++k) {
      Axis& axis = axes_[normalized_axis(named[k], static_cast<int>(axes_.size()))];
      axis.from = cast(b_, reshape(b_, entry(b_, n[1], k), {}), kFloat32);
      axis.to = cast(b_, reshape(b_, entry(b_, n[1], count + k), {}), kFloat32);
      axis.changes |= b_[axis.from].uniform_value() != 0.0 || b_[axis.to].uniform_value() != 1.0;
    }
  }

  /// All named axes take the least or the greatest of their scales.
  void keep_aspect_ratio(const std::vector<int>& named, Binary::Kind pick) {
    Term scale(b_, axes_[named.at(0)].scale);
    for (const int i : named) scale = scale.apply(pick, scale.of(axes_[i].scale));
    for (const int i : named) {
      const Term output = (scale * scale.of(axes_[i].input).as(kFloat32) + 0.5).apply(Unary::Floor).as(kInt32);
      axes_[i] = {axes_[i].input, output.id(), scale.id(), /*changes=*/true, /*scale_is_ratio=*/false};
    }
  }

  void read_sizes(Import& n) {
    const int rank = b_.type(x_).rank();
    for (int i = 0; i < rank; ++i) {
      const ValueId size = reshape(b_, size_of(b_, x_, i), {});
      axes_.push_back({size, size, b_.constant(Tensor::scalar(1.0f))});
    }
    const bool sized = n.optional_input(3) != kNone && b_.type(n[3]).dims != Dims{0};
    const ValueId list = n.has("scales") ? b_.constant(Tensor::of(n.get<std::vector<float>>("scales")))
                                         : n[sized  ? 3
                                             : old_ ? 1
                                                    : 2];
    const Ints named = integers(n, "axes", axis_range(0, rank));
    require(b_.type(list).dims == Dims{std::ssize(named)}, "its sizes or scales do not fit {} axes", named.size());
    for (int k = 0; k < std::ssize(named); ++k) {
      const int i = normalized_axis(named[k], rank);
      Axis& axis = axes_[i];
      const ValueId stated = reshape(b_, entry(b_, list, k), {}), input = cast(b_, axis.input, kFloat32);
      const auto scale = b_[stated].uniform_value();
      axis.changes = sized ? b_[stated].entries()[0] != b_.type(x_).dims[i] : scale != 1.0;
      if (!axis.changes) continue;
      axis.output = cast(b_, sized ? stated : b_.binary(Mul, input, stated), kInt32);
      axis.scale = sized ? b_.binary(Div, cast(b_, stated, kFloat32), input) : stated;
      if (sized) continue;
      require(scale.value_or(1) > 0, "a scale is not positive");
      if (old_ && !linear_ && scale.value_or(0) < 1) refuse("shrinking to nearest pixels needs opset 11 or later");
      axis.scale_is_ratio = scale && *scale == std::floor(*scale);
      if (axis.scale_is_ratio) axis.output = with_number(b_, Mul, axis.input, *scale);
    }
    if (crops() && !sized) refuse("runtimes disagree on the size of a crop that states scales");
    const std::string policy = text(n, "keep_aspect_ratio_policy", "stretch");
    require(policy == "stretch" || policy == "not_larger" || policy == "not_smaller", "there is no policy {}", policy);
    if (sized && policy != "stretch" && !named.empty())
      keep_aspect_ratio(normalized_axes(named, rank), policy == "not_larger" ? Min : Max);
  }

  /// Where each output lies in the input. In float32, as in the runtimes, since its rounding picks pixels.
  ValueId positions(const Axis& axis) {
    const ValueId count =
        b_.add(Range{}, {b_.scalar_like(axis.output, 0), axis.output, b_.scalar_like(axis.output, 1)});
    const ValueId i = cast(b_, count, kFloat32), output = cast(b_, axis.output, kFloat32);
    const ValueId input = cast(b_, axis.input, kFloat32), last = with_number(b_, Sub, output, 1);
    if (mapping_ == "asymmetric") return b_.binary(Div, i, axis.scale);
    if (mapping_ == "align_corners") {
      return b_.binary(Div, b_.binary(Mul, i, with_number(b_, Sub, input, 1)), with_number(b_, Max, last, 1));
    }
    if (crops()) {
      const Term extent = Term(b_, input) - 1, from(b_, axis.from), to(b_, axis.to), steps(b_, last);
      const Term spread = from * extent + steps.of(i) * (to - from) * extent / steps.apply(Max, 1);
      return (steps > 0).choose(spread, (from + to) * 0.5 * extent).id();
    }
    const ValueId edge = b_.binary(Div, with_number(b_, Add, i, 0.5), axis.scale);
    const ValueId centre = with_number(b_, Sub, edge, 0.5);
    if (mapping_ == "tf_half_pixel_for_nn") return edge;
    if (mapping_ == "half_pixel") return centre;
    if (mapping_ == "half_pixel_symmetric") {
      const Term size(b_, input), covered = size.of(output) / (size * size.of(axis.scale));
      return (size / 2 * (size.number(1) - covered) + size.of(edge) - 0.5).id();
    }
    return b_.binary(Mul, centre, with_number(b_, Min, last, 1));  // pytorch_half_pixel: a single output lies at 0
  }

  Taps taps(const Axis& axis) {
    const ValueId last = cast(b_, with_number(b_, Sub, axis.input, 1), kFloat32);
    const ValueId at = b_.binary(Min, with_number(b_, Max, positions(axis), 0), last);
    const ValueId low = b_.unary(Unary::Floor, at), high = b_.unary(Unary::Ceil, at), weight = b_.binary(Sub, at, low);
    if (linear_) return {cast(b_, low, kInt32), cast(b_, high, kInt32), weight};
    ValueId nearest = rounding_ == "floor" ? low : high;
    if (rounding_ != "floor" && rounding_ != "ceil") {
      require(rounding_ == "round_prefer_floor" || rounding_ == "round_prefer_ceil", "it rounds by {}", rounding_);
      constexpr double kTie = 1e-6;  // as in ONNX Runtime, so that the scale's rounding seldom decides one
      const ValueId up = rounding_ == "round_prefer_ceil" ? with_number(b_, GreaterEqual, weight, 0.5 - kTie)
                                                          : with_number(b_, Greater, weight, 0.5 + kTie);
      nearest = b_.add(Select{}, {up, high, low});
    }
    nearest = cast(b_, nearest, kInt32);
    return {nearest, nearest, with_number(b_, Mul, weight, 0)};
  }

  /// Whether an output takes more than the two pixels around it.
  bool is_filtered(const Axis& axis) const {
    return axis.changes && (cubic_ || (antialias_ && b_[axis.scale].uniform_value().value_or(0) < 1));
  }

  /// Against aliasing, the kernel is stretched as far as the axis shrinks.
  ValueId filtered(ValueId x, int index) {
    const Axis& axis = axes_[index];
    const Term at = Term(b_, positions(axis)).shaped({-1, 1}), last = at.of(axis.input).as(kFloat32) - 1;
    const Term density = antialias_ ? at.of(axis.scale).apply(Min, 1) : at.number(1);
    const Term reach = (at.number(cubic_ ? 2 : 1) / density).apply(Unary::Ceil);
    const Term pixels = at.apply(Unary::Floor) + ((reach * 2).as(kInt32).count().as(kFloat32) - reach + 1);
    const Term distance = (pixels - at).apply(Unary::Abs) * density;
    Term weights = cubic_ ? cubic_weight(distance, sharpness_) : (at.number(1) - distance).apply(Max, 0);
    if (excludes_outside_) weights = ((pixels >= 0) & (pixels <= last)).choose(weights, at.number(0));
    if (excludes_outside_ || antialias_) weights = weights / weights.reduced(Reduce::Sum, {1}, true);
    for (size_t i = index + 1; i < axes_.size(); ++i) weights = at.of(unsqueeze(b_, weights.id(), -1));
    const Term read = at_least_float32(at.of(b_.add(Gather{index}, {x, pixels.clamped(0, last).as(kInt32).id()})));
    return (read * weights.as(read.type())).reduced(Reduce::Sum, {index + 1}).as(b_.type(x)).id();
  }

  ValueId mix(ValueId low, ValueId high, ValueId weight) {
    return b_.binary(Add, low, b_.binary(Mul, b_.binary(Sub, high, low), cast(b_, weight, b_.type(low))));
  }

  bool computes(const Resize& op, const Axis& axis) {
    if (!axis.changes) return true;
    const Taps read = taps(axis);
    if (!b_.is_constant(read.low)) return computes_at_any_size(op, axis);
    const Ints low = constant_ints(b_, read.low);
    const std::vector<float> weights = to_vector<float>(b_[read.weight].constant);
    const auto samples = op.samples(constant_int(b_, axis.input), std::ssize(low));
    for (size_t i = 0; i < low.size(); ++i) {
      const auto [from, to, weight] = samples[i];
      const double core = static_cast<double>(from) + static_cast<double>(to - from) * weight;
      const double wanted = static_cast<double>(low[i]) + weights[i];
      if (std::abs(core - wanted) > (linear_ ? 3e-7 * (wanted + 1) : 0)) return false;  // a few roundings
    }
    return true;
  }

  bool computes_at_any_size(const Resize& op, const Axis& axis) const {
    if (!axis.scale_is_ratio) return false;
    const auto scale = b_[axis.scale].uniform_value();
    const bool whole = scale && *scale == std::floor(*scale);
    const bool several = whole || b_[axis.output].uniform_value() > 1.0;
    const bool centres = mapping_ == "half_pixel" || (mapping_ == "pytorch_half_pixel" && several);
    if (!linear_) {  // each pixel repeated
      const bool repeats = centres ? rounding_.starts_with("round") : mapping_ == "asymmetric" && rounding_ == "floor";
      return whole && repeats && op.alignment == Resize::HalfPixel;
    }
    if (op.alignment == Resize::HalfPixel) return centres;
    return mapping_ == (op.alignment == Resize::Origin ? "asymmetric" : "align_corners");
  }

  Builder& b_;
  ValueId x_;
  bool linear_ = false;  ///< Or cubic.
  bool cubic_ = false, antialias_ = false, excludes_outside_ = false, old_ = false;
  float sharpness_ = 0, outside_ = 0;
  std::string mapping_, rounding_;
  std::vector<Axis> axes_;
};

ValueId read_resize(Import& n) { return Resizing(n).run(); }

}  // namespace

Rows resize_rows() { return {{"Resize", read_resize}, {"Upsample", read_resize}}; }

}  // namespace nnferry::onnx
