#include "quantize/quantizer.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/movement.h"
#include "passes/quantization.h"
#include "quantize/accuracy.h"
#include "quantize/budget.h"
#include "quantize/compact_weights.h"
#include "quantize/integer_graph.h"

namespace nnferry::quant {
namespace {

/// With more error than this, an output has lost its signal.
constexpr double kDestroyed = 0.5;
/// Passes back through the network. Clipping hits few values, so it takes the most to price.
constexpr size_t kPassesForChannels = 12, kPassesForRanges = 40, kPassesForShares = 4;

class Quantizer {
 public:
  Quantizer(Graph graph, const Samples& samples, const QuantizeOptions& options)
      : options_(options),
        original_(std::move(graph), rounds_activations()),
        network_(original_),
        calibration_(calibrate(original_, samples, options)),
        judge_(original_, calibration_, options) {
    if (options.kind == QuantizeKind::Int8) {
      const auto of_channels = sensitivities(network_, calibration_, {passes(kPassesForChannels), false}, options);
      factors_ = equalize(network_, calibration_.spreads, of_channels);
    }
    const bool clips = options.kind == QuantizeKind::Int8;
    sensitivities_ =
        sensitivities(network_, calibration_, {passes(clips ? kPassesForRanges : kPassesForShares), clips}, options);
    if (rounds_activations()) grids_ = choose_grids(network_, calibration_, sensitivities_, activation_type());
  }

  Outcome run() {
    const double budget = options_.max_error.value_or(kDestroyed);
    Trial best = attempt({});
    expect_some_gain(best.candidate);
    Raised raised;
    if (options_.max_error && worst_error(best.report) > budget) {
      const Candidate lowest = best.candidate;
      raised = fewest_raised(network_, lowest, [&](const Raised& some) {
        Trial trial = attempt(some);
        const bool is_met = worst_error(trial.report) <= budget;
        if (is_met || worst_error(trial.report) < worst_error(best.report)) best = std::move(trial);
        return is_met;
      });
    }
    add_notes(best.report, best.candidate, raised);
    best.candidate.graph.prune();
    const std::string failure = worst_error(best.report) > budget ? advice(best.report, budget) : "";
    return {std::move(best.candidate.graph), std::move(best.report), failure};
  }

 private:
  struct Trial {
    Candidate candidate;
    QuantizationReport report;
  };

  bool rounds_activations() const {
    return options_.kind == QuantizeKind::Int8 || options_.kind == QuantizeKind::Int16x8;
  }
  DataType activation_type() const { return options_.kind == QuantizeKind::Int8 ? DataType::Int8 : DataType::Int16; }

  /// The fewer values a pass shows, the more passes are needed, and the less each one costs.
  size_t passes(size_t usual) const {
    constexpr double kUsualBytes = 24 << 20;
    const double factor = kUsualBytes / static_cast<double>(calibration_.bytes_per_sample());
    return std::lround(static_cast<double>(usual) * std::clamp(factor, 0.5, 4.0));
  }

  Trial attempt(const Raised& raised) const {
    const DataType weights = options_.kind == QuantizeKind::Float16 ? DataType::Float16 : DataType::Int8;
    Candidate candidate =
        rounds_activations()
            ? integer_graph({network_, calibration_, sensitivities_, grids_, activation_type()}, raised, options_)
            : compact_weights(network_, calibration_, sensitivities_, raised, weights);
    QuantizationReport report = judge_.assess(candidate, factors_);
    return {std::move(candidate), std::move(report)};
  }

  void expect_some_gain(const Candidate& candidate) const {
    const auto is_lowered = [&](const Node& node) { return candidate.precisions[node.output()] != DataType::Float32; };
    if (!rounds_activations() || std::ranges::any_of(network_.graph.nodes, is_lowered)) return;
    refuse("the model has no float32 operator that {} kernels compute; try --quantize dynamic or fp16", options_.kind);
  }

