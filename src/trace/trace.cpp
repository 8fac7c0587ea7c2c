#include "trace/trace.h"

#include <set>

#include "passes/rewriter.h"
#include "trace/blame.h"

namespace nnferry::trace {
namespace {

/// Where precisions differ, many layers pass their allowance a little. One that passes it this many times less than
/// the worst is not what the user is looking for. Nor is one that passes it by less, while the outputs agree.
constexpr double kMinorBy = 3;

/// With its shape arithmetic folded, which no two files share.
Side side_of(Run& run, const EngineOptions& options) {
  std::vector<Shape> shapes;
  for (const Tensor& input : run.inputs) shapes.push_back(input.shape());
  return {specialize(std::move(run.core), shapes), run.file, options, run.rounding};
}

/// How finely a model holds its numbers.
struct Grain {
  bool has_halves = false, has_bytes = false;
  std::set<float> scales;  ///< Of its activations.

  explicit Grain(const Run& run) {
    constexpr int64_t kFewestWeights = 16;
    for (const Graph* graph : {&run.file, &run.core}) {
      for (const Value& value : graph->values) {
        const DataType dtype = value.type.dtype;
        const bool is_weights = value.constant.size() >= kFewestWeights;
        has_halves |= dtype == DataType::Float16 || dtype == DataType::BFloat16;
        has_bytes |= value.type.quantized() || (is_weights && element_size(dtype) == 1 && dtype != DataType::Bool);
        if (graph == &run.core && value.type.quantized() && !value.constant)
          scales.insert(value.type.quantization.scales[0]);
      }
    }
  }
};

Arithmetic arithmetic_between(const Grain& a, const Grain& b) {
  // Most scales are the same if one file was converted from the other, and hardly any if each was calibrated.
  const size_t shared = std::ranges::count_if(a.scales, [&](float scale) { return b.scales.contains(scale); });
  if (a.has_bytes != b.has_bytes || 2 * shared < std::max(a.scales.size(), b.scales.size()))
    return Arithmetic::BytesApart;
  return a.has_halves || b.has_halves ? Arithmetic::HalfApart : Arithmetic::Same;
}

/// Accelerators that compute in float16 may hand out float32, and those that compute in bytes hand out bytes.
Arithmetic arithmetic_of(const NamedTensors& recording, const Run& model) {
  const Grain grain(model);
  if (grain.has_bytes && grain.scales.empty()) return Arithmetic::BytesApart;  // runtimes round such layers' operands
  int halves = 0, floats = 0;
  for (const auto& [name, tensor] : recording) {
    if (!is_float(tensor.dtype())) continue;
    ++floats;
    const Tensor back = tensor.converted(DataType::Float16).converted(tensor.dtype());
    halves += back.buffer().text() == tensor.buffer().text() ? 1 : 0;
  }
  return 2 * halves > floats ? Arithmetic::HalfApart : Arithmetic::Same;
}

/// The paired value to report: the first that parts, or else the one that comes nearest to it.
ValueId telling_value(const Pairing& pairing, const ValueIds& paired) {
  const auto excess = [&](ValueId id) { return pairing.pair(id)->excess; };
  const ValueId worst = std::ranges::max(paired, {}, excess);
  const double least = pairing.arithmetic == Arithmetic::Same ? 0 : excess(worst) / kMinorBy;
  const auto first = std::ranges::find_if(paired, [&](ValueId id) { return excess(id) > std::max(least, 1.0); });
  return first == paired.end() ? worst : *first;
}

/// Factors per channel would also excuse a wrong scale, so they are allowed only if they explain several layers.
Pairing best_pairing(const Side& guide, Side& subject, Arithmetic arithmetic, const std::map<ValueId, ValueId>& ports) {
  Pairing plain(guide, subject, arithmetic, ports, /*equalizes=*/false);
  if (arithmetic != Arithmetic::BytesApart || guide.is_recording()) return plain;
  Pairing equalized(guide, subject, arithmetic, ports, /*equalizes=*/true);
  const auto claimed = [&](const Pairing& pairing) {
    std::set<ValueId> twins;
    for (ValueId id = 0; id < subject.count(); ++id) {
      if (pairing.pair(id) && pairing.pair(id)->agrees() && guide.is_in_file(pairing.pair(id)->guide))
        twins.insert(pairing.pair(id)->guide);
    }
    return twins.size();
  };
  return claimed(equalized) > claimed(plain) + 1 ? std::move(equalized) : std::move(plain);
}

/// Both sides have been fed, and the guide has run.
void trace(const Side& guide, Side& subject, Arithmetic arithmetic, const std::map<ValueId, ValueId>& ports,
           Comparison& comparison) {
  const Pairing pairing = best_pairing(guide, subject, arithmetic, ports);
  subject.compute_all();
  comparison.layers.clear();
  comparison.parting.reset();
  ValueIds paired;
  for (ValueId id = 0; id < subject.count(); ++id) {
    const std::optional<Pair>& pair = pairing.pair(id);
    if (!pair || (subject.producer(id) == nullptr && pair->excess == 0)) continue;
    paired.push_back(id);
    LayerDifference& layer = comparison.layers.emplace_back(LayerDifference{guide.site(pair->guide), subject.site(id)});
    layer.matched_by_name = layer.first.tensor == layer.second.tensor;
    layer.parts = !pair->agrees();
    layer.error = layer.own_error = layer.parts ? kInfinity : 0;
    layer.cosine = layer.parts ? 0 : 1;
    if (!pair->fits) continue;
    layer.own_error = pair->own.relative();
    if (subject.numbers(id).size() != guide.numbers(pair->guide).size()) {  // the data decides its size
      layer.error = kInfinity;
      continue;
    }
    const Distance apart = distance(pairing.wanted(id, *pair), subject.numbers(id));
    layer.error = apart.relative();
    layer.cosine = apart.cosine().value_or(apart.largest_gap == 0 ? 1 : 0);
  }
  if (paired.empty()) return;
  // The effect of one weight may drown in the noise of 8 bits, but the weight itself stands out.
  const auto stray = arithmetic != Arithmetic::BytesApart
                         ? paired.end()
                         : std::ranges::find_if(paired, [&](ValueId id) { return has_stray_weight(pairing, id); });
  const ValueId id = stray != paired.end() ? *stray : telling_value(pairing, paired);
  const double least = comparison.differs() || stray != paired.end() ? 0 : kMinorBy;
  if (pairing.pair(id)->excess <= least) return;
  Parting& parting = comparison.parting.emplace(blame(pairing, id));
  parting.layer = std::ranges::find(paired, id) - paired.begin();
  comparison.layers[parting.layer].parts |= stray != paired.end();
  parting.gradual = !comparison.layers[parting.layer].parts;
}

}  // namespace

void trace_models(Run first, Run second, const std::vector<size_t>& input_order,
                  const std::vector<size_t>& output_order, int runs, const EngineOptions& options,
                  Comparison& comparison) {
  const Arithmetic arithmetic = arithmetic_between(Grain(first), Grain(second));
  Side guide = side_of(first, options), subject = side_of(second, options);
  std::map<ValueId, ValueId> ports;
  for (size_t i = 0; i < input_order.size(); ++i) {
    ports[subject.graph().inputs[input_order[i]].value] = guide.graph().inputs[i].value;
  }
  for (size_t i = 0; i < output_order.size(); ++i) {
    ports[subject.outputs()[output_order[i]].value] = guide.outputs()[i].value;
  }
  // What a wrong operator writes into the state shows only in a later run.
  for (int run = 0; run < runs; ++run) {
    guide.feed(first.inputs);
    guide.compute_all();
    subject.feed(second.inputs);
    trace(guide, subject, arithmetic, ports, comparison);
    const bool has_state = !guide.graph().state.empty() || !subject.graph().state.empty();
    if (!has_state || !comparison.differs() || (comparison.parting && !comparison.parting->gradual)) return;
  }
}

void trace_recording(Run model, const NamedTensors& recording, const std::vector<std::string>& recorded_outputs,
                     const EngineOptions& options, Comparison& comparison) {
  const Arithmetic arithmetic = arithmetic_of(recording, model);
  const Side guide(recording);
  Side subject = side_of(model, options);
  std::map<ValueId, ValueId> outputs;
  for (size_t i = 0; i < recorded_outputs.size(); ++i) {
    const auto found = recording.find(recorded_outputs[i]);
    if (found == recording.end()) continue;
    outputs[subject.outputs()[i].value] = static_cast<ValueId>(std::distance(recording.begin(), found));
  }
  subject.feed(model.inputs);
  trace(guide, subject, arithmetic, outputs, comparison);
  // The recording led the search, but the model is the first side.
  for (LayerDifference& layer : comparison.layers) std::swap(layer.first, layer.second);
  if (!comparison.parting) return;
  std::swap(comparison.parting->first, comparison.parting->second);
  std::swap(comparison.parting->first_suspects, comparison.parting->second_suspects);
}

}  // namespace nnferry::trace
