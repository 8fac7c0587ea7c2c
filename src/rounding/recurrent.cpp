#include "rounding/recurrent.h"

#include <numeric>

#include "ops/recurrent.h"
#include "rounding/fixed_point.h"
#include "rounding/integers.h"

namespace nnferry {
namespace {

using fixed_point::Multiplier;
using fixed_point::saturated;
using Row = std::span<int64_t>;

Row row_of(const Tensor& x, int64_t index, int64_t width) { return x.values<int64_t>().subspan(index * width, width); }
int64_t dot(Row a, Row b) { return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0}); }
Encoding encoding_of(const Tensor& x) { return {x.dtype(), x.quantization()}; }

/// Counts of steps as far as an encoding holds them.
int64_t held(int64_t steps, const Tensor& like) {
  const auto [least, greatest] = integer_range(like.dtype());
  const int64_t zero = like.quantization().zero_points[0];
  return std::clamp(steps, least - zero, greatest - zero);
}

struct FixedPointLstm {
  Recurrent op;

  static std::string name() { return "LSTM in fixed point"; }
  std::vector<Type> infer(const Operands& in) const { return op.infer(in); }

  std::vector<Tensor> results(Inputs in) const {
    using enum Recurrent::Operand;
    const Tensor x = centred(in[kInput]), hidden = centred(in[kHidden]), cell = centred(in[kCell]);
    const int64_t batch = hidden.shape()[0], units = hidden.shape()[1], steps = x.shape()[op.time_axis()];
    const Tensor all(DataType::Int64, {x.shape()[0], x.shape()[1], units});
    const Gates from_input(in[kInput], in[kWeights], centred(in[kBias]));
    const Gates from_hidden(in[kHidden], in[kRecurrentWeights], {});
    const float cell_scale = scale_of(in[kCell]);
    const Multiplier keep(kGateStep), take(kGateStep * kGateStep / cell_scale);
    const Multiplier give(kGateStep * kGateStep / scale_of(in[kHidden]));
    const auto clip = static_cast<int64_t>(std::min(static_cast<double>(op.cell_clip) / cell_scale, 32768.0));
    for (int64_t b = 0; b < batch; ++b) {
      const Row h = row_of(hidden, b, units), c = row_of(cell, b, units);
      for (int64_t t = 0; t < steps; ++t) {
        const int64_t place = op.batch_first ? b * steps + t : t * batch + b;
        const Row next = row_of(all, place, units);
        for (int64_t u = 0; u < units; ++u) {
          const auto gate = [&](Recurrent::LstmGate k) {
            const int64_t row = k * units + u;
            const int64_t sum = saturated(from_input(row_of(x, place, x.shape()[2]), row) + from_hidden(h, row), 16);
            return (k == Recurrent::kCandidate ? fixed_point::tanh_of_short : fixed_point::sigmoid_of_short)(sum,
                                                                                                             kSumStep);
          };
          const int64_t fresh = saturated(take(gate(Recurrent::kInputGate) * gate(Recurrent::kCandidate)), 16);
          c[u] = std::clamp(saturated(keep(gate(Recurrent::kForgetGate) * c[u]) + fresh, 16), -clip, clip);
          next[u] =
              held(give(gate(Recurrent::kOutputGate) * fixed_point::tanh_of_short(c[u], cell_scale)), in[kHidden]);
        }
        std::ranges::copy(next, h.begin());
      }
    }
    const Encoding state = encoding_of(in[kHidden]);
    return {encoded(all, state), encoded(hidden, state), encoded(cell, encoding_of(in[kCell]))};
  }

 private:
  static constexpr float kSumStep = 0x1p-12f;
  static constexpr double kGateStep = 0x1p-15;

  /// A dense layer into int16 sums.
  class Gates {
   public:
    Gates(const Tensor& x, const Tensor& weights, Tensor bias)
        : weights_(centred(weights)), bias_(std::move(bias)), is_wide_(x.dtype() == DataType::Int16) {
      for (int64_t row = 0; row < weights.shape()[0]; ++row)
        factors_.emplace_back(scale_of(x) * scale_of(weights, row) / kSumStep);
    }

    int64_t operator()(Row x, int64_t row) const {
      const int64_t sum = dot(x, row_of(weights_, row, std::ssize(x))) + (bias_ ? bias_.values<int64_t>()[row] : 0);
      return saturated(is_wide_ ? factors_[row].of_wide(sum) : factors_[row](sum), 16);
    }

   private:
    Tensor weights_, bias_;
    bool is_wide_;
    std::vector<Multiplier> factors_;
  };
};

struct FixedPointSvdf {
  Svdf op;

  static std::string name() { return "SVDF in fixed point"; }
  std::vector<Type> infer(const Operands& in) const { return op.infer(in); }

  std::vector<Tensor> results(Inputs in) const {
    using enum Svdf::Operand;
    const Tensor x = centred(in[kInput]), features = centred(in[kFeatureWeights]), times = centred(in[kTimeWeights]);
    const Tensor memory = centred(in[kMemory]), bias = in[kBias] ? centred(in[kBias]) : Tensor();
    const int64_t batch = x.shape()[0], depth = x.shape()[1], filters = times.shape()[0], steps = times.shape()[1];
    const Multiplier to_memory(scale_of(in[kInput]) * scale_of(in[kFeatureWeights]) / scale_of(in[kMemory]));
    const Multiplier to_result(scale_of(in[kMemory]) * scale_of(in[kTimeWeights]) / op.result.quantization.scales[0]);
    const int64_t units = filters / op.rank;
    const Tensor sums(DataType::Int64, {batch, units});
    for (int64_t i = 0; i < sums.size(); ++i) {
      int64_t& sum = sums.values<int64_t>()[i] = bias ? bias.values<int64_t>()[i % units] : 0;
      for (int64_t filter = i * op.rank; filter < (i + 1) * op.rank; ++filter) {
        const Row past = row_of(memory, filter, steps);
        const int64_t feature = dot(row_of(x, i / units, depth), row_of(features, filter % filters, depth));
        std::shift_left(past.begin(), past.end(), 1);
        past.back() = held(to_memory(feature), in[kMemory]);
        sum += dot(past, row_of(times, filter % filters, steps));
      }
    }
    return {encoded(mapped(sums, to_result), op.result), encoded(memory, encoding_of(in[kMemory]))};
  }
};

}  // namespace

ValueIds use_fixed_point_cells(Rewriter& r, const Node& node) {
  using enum Recurrent::Operand;
  const auto is_given = [&](int operand) { return node.input(operand) != kNone; };
  const auto is_quantized = [&](ValueId id) { return id == kNone || r.type(id).quantized(); };
  if (!node.op.is<Recurrent, Svdf>() || !std::ranges::all_of(node.inputs, is_quantized)) return {};
  if (const auto* svdf = node.op.as<Svdf>()) {
    const bool remembers = r.type(node.inputs[Svdf::kTimeWeights]).dims[1] != 0;
    return svdf->result.quantized() && remembers ? r.add_all(FixedPointSvdf{*svdf}, node.inputs) : ValueIds();
  }
  const Recurrent& op = *node.op.as<Recurrent>();
  const bool is_plain = !op.sum_scales.empty() && !op.reversed &&
                        std::ranges::all_of(std::array{kBias, kHidden, kCell}, is_given) &&
                        std::ranges::none_of(std::array{kPeepholes, kNormScales, kProjection, kLengths}, is_given);
  return is_plain ? r.add_all(FixedPointLstm{op}, node.inputs) : ValueIds();
}

}  // namespace nnferry
