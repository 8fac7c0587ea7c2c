// TensorFlow's quantised tensors are bare integers with a range beside them, whose zero need not be a whole step. So
// these operators become float32 arithmetic, in TensorFlow's order of operations, which decides how ties round.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "formats/tensorflow/operators.h"
#include "ops/rounded.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

struct Interval {
  float low, high;

  float width() const { return high - low; }
};

/// The real numbers that a tensor spans: one interval, or one per index along an axis. Arithmetic on that tensor takes
/// its second operand as a function of the interval.
class Ranges {
 public:
  using Function = std::function<float(Interval)>;

  Ranges(Builder& b, Interval only) : b_(b), intervals_{only} {}
  /// From the node's operands 1 and 2.
  Ranges(Import& n, std::optional<int64_t> axis) : b_(n.b) {
    if (!b_.is_constant(n[1]) || !b_.is_constant(n[2]))
      refuse("its range is computed at run time, and must be constant");
    const auto lows = to_vector<float>(b_[n[1]].constant), highs = to_vector<float>(b_[n[2]].constant);
    const Type& type = b_.type(n[0]);
    Dim channels = 1;
    if (axis) {
      const int along = normalized_axis(*axis, type.rank());
      channels = type.dims[along];
      shape_.assign(type.rank() - along, 1);
      shape_[0] = std::ssize(lows);
    }
    require(lows.size() == highs.size() && channels.may_equal(std::ssize(lows)), "its range does not fit its input {}",
            type.dims);
    for (size_t i = 0; i < lows.size(); ++i) intervals_.push_back({lows[i], highs[i]});
  }

  std::vector<Interval>& intervals() { return intervals_; }
  const std::vector<Interval>& intervals() const { return intervals_; }

  ValueId each(const Function& function) const {
    std::vector<float> values(intervals_.size());
    std::ranges::transform(intervals_, values.begin(), function);
    return b_.constant(Tensor::of(values, shape_));
  }
  ValueId apply(Binary::Kind kind, ValueId x, const Function& function) const {
    return b_.binary(kind, x, each(function));
  }
  ValueId apply(Binary::Kind kind, ValueId x, float number) const {
    return b_.binary(kind, x, b_.scalar_like(x, number));
  }
  ValueId clamp(ValueId x) const { return apply(Max, apply(Min, x, &Interval::high), &Interval::low); }
  /// One end of the intervals, as a scalar or a vector.
  ValueId ends(float Interval::*end) const {
    return shape_.empty() ? each(end) : reshape(b_, each(end), {std::ssize(intervals_)});
  }

 private:
  Builder& b_;
  std::vector<Interval> intervals_;
  Shape shape_;
};

enum class Mode { MinCombined, MinFirst, Scaled };

/// The attributes that QuantizeV2 and Dequantize share.
struct Scheme {
  Mode mode = Mode::MinCombined;
  std::optional<int64_t> axis;
  Interval stored{};

  explicit Scheme(Import& n) {
    const auto& name = n.get<std::string>("mode");
    if (name != "MIN_COMBINED") mode = name == "SCALED" ? Mode::Scaled : Mode::MinFirst;
    require(mode != Mode::MinFirst || name == "MIN_FIRST", "its mode \"{}\" does not exist", name);
    if (n.get<int64_t>("axis") != -1) axis = n.get<int64_t>("axis");
    require(!axis || mode != Mode::MinFirst, "MIN_FIRST cannot have a range per channel");
    const DataType dtype = n.get<DataType>("T");
    require(is_integer(dtype), "{} is no quantised type", dtype);
    const auto [least, greatest] = integer_range(dtype);
    const bool narrow = n.get<bool>("narrow_range") && mode == Mode::Scaled;
    stored = {static_cast<float>(least + (narrow ? 1 : 0)), static_cast<float>(greatest)};
  }
};

ValueId dequantize(Builder& b, ValueId x, const Scheme& scheme, const Ranges& r) {
  const Interval stored = scheme.stored;
  const auto step = [&](Interval real) { return real.width() / stored.width(); };
  x = cast(b, x, {DataType::Float32});
  if (scheme.mode == Mode::MinCombined) {
    x = r.apply(Add, r.apply(Mul, r.apply(Sub, x, stored.low), step), &Interval::low);
  } else if (scheme.mode == Mode::MinFirst) {
    x = r.apply(Add, r.apply(Mul, x, step), [&](Interval real) {
      const float low = real.width() == 0 ? real.low : std::round(real.low / step(real)) * step(real);
      return low - stored.low * step(real);
    });
  } else {
    x = r.apply(Mul, x, [&](Interval real) {
      return stored.low < 0 ? std::max(real.low / stored.low, real.high / stored.high) : real.high / stored.high;
    });
  }
  return x;
}

