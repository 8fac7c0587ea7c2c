// Operators on stored integers. Each is read as what it means: dequantise, compute in floats, quantise.
// `fold_quantization` makes integer ops of them again.
#include <algorithm>

#include "formats/onnx/quantization.h"
#include "ops/formulas.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

/// The operands of a QLinear operator come as tensor, scale and zero point.
ValueId operand(Import& n, size_t first, int64_t axis = 1) {
  return dequantize(n.b, n[first], {n[first + 1], n.optional_input(first + 2), axis});
}

/// `y` on the grid that the operands from `scale` on give. Without a zero point it has the type of the first operand.
ValueId result(Import& n, ValueId y, size_t scale) {
  const ValueId zero = n.optional_input(scale + 1);
  return stored_integers(n.b, quantize(n.b, y, {n[scale], zero}, n.b.type(zero != kNone ? zero : n[0]).dtype));
}

/// An integer bias is in the scale of the sums.
ValueId real_bias(Import& n, ValueId bias, int64_t axis) {
  return bias == kNone ? kNone : dequantize(n.b, bias, {n.b.binary(Binary::Mul, n[1], n[4]), kNone, axis});
}

ValueId read_conv(Import& n) {
  const ValueId x = operand(n, 0), weights = operand(n, 3, 0);
  return result(n, convolve(n, x, weights, real_bias(n, n.optional_input(8), 0)), 6);
}

ValueId read_matmul(Import& n) {
  const ValueId left = operand(n, 0, -2), right = operand(n, 3, -1);
  return result(n, multiply_matrices(n.b, left, right), 6);
}

/// Without a scale for its result, that stays in floats.
ValueId read_gemm(Import& n) {
  Builder& b = n.b;
  const MatMul how{flag(n, "transA"), flag(n, "transB")};
  const ValueId left = operand(n, 0), right = operand(n, 3, how.transpose_b ? 0 : 1);
  ValueId y = matmul(b, left, right, how);
  if (n.optional_input(6) != kNone) y = b.binary(Binary::Add, y, real_bias(n, n[6], -1));
  y = with_number(b, Binary::Mul, y, real(n, "alpha", 1));
  return n.optional_input(7) != kNone ? result(n, y, 7) : y;
}

Row binary(const std::string& name, Binary::Kind kind) {
  return {name, [kind](Import& n) {
            const ValueId left = operand(n, 0), right = operand(n, 3);
            return result(n, n.b.binary(kind, left, right), 6);
          }};
}

Row unary(const std::string& name, ValueId (*compute)(Import&, ValueId)) {
  return {name, [compute](Import& n) { return result(n, compute(n, operand(n, 0)), 3); }};
}

ValueId sigmoid(Import& n, ValueId x) { return n.b.unary(Unary::Sigmoid, x); }
ValueId leaky_relu(Import& n, ValueId x) { return with_number(n.b, Binary::PRelu, x, real(n, "alpha", 0.01f)); }

ValueId global_average(Import& n, ValueId x) {
  const int rank = n.b.type(x).rank(), first = flag(n, "channels_last") ? 1 : 2;
  return n.b.add(Reduce{Reduce::Mean, normalized_axes(axis_range(first, first + rank - 2), rank), true}, {x});
}

ValueId average(Import& n, ValueId x) {
  if (flag(n, "channels_last")) refuse("channels_last is not supported");
  return average_pool(n, x);
}

/// As Softmax of the opset that it names: before 13 it spans all axes from the given one on.
ValueId softmax(Import& n, ValueId x) {
  const int axis = axis_of(n, -1);
  return n.get<int64_t>("opset") < 13 ? softmax_from(n.b, x, axis) : softmax_along(n.b, x, axis);
}

ValueId read_concat(Import& n) {
  ValueIds parts;
  for (size_t first = 2; first < std::max<size_t>(n.inputs().size(), 3); first += 3) parts.push_back(operand(n, first));
  const ValueId zero = n[1];
  return stored_integers(n.b,
                         quantize(n.b, concat(n.b, parts, n.get<int64_t>("axis")), {n[0], zero}, n.b.type(zero).dtype));
}

ValueId read_where(Import& n) {
  const ValueId yes = operand(n, 1), no = operand(n, 4);
  return result(n, n.b.add(Select{}, {n[0], yes, no}), 7);
}

/// Operand `index` of an Integer operator, less its zero point.
ValueId centred(Import& n, size_t index, int64_t axis) {
  return steps_from_zero(n.b, n[index], {kNone, n.optional_input(index + 2), axis});
}

/// Floats have the fast kernels, and hold sums of up to 256 such products exactly.
ValueId read_matmul_integer(Import& n) {
  constexpr int64_t kExactDepth = 256;
  Builder& b = n.b;
  const ValueId left = centred(n, 0, -2), right = centred(n, 1, -1);
  const int left_axis = b.type(left).rank() - 1, right_axis = std::max(b.type(right).rank() - 2, 0);
  require(left_axis >= 0 && b.type(right).rank() > 0, "a factor is a scalar");
  const Dim depth = b.type(right).dims[right_axis];
  if (!depth.known() || !b.type(left).dims.back().may_equal(depth) || depth == 0) {
    return multiply_matrices(b, cast(b, left, kInt32), cast(b, right, kInt32));
  }
  ValueId sum = kNone;
  for (int64_t first = 0; first < depth.value(); first += kExactDepth) {
    const ValueId columns = slice_axis(b, left, left_axis, first, first + kExactDepth);
    const ValueId rows = slice_axis(b, right, right_axis, first, first + kExactDepth);
    const ValueId part = cast(b, multiply_matrices(b, columns, rows), kInt32);
    sum = sum == kNone ? part : b.binary(Binary::Add, sum, part);
  }
  return sum;
}

