#include "engine/steps/fused_step.h"

#include <algorithm>

#include "engine/prepare.h"

namespace nnferry {

using kernels::Activation;

std::optional<Activation> activation_of(const Op& op) {
  if (!op.is<Unary>()) return {};
  switch (op.as<Unary>()->kind) {
    case Unary::HardSwish: return Activation::HardSwish;
    case Unary::Sigmoid: return Activation::Sigmoid;
    case Unary::Silu: return Activation::Silu;
    case Unary::Tanh: return Activation::Tanh;
    case Unary::Exp: return Activation::Exp;
    case Unary::Abs: return Activation::Abs;
    case Unary::Neg: return Activation::Neg;
    case Unary::Sqrt: return Activation::Sqrt;
    case Unary::Rsqrt: return Activation::Rsqrt;
    case Unary::Gelu: return Activation::Gelu;
    default: return {};
  }
}

FusedStep::FusedStep(const Site& site, Abilities abilities)
    : is_float_(!site.output().quantized()),
      element_bytes_(is_float_ ? 4 : 1),
      channels_(site.output().rank() == 0 ? 1 : site.output().dims.back().value()),
      output_pixel_(channels_ * element_bytes_),
      abilities_(abilities) {
  inputs = {site.node.inputs[0]};
  if (site.node.op.is<Binary>()) inputs.push_back(site.node.inputs[1]);
  own_inputs_ = inputs.size();
  output = site.node.output();
  rows = row_count(site.output().shape());
  operations = site.output().count();
  epilogue_.low = is_float_ ? -Clamp::kNoBound : 0;
  epilogue_.high = is_float_ ? Clamp::kNoBound : 255;
  if (!is_float_) epilogue_.zero_point = static_cast<float>(site.output().quantization.zero_points[0]);
  if (site.node.op.is<Unary, Clamp>()) take_in_float(site, site.node);
  while (const Node* next = site.sole_readers[output]) {
    if (site.graph.type(next->output()).dims != site.output().dims) break;
    if (!(is_float_ ? take_in_float(site, *next) : take_in_bytes(site, *next))) break;
    output = next->output();
  }
}

bool FusedStep::take_residual(const Site& site, const Node& next) {
  if (!abilities_.residual || residual_ != kNone || !next.op.is<Binary>() || next.op.as<Binary>()->kind != Binary::Add)
    return false;
  const ValueId other = next.inputs[next.inputs[0] == output ? 1 : 0];
  const Type &type = site.graph.type(other), &sum = site.graph.type(next.output());
  if (type.dims != sum.dims || (!is_float_ && !(is_quantized_byte(type) && is_quantized_byte(sum)))) return false;
  inputs.push_back(residual_ = other);
  return true;
}

/// The epilogue has one order: residual, activation, clamp.
bool FusedStep::take_in_float(const Site& site, const Node& next) {
  if (Clamp{epilogue_.low, epilogue_.high} != Clamp{}) return false;
  if (const auto* clamp = next.op.as<Clamp>()) {
    epilogue_.low = clamp->low;
    epilogue_.high = clamp->high;
    return true;
  }
  if (epilogue_.activation != Activation::None) return false;
  if (const auto activation = activation_of(next.op)) {
    epilogue_.activation = *activation;
    return true;
  }
  if (abilities_.channels && next.op.is<Binary>() && next.op.as<Binary>()->kind == Binary::PRelu) {
    const Tensor& slopes = site.graph.values[next.inputs[1]].constant;
    if (!slopes || (slopes.size() != 1 && (slopes.size() != channels_ || slopes.shape().back() != channels_)))
      return false;
    slopes_ = to_vector<float>(slopes);
    slopes_.resize(channels_, slopes_[0]);
    epilogue_.activation = Activation::PRelu;
    repeat_slopes(1);
    return true;
  }
  return take_residual(site, next);
}

bool FusedStep::take_in_bytes(const Site& site, const Node& next) {
  if (const auto* lookup = next.op.as<Lookup>()) {
    const int first = lookup->entries()[0], last = lookup->entries()[255];
    for (int i = 0; i < 256; ++i) {
      if (lookup->entries()[i] != std::min(std::max(i, first), last)) return false;
    }
    for (float* bound : residual_ == kNone ? std::array{&epilogue_.low, &epilogue_.high}
                                           : std::array{&epilogue_.sum.low, &epilogue_.sum.high}) {
      *bound = lookup->entries()[static_cast<int>(*bound)];
    }
    return true;
  }
  if (!is_quantized_byte(site.graph.type(output)) || !take_residual(site, next)) return false;
  const Quantization &own = site.graph.type(output).quantization, &other = site.graph.type(residual_).quantization,
                     &sum = site.graph.type(next.output()).quantization;
  const double own_scale = double{own.scales[0]} / sum.scales[0], other_scale = double{other.scales[0]} / sum.scales[0];
  const auto zero = [](const Quantization& q) { return static_cast<double>(q.zero_points[0]); };
  const double offset = zero(sum) - zero(own) * own_scale - zero(other) * other_scale;
  epilogue_.sum = {static_cast<float>(own_scale), static_cast<float>(other_scale), static_cast<float>(offset), 0, 255};
  return true;
}

void FusedStep::repeat_slopes(int64_t times) {
  if (slopes_.empty()) return;
  slopes_.resize(times * channels_ + kVectorSlack);
  for (int64_t i = channels_; i < times * channels_; ++i) slopes_[i] = slopes_[i - channels_];
  epilogue_.slopes = slopes_.data();
}

bool FusedStep::spread_output(int64_t pixel_bytes) {
  if (abilities_.channels) output_pixel_ = pixel_bytes;
  return abilities_.channels;
}

kernels::Target FusedStep::target(const Frame& frame, int64_t pixel) const {
  const int64_t dense = channels_ * element_bytes_;
  return {frame[output] + pixel * output_pixel_, output_pixel_,
          residual_ == kNone ? nullptr : frame[residual_] + pixel * dense, dense, &epilogue_};
}

std::optional<Interval> FusedStep::with_residual(ValueId input, Interval rows, std::optional<Interval> own) const {
  if (input != residual_) return own;
  if (std::ranges::count(std::span(inputs).first(own_inputs_), input) == 0) return rows;
  if (!own) return {};
  return Interval{std::min(own->begin, rows.begin), std::max(own->end, rows.end)};
}

kernels::Affine FusedStep::input_to_output(const Site& site) {
  const Quantization &from = site.input().quantization, &to = site.output().quantization;
  if (from.empty()) return {1, 0};
  return {from.scales[0] / to.scales[0], -static_cast<float>(from.zero_points[0])};
}

}  // namespace nnferry
