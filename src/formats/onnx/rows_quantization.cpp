// Quantising and dequantising. ONNX's tensors are plain integers, which get a quantised type where the parameters
// are constants that make one.
#include <algorithm>

#include "formats/onnx/codec.h"
#include "formats/onnx/quantization.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

/// As a quantisation, if they are one constant pair.
std::optional<Encoding> as_encoding(const Builder& b, const Parameters& p, DataType dtype) {
  const auto scale = b[p.scale].uniform_value(), zero = p.zero == kNone ? 0.0 : b[p.zero].uniform_value();
  if (p.block != 0 || !scale || !zero || !(*scale > 0) || b.type(p.scale).dtype != DataType::Float32) return {};
  return Encoding{dtype, {{static_cast<float>(*scale)}, {static_cast<int64_t>(*zero)}}};
}

/// Only weights may have a quantisation per channel.
std::optional<Encoding> per_channel_encoding(const Builder& b, ValueId x, const Parameters& p) {
  if (p.block != 0 || !b.is_constant(x) || !b.is_constant(p.scale) || (p.zero != kNone && !b.is_constant(p.zero)))
    return {};
  const std::vector<float> scales = to_vector<float>(b[p.scale].constant);
  const Ints zeros = p.zero == kNone ? Ints(scales.size()) : constant_ints(b, p.zero);
  if (b.type(p.scale).rank() != 1 || scales.size() < 2 || zeros.size() != scales.size() || std::ranges::min(scales) < 0)
    return {};
  return Encoding{b.type(x).dtype, {scales, zeros, normalized_axis(p.axis, b.type(x).rank())}};
}

/// A scale or zero point in float32, shaped to broadcast over `x`.
ValueId spread(Builder& b, ValueId parameter, ValueId x, const Parameters& p) {
  const ValueId real = cast(b, parameter, kFloat32);
  if (element_count(b.type(real).dims) == 1) return reshape(b, real, {});
  const int axis = normalized_axis(p.axis, b.type(x).rank());
  if (p.block == 0) return b.type(real).rank() > 1 ? real : along_axis(b, real, x, axis);
  Ints blocks = axis_range(0, b.type(x).dims[axis].value());
  for (int64_t& index : blocks) index /= p.block;
  return b.add(Gather{axis}, {real, b.ints(blocks)});
}

Parameters stated(Import& n) {
  const Parameters p{n[1], n.optional_input(2), integer(n, "axis", 1), integer(n, "block_size", 0)};
  require(p.block > 0 || (p.block == 0 && n.b.type(p.scale).rank() <= 1), "its scales {} do not fit blocks of {}",
          n.b.type(p.scale).dims, p.block);
  return p;
}

ValueId read_dequantize(Import& n) {
  const int64_t code = integer(n, "output_dtype", 0);
  return cast(n.b, dequantize(n.b, n[0], stated(n)), {code == 0 ? n.b.type(n[1]).dtype : element_type(code)});
}

ValueId read_quantize(Import& n) {
  Builder& b = n.b;
  n.ignore("saturate");  // for 8-bit floats
  if (b.type(n[1]).dtype != DataType::Float32 || integer(n, "precision", 0) > 1) {
    refuse("dividing in another type than float32 is not supported");
  }
  const Parameters p = stated(n);
  const int64_t code = integer(n, "output_dtype", 0);
  const DataType dtype = p.zero != kNone ? b.type(p.zero).dtype : code != 0 ? element_type(code) : DataType::UInt8;
  const ValueId y = quantize(b, cast(b, n[0], kFloat32), p, dtype);
  const Encoding result{dtype, n.declared().quantization};
  return b.type(y).encoding() == result ? y : b.add(Reinterpret{result}, {y});
}

/// The range of the tensor, widened to hold zero, on a grid of 256 points.
ValueIds read_dynamic_quantize(Import& n) {
  Builder& b = n.b;
  const std::vector<int> all = normalized_axes(axis_range(0, b.type(n[0]).rank()), b.type(n[0]).rank());
  const ValueId low = b.add(Clamp{.high = 0}, {b.add(Reduce{Reduce::Min, all}, {n[0]})});
  const ValueId high = b.add(Clamp::relu(), {b.add(Reduce{Reduce::Max, all}, {n[0]})});
  const ValueId step = with_number(b, Binary::Div, b.binary(Binary::Sub, high, low), 255);
  const ValueId scale = b.add(Select{}, {b.binary(Binary::Equal, high, low), b.scalar_like(step, 1), step});
  const ValueId zero = quantize(b, b.unary(Unary::Neg, low), {scale, kNone}, DataType::UInt8);
  const Parameters p{scale, stored_integers(b, zero)};
  return {stored_integers(b, quantize(b, n[0], p, DataType::UInt8)), p.scale, p.zero};
}

}  // namespace

ValueId stored_integers(Builder& b, ValueId x) {
  return b.type(x).quantized() ? b.add(Reinterpret{{b.type(x).dtype}}, {x}) : x;
}

ValueId steps_from_zero(Builder& b, ValueId x, const Parameters& p) {
  const ValueId steps = cast(b, stored_integers(b, x), kFloat32);
  return p.zero != kNone ? b.binary(Binary::Sub, steps, spread(b, p.zero, x, p)) : steps;
}

ValueId dequantize(Builder& b, ValueId x, const Parameters& p) {
  require(is_integer(b.type(x).dtype), "{} cannot be dequantised", b.type(x).dtype);
  // Wider integers have a scale only as a bias.
  const bool is_narrow = element_size(b.type(x).dtype) <= 2;
  if (const auto encoding = as_encoding(b, p, b.type(x).dtype); encoding && (is_narrow || b.is_constant(x))) {
    return cast(b, b.type(x).encoding() == *encoding ? x : b.add(Reinterpret{*encoding}, {x}), kFloat32);
  }
  if (const auto encoding = per_channel_encoding(b, x, p)) return cast(b, b.add(Reinterpret{*encoding}, {x}), kFloat32);
  return b.binary(Binary::Mul, steps_from_zero(b, x, p), spread(b, p.scale, x, p));
}

ValueId quantize(Builder& b, ValueId x, const Parameters& p, DataType dtype) {
  if (!is_integer(dtype) || element_size(dtype) > 2) refuse("quantising to {} is not supported", dtype);
  if (const auto encoding = as_encoding(b, p, dtype)) return cast(b, x, *encoding);
  ValueId steps = b.unary(Unary::Round, b.binary(Binary::Div, x, spread(b, p.scale, x, p)));
  if (p.zero != kNone) steps = b.binary(Binary::Add, steps, spread(b, p.zero, x, p));
  const auto [least, greatest] = integer_range(dtype);
  return cast(b, b.add(Clamp{static_cast<float>(least), static_cast<float>(greatest)}, {steps}), {dtype});
}

Rows quantization_rows() {
  return {
      {"DequantizeLinear", read_dequantize},
      {"DynamicQuantizeLinear", Reader(read_dynamic_quantize)},
      {"QuantizeLinear", read_quantize},
      {"com.microsoft:DequantizeLinear", read_dequantize},
      {"com.microsoft:QuantizeLinear", read_quantize},
  };
}

}  // namespace nnferry::onnx
