#include "quantize/accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "ops/elementwise.h"
#include "quantize/compact_weights.h"
#include "quantize/matrix.h"

namespace nnferry::quant {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Distance {
  double gaps = 0, norm = 0;  ///< Both squared.

  /// Equal infinities and NaNs, as in masks, agree and add nothing to the norm.
  void add(double exact, double found) {
    if (std::isfinite(exact)) norm += exact * exact;
    if (exact == found || (std::isnan(exact) && std::isnan(found))) return;
    gaps += std::isnan(exact - found) ? kInfinity : (exact - found) * (exact - found);
  }

  void add(const Tensor& exact, const Tensor& found, const std::vector<float>& factors) {
    if (exact.shape() != found.shape()) return void(gaps = kInfinity);
    const std::span wanted = exact.values<float>(), got = found.values<float>();
    constexpr size_t kRun = 1024;
    std::vector<float> inverses(factors.size() * std::max<size_t>(kRun / factors.size(), 1)), apart(inverses.size());
    for (size_t i = 0; i < inverses.size(); ++i) inverses[i] = 1 / factors[i % factors.size()];
    for (size_t first = 0; first < wanted.size(); first += apart.size()) {
      const size_t count = std::min(apart.size(), wanted.size() - first);
      const std::span run = wanted.subspan(first, count), gap = std::span(apart).first(count);
      for (size_t i = 0; i < count; ++i) gap[i] = run[i] - got[first + i] * inverses[i];
      const float run_gaps = dot(gap, gap), run_norm = dot(run, run);
      if (std::isnormal(run_gaps) && std::isnormal(run_norm)) {
        gaps += run_gaps;
        norm += run_norm;
      } else {
        for (size_t i = 0; i < count; ++i) add(run[i], got[first + i] * inverses[i]);
      }
    }
  }

  double relative() const { return gaps == 0 ? 0 : std::sqrt(gaps / norm); }
};

/// The candidate, with a value that holds each layer's real numbers.
std::pair<Graph, ValueIds> in_real_numbers(const Candidate& candidate, const ValueIds& layers, QuantizeKind kind) {
  Graph graph = kind == QuantizeKind::Dynamic ? with_dynamic_rounding(candidate.graph) : candidate.graph;
  ValueIds reals;
  for (const ValueId layer : layers) {
    const ValueId id = candidate.values[layer];
    reals.push_back(graph.type(id).quantized() ? graph.add_value({"", {kFloat32, graph.type(id).dims}}) : id);
    if (reals.back() != id) graph.nodes.push_back({Cast{kFloat32}, {id}, {reals.back()}});
  }
  return {std::move(graph), std::move(reals)};
}

}  // namespace

Judge::Judge(const Network& original, const Calibration& calibration, const QuantizeOptions& options)
    : network_(original),
      calibration_(calibration),
      options_(options),
      layers_(original.layers()),
      parts_(parts_of_outputs(original, calibration)),
      exact_(original.graph, layers_, options.threads) {}

QuantizationReport Judge::assess(const Candidate& candidate, const Factors& factors) const {
  const auto [graph, reals] = in_real_numbers(candidate, layers_, options_.kind);
  const Taps taps(graph, reals, options_.threads);
  const std::vector<Sample>& samples = calibration_.held_out.empty() ? calibration_.kept : calibration_.held_out;
  std::map<ValueId, Distance> of_layers;
  std::vector<std::vector<Distance>> of_parts;
  for (const Parts& parts : parts_) of_parts.emplace_back(parts.all().size());
  for (size_t done = 0; Sample sample : samples) {
    const Activations exact = exact_.run(sample);
    for (size_t i = 0; i < sample.size(); ++i) {
      const Type& type = graph.type(graph.inputs[i].value);
      sample[i] = sample[i].converted(type.dtype, type.quantization);
    }
    const Activations tapped = taps.run(sample);
    Activations found(exact.size());
    for (size_t i = 0; const ValueId id : layers_) {
      of_layers[id].add(exact[id], found[id] = tapped[reals[i++]], factors.empty() ? std::vector{1.f} : factors[id]);
    }
    for (size_t i = 0; i < parts_.size(); ++i) {
      const ValueId id = network_.judged[i].value;
      if (!parts_[i].has_small_ones() || exact[id].shape() != found[id].shape()) continue;
      const Tensor labels = parts_[i].labels(exact);
      const std::span wanted = exact[id].values<float>(), got = found[id].values<float>();
      for (size_t k = 0; const int32_t label : labels.values<int32_t>()) {
        of_parts[i][label].add(wanted[k], got[k]);
        ++k;
      }
    }
    report_progress(options_, "measuring", ++done, samples.size());
  }

  QuantizationReport report{options_.kind, calibration_.count, calibration_.held_out.size()};
  for (size_t i = 0; i < parts_.size(); ++i) {
    OutputError& output = report.outputs.emplace_back();
    output.output = network_.judged[i].name;
    output.error = of_layers[network_.judged[i].value].relative();
    for (size_t part = 1; part < of_parts[i].size(); ++part) {
      const Distance& distance = of_parts[i][part];
      if (distance.norm == 0 || distance.relative() < output.part_error) continue;
      output.part = parts_[i].all()[part].name;
      output.part_error = distance.relative();
    }
  }
  const auto cost_of = [&](ValueId id) { return candidate.weight_costs[id] + candidate.result_costs[id]; };
  const double total = std::transform_reduce(layers_.begin(), layers_.end(), 0.0, std::plus(), cost_of);
  for (const ValueId id : layers_) {
    const Node* work = network_.work_of(id);
    report.layers.push_back({network_.name_of(id), work != nullptr ? work->op.name() : "Input",
                             to_string(candidate.precisions[id]), of_layers[id].relative(),
                             total > 0 ? cost_of(id) / total : 0});
  }
  return report;
}

double worst_error(const QuantizationReport& report) {
  double worst = 0;
  for (const OutputError& output : report.outputs) worst = std::max({worst, output.error, output.part_error});
  return worst;
}

}  // namespace nnferry::quant