  void add_notes(QuantizationReport& report, const Candidate& candidate, const Raised& raised) const {
    constexpr size_t kFewSamples = 16;
    std::vector<std::string> kept;
    std::map<std::string, int> left;
    for (const ValueId id : network_.layers()) {
      const Node* work = network_.work_of(id);
      if (work == nullptr || candidate.precisions[id] != DataType::Float32) continue;
      const bool only_moves = !picked_operands(*work).empty();
      if (raised.contains(id) && (!only_moves || work->op.is<Concat>())) {
        kept.push_back(message("\"{}\"", network_.name_of(id)));
      } else if (rounds_activations() && !only_moves && id == network_.activated(work->output())) {
        ++left[work->op.name()];
      }
    }
    if (!kept.empty()) {
      report.notes.push_back(message("{} layer(s) stay in float32 to meet --max-error: {}", kept.size(), join(kept)));
    }
    std::vector<std::string> counts;
    for (const auto& [name, count] : left) counts.push_back(message("{} {}", count, name));
    if (!left.empty()) {
      report.notes.push_back(message("in float32, for want of an integer kernel or of a range: {}", join(counts)));
    }
    if (std::ranges::count(candidate.precisions, DataType::Float32) == std::ssize(candidate.precisions) &&
        kept.empty()) {
      report.notes.emplace_back("the model has no weights that are worth compacting");
    }
    if (rounds_activations() && calibration_.count < kFewSamples) {
      report.notes.emplace_back("so few samples may understate the ranges; 100 or more are usual");
    }
    if (rounds_activations() && !network_.first_state.empty()) {
      report.notes.emplace_back(
          "the state stays in float32; ranges behind it are those of up to 16 runs on one sample");
    }
  }

  std::string advice(const QuantizationReport& report, double budget) const {
    std::vector<std::string> lines;
    bool shares_grid = false;
    for (size_t i = 0; const OutputError& output : report.outputs) {
      const std::vector<Parts::Part>& parts = judge_.parts()[i++].all();
      if (output.error > budget) {
        lines.push_back(message("  the output \"{}\" has a relative error of {:.3g}", output.output, output.error));
      } else if (output.part_error > budget) {
        shares_grid = true;
        lines.push_back(
            message("  the part {} of the output \"{}\" has a relative error of {:.3g}: it reaches {:.3g}, and shares "
                    "one scale with values of up to {:.3g}",
                    output.part, output.output, output.part_error,
                    std::ranges::find(parts, output.part, &Parts::Part::name)->peak, parts[0].peak));
      }
    }
    lines.emplace_back("What to do:");
    const bool has_float_ports = options_.io_type == DataType::Float32;
    if (shares_grid) lines.emplace_back("  give each part an output of its own, with --outputs, or scale them alike");
    if (!has_float_ports) lines.emplace_back("  leave out --io-type, so that inputs and outputs need no rounding");
    lines.emplace_back(options_.max_error ? "  raise --max-error"
                                          : "  add --max-error 0.1, which keeps the worst layers in float32");
    if (options_.kind == QuantizeKind::Int8) lines.emplace_back("  use --quantize int16x8, dynamic or fp16");
    if (rounds_activations()) lines.emplace_back("  check that the samples are typical, and scaled as in training");
    return message("quantisation costs more than the relative error of {} that is allowed:\n{}", budget,
                   join(lines, "\n"));
  }

  const QuantizeOptions& options_;
  const Network original_;
  Network network_;  ///< Equalised.
  Calibration calibration_;
  const Judge judge_;
  Factors factors_;
  std::vector<Sensitivity> sensitivities_;
  std::vector<Grid> grids_;
};

}  // namespace

Outcome quantize_graph(Graph graph, const Samples& samples, const QuantizeOptions& options) {
  return Quantizer(std::move(graph), samples, options).run();
}

}  // namespace nnferry::quant
