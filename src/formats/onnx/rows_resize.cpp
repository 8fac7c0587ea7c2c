// Resize and Upsample: the core op where it reads the same pixels, and else a look-up along each axis.
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/onnx/table.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// All are scalars: sizes in int32, and the scale in float32.
struct Axis {
  ValueId input, output, scale;
  bool changes = false;
  bool scale_is_ratio = true;  ///< Of the two sizes. A stated scale need not be.
};

class Resizing {
 public:
  explicit Resizing(Import& n) : b_(n.b), x_(n[0]) {
    read_modes(n);
    read_sizes(n);
  }

  ValueId run() {
    for (const int first : {2, 1}) {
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
      const Taps read = taps(axes_[i]);
      const ValueId low = b_.add(Gather{i}, {y, read.low});
      y = linear_ ? mix(low, b_.add(Gather{i}, {y, read.high}), along_axis(b_, read.weight, y, i)) : low;
    }
    return y;
  }

 private:
  struct Taps {
    ValueId low, high, weight;
  };

  void read_modes(Import& n) {
    const std::string mode = text(n, "mode", "nearest");
    if (mode != "nearest" && mode != "linear" && mode != "bilinear") refuse("the mode {} is not supported", mode);
    linear_ = mode != "nearest";
    if (linear_ && !is_float(b_.type(x_).dtype)) refuse("interpolating {} is not supported", b_.type(x_).dtype);
    old_ = opset(n) < 11;
    mapping_ = text(n, "coordinate_transformation_mode", old_ ? "asymmetric" : "half_pixel");
    constexpr std::array kMappings{"align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel",
                                   "tf_half_pixel_for_nn"};
    if (std::ranges::count(kMappings, mapping_) == 0)
      refuse("the coordinate transformation {} is not supported", mapping_);
    rounding_ = text(n, "nearest_mode", old_ ? "floor" : "round_prefer_floor");
    if (integer(n, "antialias", 0) != 0) refuse("antialiasing is not supported");
    if (text(n, "keep_aspect_ratio_policy", "stretch") != "stretch")
      refuse("keeping the aspect ratio is not supported");
    // These are for the modes that are refused.
    for (const char* name : {"cubic_coeff_a", "exclude_outside", "extrapolation_value"}) n.ignore(name);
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
  }

  /// Where each output lies in the input. In float32, as in the runtimes, since its rounding picks pixels.
  ValueId positions(const Axis& axis) {
    const ValueId count =
        b_.add(Range{}, {b_.scalar_like(axis.output, 0), axis.output, b_.scalar_like(axis.output, 1)});
    const ValueId i = cast(b_, count, kFloat32), output = cast(b_, axis.output, kFloat32);
    const ValueId input = cast(b_, axis.input, kFloat32), last = with_number(b_, Sub, output, 1);
    if (mapping_ == "asymmetric") return b_.binary(Div, i, axis.scale);
    if (mapping_ == "align_corners") {
      const auto stated = b_[b_.binary(Mul, input, axis.scale)].uniform_value();
      if (!axis.scale_is_ratio && (!stated || stated != b_[output].uniform_value())) {
        refuse("runtimes disagree on align_corners where a scale gives no whole size");
      }
      return b_.binary(Div, b_.binary(Mul, i, with_number(b_, Sub, input, 1)), with_number(b_, Max, last, 1));
    }
    const ValueId edge = b_.binary(Div, with_number(b_, Add, i, 0.5), axis.scale);
    const ValueId centre = with_number(b_, Sub, edge, 0.5);
    if (mapping_ == "tf_half_pixel_for_nn") return edge;
    if (mapping_ == "half_pixel") return centre;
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
      const Binary::Kind up = rounding_ == "round_prefer_ceil" ? GreaterEqual : Greater;
      nearest = b_.add(Select{}, {with_number(b_, up, weight, 0.5), high, low});
    }
    nearest = cast(b_, nearest, kInt32);
    return {nearest, nearest, with_number(b_, Mul, weight, 0)};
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
  bool linear_ = false, old_ = false;
  std::string mapping_, rounding_;
  std::vector<Axis> axes_;
};

ValueId read_resize(Import& n) { return Resizing(n).run(); }

}  // namespace

Rows resize_rows() { return {{"Resize", read_resize}, {"Upsample", read_resize}}; }

}  // namespace nnferry::onnx
