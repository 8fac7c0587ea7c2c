// Dequantising Casts sink towards the outputs, and each quantising Cast takes in the ops between it and them.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/rounded.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

const Encoding kFloat32{DataType::Float32};

/// Whether integer kernels take activations like these.
bool suits_activations(const Encoding& type) {
  using enum DataType;
  return (type.dtype == Int8 || type.dtype == UInt8 || type.dtype == Int16) && type.quantization.scales.size() == 1 &&
         type.quantization.scales[0] > 0;
}

/// The quantised value of which `id` is the float32 form, or kNone.
ValueId stored_form(const Rewriter& r, ValueId id) {
  const Node* widening = r.producer<Cast>(id);
  const bool fits = widening != nullptr && r.type(id).encoding() == kFloat32 && r.type(widening->inputs[0]).quantized();
  return fits ? widening->inputs[0] : kNone;
}

/// The elements of a constant, compact or not. Empty for a computed value.
Tensor constant_behind(const Rewriter& r, ValueId id) {
  const ValueId stored = stored_form(r, id);
  return r[stored != kNone ? stored : id].constant;
}

double largest_gap(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = to_vector<double>(a), right = to_vector<double>(b);
  double largest = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    const double gap = std::abs(left[i] - right[i]);
    largest = std::isnan(gap) ? Clamp::kNoBound : std::max(largest, gap);
  }
  return largest;
}

/// Computes float values in one encoding, without any float op. Each function gives kNone where that cannot be done.
class Rounding {
 public:
  Rounding(Rewriter& r, Encoding result, double bias_slack) : r_(r), result_(std::move(result)), slack_(bias_slack) {}

  ValueId of_value(ValueId id) {
    if (const ValueId stored = stored_form(r_, id); stored != kNone) {
      return r_.is_constant(stored) || suits_activations(r_.type(stored)) ? cast(r_, stored, result_) : kNone;
    }
    if (r_.is_constant(id)) return cast(r_, id, result_);
    if (!r_.has_one_use(id) || r_.producer(id) == nullptr || depth_ == kDeepest) return kNone;
    ++depth_;
    const ValueId rounded = of_node(*r_.producer(id));
    --depth_;
    return rounded;
  }

  ValueId of_node(const Node& node) {
    const Op& op = node.op;
    if (r_.type(node.output()).encoding() != kFloat32) return kNone;
    if (op.is<Clamp>()) return of_clamp(*op.as<Clamp>(), node.inputs[0]);
    if (op.is<Conv>()) return of_product(node, node.input(Conv::kBias));
    if (const std::vector<size_t> picked = picked_operands(node); !picked.empty()) return of_choice(node, picked);
    if (const ValueId biased = of_biased_product(node); biased != kNone) return biased;
    if (op.is<Unary, Softmax, Pool, Resize, Reduce>()) return of_arithmetic(node, 1);
    const auto* binary = op.as<Binary>();
    const bool is_slope = binary != nullptr && binary->kind == Binary::PRelu && r_[node.inputs[1]].uniform_value();
    return op.is<Binary, MatMul>() ? of_arithmetic(node, is_slope ? 1 : 2) : kNone;
  }

 private:
  ValueId activation(ValueId id) const {
    const ValueId stored = stored_form(r_, id);
    const bool fits = stored != kNone && suits_activations(r_.type(stored)) && r_.type(stored).dtype == result_.dtype;
    return fits ? stored : kNone;
  }

  /// The first `count` operands must be quantised.
  ValueId of_arithmetic(const Node& node, size_t count) {
    ValueIds inputs = node.inputs;
    for (ValueId& id : std::span(inputs).first(count)) {
      if ((id = activation(id)) == kNone) return kNone;
    }
    return r_.add(node.op, inputs, result_);
  }

  ValueId of_choice(const Node& node, const std::vector<size_t>& picked) {
    ValueIds inputs = node.inputs;
    for (const size_t i : picked) {
      if ((inputs[i] = of_value(inputs[i])) == kNone) return kNone;
    }
    return r_.add(node.op, inputs);
  }

