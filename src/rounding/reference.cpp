// Whether a factor is worked out in float or in double decides its last bits, and so follows the kernels each time.
#include "rounding/reference.h"

#include <cmath>

#include "ops/compose.h"
#include "ops/image.h"
#include "passes/quantization.h"
#include "rounding/fixed_point.h"
#include "rounding/integers.h"
#include "rounding/recurrent.h"

namespace nnferry {
namespace {

using namespace fixed_point;  // NOLINT(google-build-using-namespace)

/// Gives the result as counts of steps from its zero point. Sums are left to plain evaluation, in types that hold them.
using Kernel = Tensor (*)(const Op& op, Inputs in, const Encoding& result);

float scale_of(const Encoding& type) { return type.quantization.scales[0]; }
double ratio(const Tensor& x, const Encoding& result) { return static_cast<double>(scale_of(x)) / scale_of(result); }
bool is_short(const Tensor& x) { return x.dtype() == DataType::Int16; }

Tensor multiply_weights(const Op& op, Inputs in, const Encoding& result) {
  std::vector<Tensor> operands(in.begin(), in.end());
  for (size_t i = 0; i < std::min<size_t>(in.size(), Conv::kScale); ++i) {
    if (in[i]) operands[i] = centred(in[i], DataType::Float64);
  }
  const auto* conv = op.as<Conv>();
  const bool is_dense = conv == nullptr || conv->window.rank() == 0;
  const bool has_float_product = (is_dense || in[0].dtype() == DataType::UInt8) && !in[1].quantization().per_channel();
  const bool has_narrow_sums = in.size() > Conv::kBias && in[Conv::kBias].dtype() == DataType::Int32;
  const Tensor sums = op.evaluate(operands).converted(DataType::Int64);
  std::vector<Multiplier> factors;
  for (int64_t channel = 0; channel < std::ssize(in[1].quantization().scales); ++channel) {
    const float x = scale_of(in[0]), w = scale_of(in[1], channel);
    factors.emplace_back((has_float_product ? x * w : static_cast<double>(x) * w) / scale_of(result));
  }
  return mapped(sums, [&, at = size_t{0}](int64_t sum) mutable {
    const Multiplier& factor = factors[at++ % factors.size()];
    return is_short(in[0]) && !has_narrow_sums ? factor.of_wide(sum) : factor(sum);
  });
}

/// Both operands are first brought to one fine scale.
Tensor add(const Op& op, Inputs in, const Encoding& result) {
  const bool squares = op.as<Binary>()->kind == Binary::SquaredDifference;
  const int64_t gain = 1 << (squares ? (is_short(in[0]) ? 0 : 7) : is_short(in[0]) ? 15 : 20);
  const double common = 2.0 * std::max(scale_of(in[0]), scale_of(in[1])), fine = common / static_cast<double>(gain);
  std::vector<Tensor> operands;
  for (const Tensor& operand : in) {
    const Multiplier factor(scale_of(operand) / common);
    operands.push_back(mapped(centred(operand), [&](int64_t x) { return factor(x * gain); }));
  }
  return mapped(op.evaluate(operands), Multiplier((squares ? fine * fine : fine) / scale_of(result)));
}

Tensor multiply(const Op& op, Inputs in, const Encoding& result) {
  const Multiplier factor(static_cast<double>(scale_of(in[0])) * scale_of(in[1]) / scale_of(result));
  return mapped(op.evaluate(std::array{centred(in[0]), centred(in[1])}), factor);
}

Tensor leak(const Op& /*op*/, Inputs in, const Encoding& result) {
  const float slope = to_vector<float>(in[1])[0];
  const Multiplier above(scale_of(in[0]) / scale_of(result)), below(scale_of(in[0]) * slope / scale_of(result));
  return mapped(centred(in[0]), [&](int64_t x) { return x >= 0 ? above(x) : below(x); });
}

Tensor leak_by_slopes(const Op& /*op*/, Inputs in, const Encoding& result) {
  const Tensor below = mapped(centred(in[0]), [](int64_t x) { return std::min<int64_t>(x, 0); });
  const Multiplier above(ratio(in[0], result));
  const Multiplier sloped(static_cast<double>(scale_of(in[0])) * scale_of(in[1]) / scale_of(result));
  return Op(Binary{Binary::Add})
      .evaluate(std::array{mapped(centred(in[0]), [&](int64_t x) { return above(std::max<int64_t>(x, 0)); }),
                           mapped(Op(Binary{Binary::Mul}).evaluate(std::array{below, centred(in[1])}), sloped)});
}

int64_t steps_of(float real, float scale) {
  constexpr float kBeyondAll = 1 << 20;
  return std::isnan(real) ? 0 : std::llround(std::clamp(real / scale, -kBeyondAll, kBeyondAll));
}

Tensor clamp(const Op& op, Inputs in, const Encoding& result) {
  const Multiplier factor(scale_of(in[0]) / scale_of(result));
  const int64_t low = steps_of(op.as<Clamp>()->low, scale_of(result));
  const int64_t high = std::max(low, steps_of(op.as<Clamp>()->high, scale_of(result)));
  return mapped(centred(in[0]), [&](int64_t x) { return std::clamp(factor(x), low, high); });
}

Tensor quantize(const Op& /*op*/, Inputs in, const Encoding& result) {
  if (!in[0].quantization().empty()) return mapped(centred(in[0]), Multiplier(ratio(in[0], result)));
  const float* real = in[0].values<float>().data();
  const Tensor steps(DataType::Int64, in[0].shape());
  std::ranges::generate(steps.values<int64_t>(), [&] { return steps_of(*real++, scale_of(result)); });
  return steps;
}

/// It is the stored values that are averaged, with ties away from zero.
Tensor average(const Op& op, Inputs in, const Encoding& result) {
  const Tensor stored = Tensor(in[0].dtype(), in[0].shape(), in[0].buffer()).converted(DataType::Float64);
  const Tensor means = op.evaluate(std::array{stored});
  for (double& x : means.values<double>()) x = std::round(x) - static_cast<double>(result.quantization.zero_points[0]);
  return means.converted(DataType::Int64);
}

Tensor sum_or_mean(const Op& op, Inputs in, const Encoding& result) {
  const Reduce& reduce = *op.as<Reduce>();
  const Tensor sums = Op(Reduce{Reduce::Sum, reduce.axes, reduce.keep_dims}).evaluate(std::array{centred(in[0])});
  const Multiplier factor(ratio(in[0], result));
  const bool divides = reduce.kind == Reduce::Mean && in[0].size() > 0;
  return mapped(sums, divides ? factor.divided_by(in[0].size() / sums.size()) : factor);
}

Tensor softmax(const Op& op, Inputs in, const Encoding& result) {
  const Tensor steps = centred(in[0]);
  const double scale = static_cast<double>(scale_of(in[0])) * op.as<Softmax>()->beta;
  for (int64_t first = 0; first < steps.size(); first += steps.shape().back()) {
    const std::span row = steps.values<int64_t>().subspan(first, steps.shape().back());
    if (is_short(in[0])) {
      softmax_of_shorts(row, scale);
    } else {
      softmax_of_bytes(row, scale, 8 * static_cast<int>(element_size(result.dtype)));
    }
  }
  return steps;
}

template <int64_t (*kOfByte)(int64_t, float), int64_t (*kOfShort)(int64_t, float)>
Tensor saturate(const Op& /*op*/, Inputs in, const Encoding& /*result*/) {
  return mapped(centred(in[0]), [&](int64_t x) { return (is_short(in[0]) ? kOfShort : kOfByte)(x, scale_of(in[0])); });
}

Tensor hard_swish(const Op& /*op*/, Inputs in, const Encoding& result) {
  return mapped(centred(in[0]), [&](int64_t x) { return hard_swish_of_byte(x, scale_of(in[0]), scale_of(result)); });
}

Tensor absolute(const Op& /*op*/, Inputs in, const Encoding& result) {
  const Multiplier factor(scale_of(in[0]) / scale_of(result));
  return mapped(centred(in[0]), [&](int64_t x) { return factor(std::abs(x)); });
}

/// Along one axis of an image, with positions in 1024ths of a pixel.
Tensor interpolate(const Tensor& x, int axis, int64_t size, Resize::Alignment alignment) {
  constexpr int64_t kPixel = 1024;
  Shape shape = x.shape();
  const int64_t before = std::exchange(shape[axis], size), inner = axis == 1 ? shape[2] * shape[3] : shape[3];
  const int64_t ends = alignment == Resize::Corners && size > 1 ? 1 : 0;
  const int64_t step = (kPixel * (before - ends) + (size - ends) / 2) / std::max<int64_t>(size - ends, 1);
  const Tensor result(DataType::Int64, shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t at = i / inner % size * step + (alignment == Resize::HalfPixel ? step / 2 - kPixel / 2 : 0);
    const int64_t low = std::clamp<int64_t>(at / kPixel, 0, before - 1);
    const int64_t high = std::min((at + kPixel - 1) / kPixel, before - 1), share = at - kPixel * low;
    const int64_t* line = &x.values<int64_t>()[i / inner / size * before * inner + i % inner];
    result.values<int64_t>()[i] = line[low * inner] * (kPixel - share) + line[high * inner] * share;
  }
  return result;
}

Tensor resize(const Op& op, Inputs in, const Encoding& result) {
  const Shape size = to_vector<int64_t>(in[1]);
  Tensor sums = Tensor(in[0].dtype(), in[0].shape(), in[0].buffer()).converted(DataType::Int64);
  for (const int axis : {1, 2}) sums = interpolate(sums, axis, size[axis - 1], op.as<Resize>()->alignment);
  return mapped(sums, [&](int64_t x) { return shifted_right(x, 20) - result.quantization.zero_points[0]; });
}

bool is_narrow(const Encoding& type) {
  const bool has_one_scale = type.quantization.scales.size() == 1 && type.quantization.scales[0] > 0;
  return has_one_scale &&
         (type.dtype == DataType::Int8 || type.dtype == DataType::UInt8 || type.dtype == DataType::Int16);
}

bool has_step(const Encoding& type, float step) { return std::abs(scale_of(type) / step - 1) < 1e-3f; }

Kernel kernel_for(const Unary& unary, const Encoding& x, const Encoding& result) {
  const bool is_wide = x.dtype == DataType::Int16;
  // Those for uint8 round the real result.
  const auto with_step = [&](float step) {
    return x.dtype != DataType::UInt8 && has_step(result, is_wide ? 0x1p-15f : step);
  };
  if (unary.kind == Unary::Sigmoid && with_step(0x1p-8f)) return saturate<sigmoid_of_byte, sigmoid_of_short>;
  if (unary.kind == Unary::Tanh && with_step(0x1p-7f)) return saturate<tanh_of_byte, tanh_of_short>;
  if (unary.kind == Unary::HardSwish && !is_wide && scale_of(x) < 128 * scale_of(result)) return hard_swish;
  return unary.kind == Unary::Abs ? absolute : nullptr;
}

Kernel kernel_for(const Binary& binary, const Type& x, const Type& y, const Type& result) {
  if (binary.kind == Binary::PRelu && !y.quantized() && element_count(y.dims) == 1 && x.dims == result.dims)
    return leak;
  if (!is_narrow(y)) return nullptr;
  switch (binary.kind) {
    case Binary::Add:
    case Binary::Sub:
    case Binary::SquaredDifference: return add;
    case Binary::Mul: return multiply;
    case Binary::PRelu: return leak_by_slopes;
    default: return nullptr;
  }
}

bool has_integer_weights(const Builder& b, const Node& node) {
  const Type& weights = b.type(node.inputs[1]);
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr) return is_narrow(weights) && weights.dtype != DataType::Int16;
  const ValueId bias = node.input(Conv::kBias);
  return weights.quantized() && node.input(Conv::kScale) == kNone && (bias == kNone || b.type(bias).quantized()) &&
         (!weights.quantization.per_channel() || weights.quantization.axis == conv->output_axis());
}

Kernel kernel_for(const Builder& b, const Node& node) {
  const Op& op = node.op;
  const Type &x = b.type(node.inputs[0]), &result = b.type(node.output());
  if (!is_narrow(result)) return nullptr;
  if (op.is<Cast>() && (is_narrow(x) || x.encoding() == Encoding{DataType::Float32})) return quantize;
  if (!is_narrow(x)) return nullptr;
  if (op.is<Clamp>()) return clamp;
  if (op.is<Conv, MatMul>()) return has_integer_weights(b, node) ? multiply_weights : nullptr;
  if (const auto* unary = op.as<Unary>()) return kernel_for(*unary, x, result);
  if (const auto* binary = op.as<Binary>()) return kernel_for(*binary, x, b.type(node.inputs[1]), result);
  if (const auto* reduce = op.as<Reduce>()) return reduce->kind <= Reduce::Mean ? sum_or_mean : nullptr;
  if (const auto* soft = op.as<Softmax>(); soft != nullptr && !soft->log && soft->beta > 0) {
    const float step = x.dtype == DataType::Int16 ? 0x1p-15f : result.dtype == DataType::Int16 ? 0x1p-16f : 0x1p-8f;
    return has_step(result, step) ? softmax : nullptr;
  }
  if (x.encoding() != result.encoding()) return nullptr;
  if (const auto* pool = op.as<Pool>()) return pool->kind == Pool::Average ? average : nullptr;
  const auto* resized = op.as<Resize>();
  return resized != nullptr && resized->method == Resize::Linear && x.dtype != DataType::UInt8 ? resize : nullptr;
}

/// The engine may hand it the same numbers with the other sign, and want them so. Some kernels round by the sign.
struct FixedPoint {
  Op op;
  Kernel kernel;
  Encoding input, result;