/// Weights of 8 bits go through a table of all 256 results, and not through a float tensor for each step.
ValueId read_dequantize(Import& n) {
  Builder& b = n.b;
  const Scheme scheme(n);
  const Ranges r(n, scheme.axis);
  const Encoding to{n.get<DataType>("dtype")};
  const Tensor& weights = b[n[0]].constant;
  if (!weights || scheme.axis || element_size(weights.dtype()) != 1 || b.type(n[0]).quantized())
    return cast(b, dequantize(b, n[0], scheme, r), to);
  std::vector<uint8_t> every_byte(256);
  std::iota(every_byte.begin(), every_byte.end(), 0);
  const ValueId table = dequantize(b, b.constant({weights.dtype(), {256}, Tensor::of(every_byte).buffer()}), scheme, r);
  const Tensor reals(DataType::Float32, weights.shape());
  std::ranges::transform(weights.buffer().text(), reals.values<float>().begin(),
                         [entries = b[table].constant.values<float>()](uint8_t byte) { return entries[byte]; });
  return cast(b, b.constant(reals), to);
}

ValueId round_half_away(Builder& b, ValueId x) {
  // Adding a whole half would carry the float just below it up to 1.
  const ValueId size = b.binary(Add, b.unary(Unary::Abs, x), b.scalar_like(x, std::nextafter(0.5f, 0.0f)));
  return b.binary(Mul, b.unary(Unary::Floor, size), b.unary(Unary::Sign, x));
}

/// The greatest factor that keeps both ends of `real` within `stored`.
float symmetric_factor(Interval real, Interval stored) {
  const auto side = [](float to, float from) { return to * from > 0 ? to / from : std::numeric_limits<float>::max(); };
  return std::min(side(stored.low, real.low), side(stored.high, real.high));
}

ValueIds read_quantize(Import& n) {
  Builder& b = n.b;
  const Scheme scheme(n);
  const Interval stored = scheme.stored;
  if (element_size(n.declared().dtype) > 2) refuse("quantising to {} is not supported", n.declared().dtype);
  const bool to_even = n.get<std::string>("round_mode") == "HALF_TO_EVEN";
  require(!to_even || scheme.mode == Mode::Scaled, "only the mode SCALED can round to even");
  const float least_width = n.get<float>("ensure_minimum_range");
  Ranges r(n, scheme.axis);
  for (Interval& real : r.intervals()) {
    require(real.low <= real.high, "its range runs from {} down to {}", real.low, real.high);
    const float width = std::max({1.0f, std::fabs(real.low), std::fabs(real.high)}) * least_width;
    real.low = std::min(0.0f, real.low);
    real.high = std::max({0.0f, real.high, real.low + width});
  }
  const auto factor = [&](Interval real) { return real.width() == 0 ? 0 : stored.width() / real.width(); };
  ValueId x = n[0];
  if (scheme.mode == Mode::MinCombined) {
    x = r.apply(Mul, r.apply(Sub, r.clamp(x), &Interval::low), factor);
    x = stored.low < 0 ? round_half_away(b, r.apply(Add, x, stored.low)) : b.unary(Unary::Floor, r.apply(Add, x, 0.5f));
  } else if (scheme.mode == Mode::MinFirst) {
    const auto offset = [&](Interval real) { return std::round(real.low * factor(real)) - stored.low; };
    x = b.add(Clamp{stored.low, stored.high}, {r.apply(Sub, round_half_away(b, r.apply(Mul, x, factor)), offset)});
  } else {
    const ValueId factors = r.each([&](Interval real) { return symmetric_factor(real, stored); });
    for (Interval& real : r.intervals()) {
      const float scale = symmetric_factor(real, stored);
      real = {stored.low / scale, stored.high / scale};
    }
    x = b.binary(Mul, r.clamp(x), factors);
    x = to_even ? b.unary(Unary::Round, x) : round_half_away(b, x);
  }
  return {cast(b, x, {n.declared().dtype}), r.ends(&Interval::low), r.ends(&Interval::high)};
}

