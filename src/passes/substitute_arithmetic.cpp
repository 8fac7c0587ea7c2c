#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/detection.h"
#include "ops/idioms.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "passes/rules.h"
#include "passes/substitutes.h"

namespace nnferry {
namespace {

using enum Binary::Kind;
const Encoding kFloat{DataType::Float32}, kInt32{DataType::Int32}, kInt64{DataType::Int64}, kBool{DataType::Bool};

ValueId power(Builder& b, ValueId x, double exponent) {
  constexpr double kMostFactors = 64;
  if (exponent < 0) return b.binary(Div, b.scalar_like(x, 1), power(b, x, -exponent));
  if (exponent == 1) return x;
  if (exponent == 0.5) return b.unary(Unary::Sqrt, x);
  if (exponent != std::floor(exponent) || exponent > kMostFactors) {
    return b.unary(Unary::Exp, with_number(b, Mul, b.unary(Unary::Log, x), exponent));
  }
  const ValueId half = power(b, x, std::floor(exponent / 2)), even = b.binary(Mul, half, half);
  return std::fmod(exponent, 2) == 0 ? even : b.binary(Mul, even, x);
}

/// Div truncates, which is one too high where the remainder and the divisor differ in sign.
ValueId floor_quotient(Builder& b, ValueId x, ValueId y) {
  const ValueId quotient = b.binary(Div, x, y), rest = b.binary(Sub, x, b.binary(Mul, quotient, y));
  const ValueId signs_differ = b.binary(NotEqual, with_number(b, Less, rest, 0), with_number(b, Less, y, 0));
  return b.binary(Sub, quotient, cast(b, b.binary(And, with_number(b, NotEqual, rest, 0), signs_differ), kInt32));
}

ValueId expand_binary(Rewriter& r, Binary::Kind kind, ValueId x, ValueId y) {
  const Encoding type = r.type(x);
  if (kind == Pow && type == kFloat && r.type(y).rank() <= r.type(x).rank() && element_count(r.type(y).dims) == 1) {
    const double exponent = r[y].uniform_value().value_or(0);
    // The logarithm would lose the powers of negative numbers.
    const bool is_large_whole = exponent == std::floor(exponent) && std::abs(exponent) > 64;
    return std::isnormal(exponent) && !is_large_whole ? power(r, x, exponent) : kNone;
  }
  if (type == kBool && (kind == Equal || kind == NotEqual))
    return r.binary(kind, cast(r, x, kInt32), cast(r, y, kInt32));
  if (type == kFloat && kind == FloorDiv) return r.unary(Unary::Floor, r.binary(Div, x, y));
  if (type != kInt32) return kNone;
  if (kind == FloorDiv) return floor_quotient(r, x, y);
  return kind == FloorMod ? r.binary(Sub, x, r.binary(Mul, floor_quotient(r, x, y), y)) : kNone;
}

bool is_small(const Encoding& type) {
  return !type.quantized() && !is_float(type.dtype) && element_size(type.dtype) <= 2 && type.dtype != DataType::String;
}

}  // namespace

ValueId expand_arithmetic(Rewriter& r, const Node& node) {
  const ValueId x = node.inputs[0];
  const Encoding type = r.type(node.output());
  if (const auto* binary = node.op.as<Binary>()) return expand_binary(r, binary->kind, x, node.inputs[1]);
  if (const auto* reduce = node.op.as<Reduce>(); reduce != nullptr && type == kBool) {
    const Reduce extreme{reduce->kind == Reduce::All ? Reduce::Min : Reduce::Max, reduce->axes, reduce->keep_dims};
    return with_number(r, Greater, r.add(extreme, {cast(r, x, kFloat)}), 0);
  }
  if (node.op.is<Select>() && type == kInt32) {
    const ValueId chosen = cast(r, x, kInt32), other = r.binary(Sub, r.scalar_like(chosen, 1), chosen);
    return r.binary(Add, r.binary(Mul, chosen, node.inputs[1]), r.binary(Mul, other, node.inputs[2]));
  }
  const auto* unary = node.op.as<Unary>();
  if (unary == nullptr || (type != kFloat && type != kInt32)) return kNone;
  if (unary->kind == Unary::Sign) {
    return r.binary(Sub, cast(r, with_number(r, Greater, x, 0), type), cast(r, with_number(r, Less, x, 0), type));
  }
  if (unary->kind == Unary::Ceil) return r.unary(Unary::Neg, r.unary(Unary::Floor, r.unary(Unary::Neg, x)));
  if (unary->kind == Unary::Elu) {
    const ValueId below = with_number(r, Sub, r.unary(Unary::Exp, with_number(r, Min, x, 0)), 1);
    return r.binary(Add, with_number(r, Max, x, 0), below);
  }
  if (type != kInt32) return kNone;
  if (unary->kind == Unary::Abs) return r.binary(Max, x, r.unary(Unary::Neg, x));
  return unary->kind == Unary::Neg ? r.binary(Sub, r.scalar_like(x, 0), x) : kNone;
}

ValueId widen_constant(Rewriter& r, const Node& node) {
  if (!node.op.is<Cast>() || !r.is_constant(node.inputs[0])) return kNone;
  const Type& to = r.type(node.output());
  return r.constant(r[node.inputs[0]].constant.converted(to.dtype, to.quantization));
}

ValueId narrow_integers(Rewriter& r, const Node& node) {
  if (const auto* arg = node.op.as<ArgReduce>(); arg != nullptr && arg->dtype == DataType::Int64) {
    return cast(r, r.add(ArgReduce{arg->greatest, arg->axis, DataType::Int32}, node.inputs), kInt64);
  }
  const auto narrow_source = [&](ValueId id) {
    const Node* widening = r.producer<Cast>(id);
    return widening != nullptr && r.type(widening->inputs[0]).encoding() == kInt32 ? widening->inputs[0] : kNone;
  };
  if (r.type(node.inputs[0]).encoding() == kInt64 && node.op.is<Cast>()) {
    const ValueId source = narrow_source(node.inputs[0]);
    return source == kNone ? kNone : cast(r, source, r.type(node.output()));
  }
  // Sizes fit, as no tensor of these runtimes has more elements than an int32 counts.
  if (!node.op.is<Binary>() || r.type(node.inputs[0]).encoding() != kInt64 || !r[node.output()].tracked) return kNone;
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) {
    const Dims entries = r[id].entries();
    if (std::ranges::any_of(entries, [](Dim entry) { return entry.known() && std::abs(entry.value()) > INT32_MAX; })) {
      return kNone;
    }
    id = cast(r, id, kInt32);
  }
  return cast(r, r.add(node.op, inputs), r.type(node.output()));
}