  std::string name() const { return op.name() + " in fixed point"; }
  Type infer(const Operands& in) const { return {result, op.infer(in).dims}; }

  void evaluate(Inputs in, const Tensor& out) const {
    std::vector<Tensor> operands(in.begin(), in.end());
    operands[0] = in[0].converted(input.dtype, input.quantization);
    const Tensor stored = encoded(kernel(op, operands, result), result).converted(out.dtype(), out.quantization());
    std::ranges::copy(stored.buffer().text(), reinterpret_cast<char*>(out.buffer().data()));
  }
};

ValueId use_fixed_point(Rewriter& r, const Node& node) {
  const Kernel kernel = kernel_for(r, node);
  if (kernel == nullptr) return kNone;
  const Encoding input = r.type(node.inputs[0]), result = r.type(node.output());
  ValueIds inputs = node.inputs;
  if (const ValueId bias = node.op.is<Conv>() ? node.input(Conv::kBias) : kNone; bias != kNone) {
    Encoding sums = sum_encoding(input, r.type(inputs[Conv::kWeights]));
    sums.dtype = r.type(bias).dtype == DataType::Int32 ? DataType::Int32 : sums.dtype;
    inputs[Conv::kBias] = cast(r, bias, sums);
  }
  return r.add(FixedPoint{node.op, kernel, input, result}, inputs);
}

}  // namespace

Graph with_reference_rounding(Graph graph) {
  return rewrite(std::move(graph), {use_fixed_point, use_fixed_point_cells});
}

}  // namespace nnferry