  /// Rounding keeps the order of numbers, so it may come before a clamp as well as after it.
  ValueId of_clamp(Clamp clamp, ValueId x) {
    const auto rounded = [&](float bound) {
      const Tensor stored = Tensor::scalar(bound).converted(result_.dtype, result_.quantization);
      return to_vector<int64_t>(Tensor(stored.dtype(), {}, stored.buffer()))[0];
    };
    if (std::pair(rounded(clamp.low), rounded(clamp.high)) == integer_range(result_.dtype)) return of_value(x);
    const ValueId operand = activation(x) != kNone ? activation(x) : of_value(x);
    return operand != kNone ? r_.add(clamp, {operand}, result_) : kNone;
  }

  ValueId of_biased_product(const Node& sum) {
    if (!sum.op.is<Binary>() || sum.op.as<Binary>()->kind != Binary::Add) return kNone;
    for (const int side : {0, 1}) {
      const Node* product = r_.sole_producer<Conv>(sum.inputs[side]);
      const Tensor bias = constant_behind(r_, sum.inputs[1 - side]);
      if (product == nullptr || product->input(Conv::kBias) != kNone || !bias) continue;
      const Dims& dims = r_.type(product->output()).dims;
      const bool along_channels = bias.size() == dims.back() && (bias.size() == 1 || bias.shape().back() > 1);
      if (along_channels && bias.rank() <= std::ssize(dims)) return of_product(*product, sum.inputs[1 - side]);
    }
    return kNone;
  }

  ValueId of_product(const Node& node, ValueId bias) {
    const ValueId x = activation(node.inputs[Conv::kInput]), weights = stored_form(r_, node.inputs[Conv::kWeights]);
    if (x == kNone || !r_.is_constant(weights) || node.input(Conv::kScale) != kNone) return kNone;
    const Quantization& q = r_.type(weights).quantization;
    if (element_size(r_.type(weights).dtype) != 1 || (q.per_channel() && q.axis != node.op.as<Conv>()->output_axis())) {
      return kNone;
    }
    ValueIds inputs = node.inputs;
    inputs.resize(std::max<size_t>(inputs.size(), Conv::kBias + 1), kNone);
    inputs[Conv::kInput] = x;
    inputs[Conv::kWeights] = weights;
    if (bias != kNone && (inputs[Conv::kBias] = integer_bias(bias, r_.type(x), r_.type(weights))) == kNone)
      return kNone;
    return r_.add(node.op, inputs, result_);
  }

  ValueId integer_bias(ValueId bias, const Type& x, const Type& weights) {
    const Tensor given = constant_behind(r_, bias);
    if (!given) return kNone;
    const Tensor real = given.converted(DataType::Float64).reshaped({given.size()});
    const Encoding sums = sum_encoding(x, weights);
    const Tensor stored = real.converted(sums.dtype, sums.quantization);
    const double gap = largest_gap(real, stored);
    const bool saturates = gap > std::ranges::max(sums.quantization.scales);
    return saturates || gap > slack_ * result_.quantization.scales[0] ? kNone : r_.constant(stored);
  }

  /// Each level takes stack. A longer chain of ops stays in floats, as the file has it.
  static constexpr int kDeepest = 64;

  Rewriter& r_;
  const Encoding result_;
  const double slack_;
  int depth_ = 0;
};

/// An op that picks among quantised values of one encoding does so before they are dequantised or lose their scale.
ValueId sink_unwrapping(Rewriter& r, const Node& node) {
  const std::vector<size_t> picked = node.op.is<ShapeOf>() ? std::vector<size_t>{0} : picked_operands(node);
  const Node* first = picked.empty() ? nullptr : r.producer(node.inputs[picked[0]]);
  if (first == nullptr || !first->op.is<Cast, Reinterpret>()) return kNone;
  const Encoding stored = r.type(first->inputs[0]), seen = r.type(first->output());
  const bool dequantizes = first->op.is<Cast>();
  if (!suits_activations(stored) || seen != (dequantizes ? kFloat32 : Encoding{stored.dtype})) return kNone;
  ValueIds inputs = node.inputs;
  for (const size_t i : picked) {
    const Node* source = r.producer(inputs[i]);
    if (source != nullptr && source->op.name() == first->op.name() && r.type(source->inputs[0]).encoding() == stored) {
      inputs[i] = source->inputs[0];
    } else if (r.is_constant(inputs[i])) {
      const Tensor given = r[inputs[i]].constant;
      inputs[i] = r.add(dequantizes ? Op(Cast{stored}) : Op(Reinterpret{stored}), {inputs[i]});
      const Tensor& kept = r[inputs[i]].constant;
      if (dequantizes && largest_gap(given, kept.converted(DataType::Float32)) > 0) return kNone;
    } else {
      return kNone;
    }
  }
  const ValueId result = r.add(node.op, inputs);
  return node.op.is<ShapeOf>() ? result : r.add(first->op, {result});
}