ValueIds compute_in_floats(Rewriter& r, const Node& node) {
  if (node.op.is<Cast>() || node.op.is_view() || (node.op.returns_results() && !node.op.is<Detect>())) return {};
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) {
    if (id == kNone || !r.type(id).quantized()) continue;
    // No runtime dequantises the wide integers of a bias.
    const bool is_bias = r.is_constant(id) && element_size(r.type(id).dtype) > 2;
    id = is_bias ? r.constant(r[id].constant.converted(DataType::Float32)) : cast(r, id, kFloat);
  }
  const std::vector<size_t> picked = node.op.is<ArgReduce>() ? std::vector<size_t>{0} : picked_operands(node);
  for (const size_t operand : picked) {
    if (is_small(r.type(inputs[operand]))) inputs[operand] = cast(r, inputs[operand], kFloat);
  }
  if (inputs == node.inputs) return {};
  ValueIds results = r.add_all(node.op, inputs);
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(r, results[i], r.type(node.outputs[i]));
  return results;
}

ValueId convert_by_arithmetic(Rewriter& r, const Node& node) {
  if (!node.op.is<Cast>()) return kNone;
  const ValueId x = node.inputs[0];
  const Encoding from = r.type(x), to = r.type(node.output());
  if (to == kBool && (from == kFloat || from == kInt32)) return with_number(r, NotEqual, x, 0);
  const bool is_byte = from == Encoding{DataType::Int8} || from == Encoding{DataType::UInt8};
  if (is_byte || from == Encoding{DataType::Int16}) {
    const ValueId real = cast(r, r.add(Reinterpret{{from.dtype, {{1}, {0}}}}, {x}), kFloat);
    // Only from an integer does a cast wrap around.
    return is_float(to.dtype) || to.quantized() ? cast(r, real, to) : cast(r, cast(r, real, kInt32), to);
  }
  if (from.quantized() && to.quantized()) return cast(r, cast(r, x, kFloat), to);
  const bool is_unit = from.quantized() && from.quantization == Quantization{{1}, {0}};
  return (from == kFloat || to == kFloat) && !is_unit ? expand_scaling(r, node) : kNone;
}

}  // namespace nnferry
