// LiteRT's integer kernels take only some types and scales. Other quantised ops are computed in floats between a
// DEQUANTIZE and a QUANTIZE, which is what they mean.
#include <algorithm>

#include "formats/tflite/rules_quantization.h"
#include "formats/tflite/table.h"
#include "ops/image.h"
#include "passes/quantization.h"
#include "passes/rules.h"

namespace nnferry::tflite {
namespace {

bool all_zero_at(const Encoding& type, int64_t zero_point) {
  return std::ranges::all_of(type.quantization.zero_points, [&](int64_t zero) { return zero == zero_point; });
}

bool is_one_of(auto value, auto... choices) { return ((value == choices) || ...); }

/// The result must have this scale, to within what the kernels accept, and this zero point.
bool has_grid(const Encoding& result, double scale, int64_t zero_point) {
  return std::abs(result.quantization.scales[0] / scale - 1) < 1e-3 && all_zero_at(result, zero_point);
}

bool has_kernel(const Conv& conv, const Type& x, const Type& weights) {
  if (conv.window.rank() > 2 || !weights.quantized()) return false;
  if (x.dtype == Dtype::UInt8) return weights.dtype == Dtype::UInt8 && !weights.quantization.per_channel();
  const bool is_int4 = weights.dtype == Dtype::Int4 && x.dtype == Dtype::Int8 && !conv.transposed;
  const bool takes_zero_point = conv.window.rank() == 0 && !weights.quantization.per_channel();
  return (weights.dtype == Dtype::Int8 || is_int4) && (all_zero_at(weights, 0) || takes_zero_point);
}

bool has_kernel(const Unary& unary, const Encoding& result) {
  using enum Unary::Kind;
  const bool is_wide = result.dtype == Dtype::Int16, is_unsigned = result.dtype == Dtype::UInt8;
  switch (unary.kind) {
    case Sigmoid: return is_wide ? has_grid(result, 0x1p-15, 0) : has_grid(result, 0x1p-8, is_unsigned ? 0 : -128);
    case Tanh: return is_wide ? has_grid(result, 0x1p-15, 0) : has_grid(result, 0x1p-7, is_unsigned ? 128 : 0);
    case Elu: return result.dtype == Dtype::Int8;
    default:
      return (is_one_of(unary.kind, HardSwish, Gelu, GeluTanh) && !is_wide) ||
             (is_one_of(unary.kind, Abs, Sqrt, Rsqrt, Exp, Log) && !is_unsigned);
  }
}

bool has_kernel(const Softmax& softmax, const Type& x, const Encoding& result) {
  const auto [least, greatest] = integer_range(result.dtype);
  if (softmax.log) return result.dtype != Dtype::Int16 && has_grid(result, 0x1p-4, greatest);
  if (x.dtype == Dtype::Int16) return has_grid(result, 0x1p-15, 0);
  return has_grid(result, 1.0 / static_cast<double>(greatest - least + 1), least);
}

bool has_kernel(const Builder& b, const Node& node) {
  const Op& op = node.op;
  const Type &x = b.type(node.inputs[0]), &result = b.type(node.output());
  if (const auto* softmax = op.as<Softmax>()) return has_kernel(*softmax, x, result);
  const auto is_offset = [&](ValueId id) {
    return id != kNone && b.type(id).dtype == Dtype::Int16 && !all_zero_at(b.type(id), 0);
  };
  const bool rescales = picked_operands(node).empty() && !op.is<Pool, Resize>();
  if (rescales && (is_offset(node.output()) || std::ranges::any_of(node.inputs, is_offset))) return false;
  if (const auto* conv = op.as<Conv>()) return has_kernel(*conv, x, b.type(node.inputs[Conv::kWeights]));
  if (const auto* unary = op.as<Unary>()) return has_kernel(*unary, result);
  if (const auto* pool = op.as<Pool>(); pool != nullptr && pool->kind == Pool::Average) {
    if (pool->window.has_explicit_padding()) return false;  // what is left of it is not "same" padding
  }
  if (op.is<Pool, Resize>()) return x.encoding() == result.encoding();
  if (op.is<MatMul>()) return x.dtype != Dtype::UInt8;
  if (const auto* reduce = op.as<Reduce>()) return reduce->kind != Reduce::Product || x.dtype != Dtype::UInt8;
  const Binary::Kind kind = op.as<Binary>()->kind;
  if (kind == Binary::SquaredDifference) return x.dtype == Dtype::Int8;
  if (kind == Binary::PRelu) return x.dtype != Dtype::Int16 || !b.type(node.inputs[1]).quantized();
  return !is_one_of(kind, Binary::Pow, Binary::FloorDiv, Binary::FloorMod);
}

}  // namespace

Graph with_fitting_signs(Graph graph) {
  bool needs_signed = false, needs_unsigned = false;
  for (const Node& node : graph.nodes) {
    if (!node.op.is<Conv, MatMul>()) continue;
    const Type &x = graph.type(node.inputs[0]), &weights = graph.type(node.inputs[1]);
    if (x.dtype != Dtype::UInt8 || !x.quantized()) continue;
    if (node.op.is<MatMul>() || !has_kernel(*node.op.as<Conv>(), x, weights)) {
      needs_signed |= node.op.is<MatMul>() || all_zero_at(weights, weights.dtype == Dtype::UInt8 ? 128 : 0);
    } else {
      needs_unsigned |= node.op.as<Conv>()->window.rank() > 0 && !all_zero_at(weights, 128);
    }
  }
  if (!needs_signed || needs_unsigned) return graph;
  return rewrite(std::move(graph), signed_activation_rules(), Builder::Weights::KeptCompact);
}

ValueId unfold_without_kernel(Rewriter& r, const Node& node) {
  if (!node.op.is<Conv, MatMul, Unary, Binary, Softmax, Pool, Resize, Reduce>()) return kNone;
  if (!r.type(node.inputs[0]).quantized() || !r.type(node.output()).quantized() || has_kernel(r, node)) return kNone;
  if (const ValueId average = average_as_convolution(r, node); average != kNone) return average;
  // DEQUANTIZE does not take the integers of a bias.
  Node unfolded = node;
  if (const ValueId bias = node.op.is<Conv>() ? node.input(Conv::kBias) : kNone; r.is_constant(bias)) {
    unfolded.inputs[Conv::kBias] = r.constant(r[bias].constant.converted(Dtype::Float32));
  }
  return unfold_quantization(r, unfolded).values[0];
}

}  // namespace nnferry::tflite