ValueId fold_rounding(Rewriter& r, const Node& node, double bias_slack) {
  if (const auto* note = node.op.as<Rounded>()) {
    // The format's own arithmetic uses the unrounded value too, and goes away with the note.
    const Node* source = r.producer(node.inputs[1]);
    const ValueId folded = source != nullptr ? Rounding(r, note->grid, bias_slack).of_node(*source) : kNone;
    return cast(r, folded != kNone ? folded : cast(r, node.inputs[0], note->grid), kFloat32);
  }
  const auto* narrowing = node.op.as<Cast>();
  if (narrowing == nullptr || !suits_activations(narrowing->to) || r.type(node.inputs[0]).encoding() != kFloat32) {
    return kNone;
  }
  return Rounding(r, narrowing->to, bias_slack).of_value(node.inputs[0]);
}

}  // namespace

Encoding sum_encoding(const Encoding& input, const Encoding& weights) {
  Quantization q{weights.quantization.scales, std::vector<int64_t>(weights.quantization.scales.size())};
  for (float& scale : q.scales) scale *= input.quantization.scales[0];
  return {input.dtype == DataType::Int16 ? DataType::Int64 : DataType::Int32, q};
}

std::vector<size_t> picked_operands(const Node& node) {
  const Op& op = node.op;
  if (op.is<Select>()) return {1, 2};
  if (op.is<Pad>() && op.as<Pad>()->mode == Pad::Constant) return {0, 2};
  const auto* binary = op.as<Binary>();
  if (op.is<Concat>() || (binary != nullptr && (binary->kind == Binary::Max || binary->kind == Binary::Min))) {
    std::vector<size_t> all(node.inputs.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  const auto* reduce = op.as<Reduce>();
  const bool picks = op.is<Reshape, Transpose, Slice, Pad, Tile, Broadcast, BlockMove, Gather, GatherNd>() ||
                     (op.is<Pool>() && op.as<Pool>()->kind == Pool::Max) ||
                     (op.is<Resize>() && op.as<Resize>()->method == Resize::Nearest) ||
                     (reduce != nullptr && (reduce->kind == Reduce::Max || reduce->kind == Reduce::Min));
  return picks ? std::vector<size_t>{0} : std::vector<size_t>();
}

ValueId compact_matmul_as_dense(Rewriter& r, const Node& node) {
  const auto* how = node.op.as<MatMul>();
  if (how == nullptr || how->transpose_a || r.type(node.inputs[1]).rank() != 2) return kNone;
  if (!r.is_constant(stored_form(r, node.inputs[1]))) return kNone;
  return r.add(Conv{{}, how->transpose_b ? Conv::OutputsFirst : Conv::OutputsLast}, node.inputs);
}

Graph fold_quantization(Graph graph, double bias_slack) {
  // The fold comes first, since the cleanup would drop the notes on fake quantisations.
  const Rule fold = [=](Rewriter& r, const Node& node) { return fold_rounding(r, node, bias_slack); };
  const Rules rules =
      Rules{fold} + cleanup_rules() + activation_rules() +
      Rules{merge_reinterpretations, rearrange_compact_weights, compact_matmul_as_dense, sink_unwrapping};
  return rewrite(std::move(graph), rules, Builder::Weights::KeptCompact);
}

}  // namespace nnferry