ValueId read_conv_integer(Import& n) {
  const ValueId x = cast(n.b, centred(n, 0, 1), kInt32), weights = cast(n.b, centred(n, 1, 0), kInt32);
  return convolve(n, x, weights, kNone);
}

ValueId plus_optional(Import& n, ValueId y, size_t bias) {
  return n.optional_input(bias) != kNone ? n.b.binary(Binary::Add, y, n[bias]) : y;
}

ValueId read_matmul_integer_to_float(Import& n) {
  const ValueId left = dequantize(n.b, n[0], {n[2], n.optional_input(4), -2});
  const ValueId right = dequantize(n.b, n[1], {n[3], n.optional_input(5), -1});
  return plus_optional(n, cast(n.b, multiply_matrices(n.b, left, right), n.b.type(n[2])), 6);
}

ValueId read_dynamic_matmul(Import& n) {
  const ValueIds stored = operator_table().at("DynamicQuantizeLinear").read(n);
  const ValueId left = dequantize(n.b, stored[0], {stored[1], stored[2]}), right = operand(n, 1, -1);
  return plus_optional(n, multiply_matrices(n.b, left, right), 4);
}

/// The first `count` fields of `bits` bits in each of `rows` rows of a constant, the lowest bits of a byte first.
ValueId unpacked(Builder& b, ValueId packed, int64_t bits, int64_t rows, int64_t count) {
  if (!b.is_constant(packed) || b.type(packed).dtype != DataType::UInt8) refuse("its weights must be constant uint8");
  const auto bytes = b[packed].constant.values<uint8_t>();
  const int64_t row_bytes = std::ssize(bytes) / rows;
  require(count <= row_bytes * 8 / bits, "{} bytes do not hold {} rows of {} values", bytes.size(), rows, count);
  const Tensor fields(DataType::UInt8, {rows, count});
  uint8_t* field = fields.values<uint8_t>().data();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t bit = 0; bit < count * bits; bit += bits) {
      *field++ = bytes[row * row_bytes + bit / 8] >> (bit % 8) & ((1 << bits) - 1);
    }
  }
  return b.constant(fields);
}

/// Weights of 2, 4 or 8 bits, with a scale per block along the depth.
ValueId read_matmul_n_bits(Import& n) {
  Builder& b = n.b;
  n.ignore("accuracy_level");  // how coarsely the input may be rounded, which it is not here
  const int64_t depth = n.get<int64_t>("K"), outputs = n.get<int64_t>("N"), bits = integer(n, "bits", 4);
  const int64_t block = n.get<int64_t>("block_size");
  require(depth > 0 && outputs > 0 && block > 0, "its K, N and block_size must be positive");
  if (bits != 2 && bits != 4 && bits != 8) refuse("weights of {} bits are not supported", bits);
  if (n.optional_input(4) != kNone) refuse("g_idx is not supported");
  const ValueId stored = unpacked(b, n[1], bits, outputs, depth);
  const int64_t blocks = (depth - 1) / block + 1;
  ValueId zero = n.optional_input(3);
  if (zero == kNone) {
    zero = b.scalar_like(stored, 1 << (bits - 1));
  } else {
    zero =
        is_float(b.type(zero).dtype) ? reshape(b, zero, {outputs, blocks}) : unpacked(b, zero, bits, outputs, blocks);
  }
  const ValueId weights = dequantize(b, stored, {reshape(b, n[2], {outputs, blocks}), zero, 1, block});
  return plus_optional(n, b.add(Conv{}, {n[0], cast(b, weights, b.type(n[0]))}), 5);
}

}  // namespace

Rows quantized_operator_rows() {
  return {
      {"ConvInteger", read_conv_integer},
      {"MatMulInteger", read_matmul_integer},
      {"QLinearConv", read_conv},
      {"QLinearMatMul", read_matmul},
      {"com.microsoft:DynamicQuantizeMatMul", read_dynamic_matmul},
      {"com.microsoft:MatMulIntegerToFloat", read_matmul_integer_to_float},
      {"com.microsoft:MatMulNBits", read_matmul_n_bits},
      {"com.microsoft:QGemm", read_gemm},
      binary("com.microsoft:QLinearAdd", Binary::Add),
      unary("com.microsoft:QLinearAveragePool", average),
      {"com.microsoft:QLinearConcat", read_concat},
      unary("com.microsoft:QLinearGlobalAveragePool", global_average),
      unary("com.microsoft:QLinearLeakyRelu", leaky_relu),
      binary("com.microsoft:QLinearMul", Binary::Mul),
      unary("com.microsoft:QLinearSigmoid", sigmoid),
      unary("com.microsoft:QLinearSoftmax", softmax),
      {"com.microsoft:QLinearWhere", read_where},
  };
}

}  // namespace nnferry::onnx