/// Rounds to a grid of 2^num_bits points, moved so that zero is one of them. One operator divides by the step
/// where the others multiply by its inverse, which now and then rounds the other way. A grid that fits in 8 bits
/// is noted, so that integer kernels can take over.
ValueId fake_quantize(Import& n, const Ranges& r, Binary::Kind scaling = Mul) {
  const int64_t bits = n.get<int64_t>("num_bits");
  require(bits >= 2 && bits <= 16, "it has {} bits, not 2 to 16", bits);
  const Interval stored{n.get<bool>("narrow_range") ? 1.0f : 0.0f, static_cast<float>((1 << bits) - 1)};
  const auto step = [&](Interval real) { return real.width() / stored.width(); };
  const auto factor = [&](Interval real) { return real.width() == 0 ? 0 : stored.width() / real.width(); };
  const auto nudged = [&](float end) {
    return [&, end](Interval real) {
      if (real.low == 0 && real.high == 0) return 0.0f;  // a range that training has not set yet gives zeros
      require(real.low < real.high, "its range from {} to {} is empty", real.low, real.high);
      return (end - std::round(std::clamp(stored.low - real.low / step(real), stored.low, stored.high))) * step(real);
    };
  };
  const auto low = nudged(stored.low);
  const auto zero = [&](Interval real) { return std::floor(-low(real) * factor(real) + 0.5f); };
  const auto high = nudged(stored.high);
  const std::vector<Interval>& ranges = r.intervals();
  const ValueId clamped = ranges.size() == 1 ? n.b.add(Clamp{low(ranges[0]), high(ranges[0])}, {n[0]})
                                             : r.apply(Max, r.apply(Min, n[0], high), low);
  const auto scale = [&](Interval real) { return scaling == Mul ? factor(real) : real.width() == 0 ? 1 : step(real); };
  const ValueId steps = r.apply(Sub, r.apply(scaling, r.apply(Sub, clamped, low), scale), zero);
  const ValueId result = r.apply(Mul, n.b.unary(Unary::Floor, r.apply(Add, steps, 0.5f)), step);

  Encoding grid{DataType::UInt8};
  for (const Interval real : ranges) {
    if (bits > 8 || !std::isnormal(step(real))) return result;
    grid.quantization.scales.push_back(step(real));
    grid.quantization.zero_points.push_back(static_cast<int64_t>(stored.low + zero(real)));
  }
  if (grid.quantization.per_channel()) grid.quantization.axis = n.b.type(result).rank() - 1;
  if (n.b.is_constant(result)) return cast(n.b, cast(n.b, result, grid), {DataType::Float32});
  return ranges.size() == 1 ? n.b.add(Rounded{grid}, {result, clamped}) : result;
}

ValueId read_fake_quant_args(Import& n) { return fake_quantize(n, {n.b, {n.get<float>("min"), n.get<float>("max")}}); }
ValueId read_fake_quant_vars(Import& n) { return fake_quantize(n, {n, std::nullopt}, Div); }
ValueId read_fake_quant_per_channel(Import& n) { return fake_quantize(n, {n, -1}); }

}  // namespace

Rows quantization_rows() {
  const std::string scheme = "; mode: string = 'MIN_COMBINED'; narrow_range: bool = false; axis: int = -1";
  const std::string grid = " -> outputs: float32; num_bits: int = 8; narrow_range: bool = false";
  const std::string with_range = "inputs: float32, min: float32, max: float32" + grid;
  return {
      {"Dequantize",
       "input: T, min_range: float32, max_range: float32 -> output: dtype; dtype: type = float32" + scheme,
       read_dequantize},
      {"QuantizeV2",
       "input: float32, min_range: float32, max_range: float32 -> output: T, output_min: float32, output_max: float32; "
       "round_mode: string = 'HALF_AWAY_FROM_ZERO'; ensure_minimum_range: float = 0.01" +
           scheme,
       read_quantize},
      {"FakeQuantWithMinMaxArgs", "inputs: float32" + grid + "; min: float = -6; max: float = 6", read_fake_quant_args},
      {"FakeQuantWithMinMaxVars", with_range, read_fake_quant_vars},
      {"FakeQuantWithMinMaxVarsPerChannel", with_range, read_fake_quant_per_channel},
  };
}

}  // namespace nnferry::tensorflow
