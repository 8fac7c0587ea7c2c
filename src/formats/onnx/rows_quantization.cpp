// Quantised operators. Their tensors are plain integers, and the arithmetic between them is done in floats.
#include <algorithm>

#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

/// A scale, an optional zero point, and the axis along which they vary if they do.
struct Parameters {
  ValueId scale, zero;
  int64_t axis = 1;
};

/// As a quantisation, if they are one constant pair for an 8-bit type.
std::optional<Encoding> as_encoding(const Builder& b, const Parameters& p, DataType dtype) {
  const auto scale = b[p.scale].uniform_value(), zero = p.zero == kNone ? 0.0 : b[p.zero].uniform_value();
  if (!scale || !zero || !(*scale > 0) || b.type(p.scale).dtype != DataType::Float32 || element_size(dtype) > 2) {
    return {};
  }
  return Encoding{dtype, {{static_cast<float>(*scale)}, {static_cast<int64_t>(*zero)}}};
}

/// Only weights may have a quantisation per channel.
std::optional<Encoding> per_channel_encoding(const Builder& b, ValueId x, const Parameters& p) {
  if (!b.is_constant(x) || !b.is_constant(p.scale) || (p.zero != kNone && !b.is_constant(p.zero))) return {};
  const std::vector<float> scales = to_vector<float>(b[p.scale].constant);
  const Ints zeros = p.zero == kNone ? Ints(scales.size()) : constant_ints(b, p.zero);
  if (b.type(p.scale).rank() != 1 || scales.size() < 2 || zeros.size() != scales.size() || std::ranges::min(scales) < 0)
    return {};
  return Encoding{b.type(x).dtype, {scales, zeros, normalized_axis(p.axis, b.type(x).rank())}};
}

ValueId spread(Builder& b, ValueId parameter, ValueId x, int64_t axis) {
  const ValueId real = cast(b, parameter, kFloat32);
  if (b.type(real).rank() > 1) refuse("scales per block are not supported");
  if (element_count(b.type(real).dims) == 1) return reshape(b, real, {});
  return along_axis(b, real, x, normalized_axis(axis, b.type(x).rank()));
}

ValueId stored_integers(Builder& b, ValueId x) {
  return b.type(x).quantized() ? b.add(Reinterpret{{b.type(x).dtype}}, {x}) : x;
}

ValueId dequantize(Builder& b, ValueId x, const Parameters& p) {
  require(is_integer(b.type(x).dtype), "{} cannot be dequantised", b.type(x).dtype);
  if (const auto encoding = as_encoding(b, p, b.type(x).dtype)) {
    return cast(b, b.type(x).encoding() == *encoding ? x : b.add(Reinterpret{*encoding}, {x}), kFloat32);
  }
  if (const auto encoding = per_channel_encoding(b, x, p)) return cast(b, b.add(Reinterpret{*encoding}, {x}), kFloat32);
  ValueId steps = cast(b, stored_integers(b, x), kFloat32);
  if (p.zero != kNone) steps = b.binary(Binary::Sub, steps, spread(b, p.zero, x, p.axis));
  return b.binary(Binary::Mul, steps, spread(b, p.scale, x, p.axis));
}

/// The result has a quantised type where the parameters make one.
ValueId quantize(Builder& b, ValueId x, const Parameters& p, DataType dtype) {
  if (!is_integer(dtype) || element_size(dtype) > 2) refuse("quantising to {} is not supported", dtype);
  if (const auto encoding = as_encoding(b, p, dtype)) return cast(b, x, *encoding);
  ValueId steps = b.unary(Unary::Round, b.binary(Binary::Div, x, spread(b, p.scale, x, p.axis)));
  if (p.zero != kNone) steps = b.binary(Binary::Add, steps, spread(b, p.zero, x, p.axis));
  const auto [least, greatest] = integer_range(dtype);
  return cast(b, b.add(Clamp{static_cast<float>(least), static_cast<float>(greatest)}, {steps}), {dtype});
}

Parameters stated(Import& n) {
  if (integer(n, "block_size", 0) != 0) refuse("scales per block are not supported");
  return {n[1], n.optional_input(2), integer(n, "axis", 1)};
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

/// The operands of a QLinear operator come as tensor, scale and zero point.
ValueId operand(Import& n, int first, int64_t axis) {
  return dequantize(n.b, n[first], {n[first + 1], n[first + 2], axis});
}

ValueId result(Import& n, ValueId y) {
  return stored_integers(n.b, quantize(n.b, y, {n[6], n[7]}, n.b.type(n[7]).dtype));
}

ValueId read_conv(Import& n) {
  Builder& b = n.b;
  const ValueId x = operand(n, 0, 1), weights = operand(n, 3, 0);
  ValueId bias = n.optional_input(8);
  if (bias != kNone) bias = dequantize(b, bias, {b.binary(Binary::Mul, n[1], n[4]), kNone, 0});
  return result(n, convolve(n, x, weights, bias));
}

ValueId read_matmul(Import& n) {
  const ValueId left = operand(n, 0, -2), right = operand(n, 3, -1);
  return result(n, multiply_matrices(n.b, left, right));
}

}  // namespace

Rows quantization_rows() {
  return {
      {"DequantizeLinear", read_dequantize},
      {"QLinearConv", read_conv},
      {"QLinearMatMul", read_matmul},
      {"QuantizeLinear", read_quantize},
  };
}

}  // namespace nnferry::onnx
