#include "api/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "api/difference.h"
#include "api/inputs.h"
#include "engine/engine.h"
#include "graph/allowance.h"
#include "nnferry/limits.h"
#include "ops/lookup.h"
#include "passes/quantization.h"
#include "rounding/reference.h"
#include "trace/trace.h"

namespace nnferry {
namespace {

/// Tried in order until enough of them run. The odd size shows mistakes in padding; models that halve and double their
/// pictures need round sizes, some need large ones or equal ones, and those for sound need a good part of a second.
constexpr auto kOpenSizes =
    std::to_array<InputRecipe>({{1, 64}, {2, 37}, {2, 96}, {1, 224}, {2, 256}, {3, 3}, {2, 2}, {1, 16000}, {2, 12001}});

constexpr std::string_view kGiven = "given";

/// Two sound implementations may be this many times as far apart as the plain and the tuned kernels are.
constexpr double kWidening = 2.5;

bool has_open_sizes(const std::vector<TensorInfo>& inputs) {
  return std::ranges::any_of(
      inputs, [](const TensorInfo& input) { return input.shape && std::ranges::count(*input.shape, kOpen) > 0; });
}

/// Quantised weights alone do not count: the arithmetic is still in floats.
bool computes_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.values,
                             [](const Value& value) { return value.type.quantized() && !value.constant; });
}

/// Some keys of each table, without which made-up strings would never be found.
void add_known_words(const Graph& graph, std::vector<std::string>& words) {
  constexpr int64_t kPerTable = 64;
  for (const Node& node : graph.nodes) {
    for (const Subgraph& body : node.op.bodies()) add_known_words(*body, words);
    const auto* lookup = node.op.as<TableLookup>();
    if (lookup == nullptr || lookup->table->keys().dtype() != DataType::String) continue;
    const Tensor& keys = lookup->table->keys();
    for (int64_t i = 0; i < keys.size(); i += ceil_div(keys.size(), kPerTable)) words.push_back(keys.strings()[i]);
  }
}

/// The stored elements, with the quantisation that the input reads them with.
Tensor as_read_by(const TensorInfo& input, const Tensor& tensor) {
  if (tensor.quantization() == input.quantization) return tensor;
  return {tensor.dtype(), tensor.shape(), tensor.buffer(), input.quantization};
}

std::vector<Tensor> run_trial(const Engine& engine, Inputs inputs, int runs) {
  NamedTensors state;
  for (int run = 1; engine.has_state() && run < runs; ++run) engine.run(inputs, &state);
  return engine.run(inputs, &state);
}

std::vector<Tensor> evaluate_trial(Graph graph, Inputs inputs, int runs) {
  std::vector<Tensor> state = std::exchange(graph.state, {});
  for (int run = 1;; ++run) {
    std::vector<Tensor> all(inputs.begin(), inputs.end());
    all.insert(all.end(), state.begin(), state.end());
    std::vector<Tensor> results = evaluate(graph, all);
    state.assign(results.end() - std::ssize(state), results.end());
    results.resize(results.size() - state.size());
    if (state.empty() || run == runs) return results;
  }
}

Graph lowered_to_round(const Model::Impl& model, Inputs inputs, Rounding rounding) {
  if (rounding == Rounding::Nearest) return model.lowered_for(inputs);
  return with_reference_rounding(inputs.empty() ? model.lowered(Builder::Weights::Folded, Quantized::Folded)
                                                : model.lowered_for(inputs, Quantized::Folded));
}

double share_of_bound(const Difference& difference) {
  return difference.error / std::max(difference.bound, std::numeric_limits<double>::min());
}

}  // namespace

Reference::Reference(const Model::Impl& model, const CompareOptions& options, int runs,
                     std::vector<TensorInfo> stand_ins)
    : model_(model), options_(options), runs_(runs), stand_ins_(std::move(stand_ins)) {
  require(options.threads >= 0, "the number of threads is {}; give a positive one, or 0 for all CPUs", options.threads);
  if (!options.inputs.empty()) model.check_inputs(options.inputs);
  Graph graph = lowered();
  quantized_ = computes_quantized(graph);
  add_known_words(graph, words_);
  is_random_ = graph.has_node([](const Node& node) { return node.op.is_random(); });
  const Engine engine(std::move(graph), {options.threads, Runs::Few});
  if (!options.inputs.empty()) {
    add_trial(engine, kGiven, options.inputs);
    return;
  }
  add_made_up_trials(engine, /*positive=*/false, has_open_sizes(model.inputs) ? 2 : 1);
  // Roots, logarithms and integer divisions have no result for the others.
  if (!why_no_verdict().empty()) add_made_up_trials(engine, /*positive=*/true, 1);
}

void Reference::vary_open_sizes() {
  if (options_.inputs.empty() || !has_open_sizes(model_.inputs)) return;
  add_made_up_trials(Engine(lowered(), {options_.threads, Runs::Few}), /*positive=*/false, 1);
}

Graph Reference::lowered() const {
  // Results are judged in steps of their scale, also where the file gives them as bare integers.
  if (options_.rounding == Rounding::Reference)
    return with_scaled_outputs(lowered_to_round(model_, options_.inputs, options_.rounding));
  return with_scaled_outputs(options_.inputs.empty() ? model_.lowered() : model_.lowered_for(options_.inputs));
}

void Reference::add_trial(const Engine& engine, std::string_view origin, std::vector<Tensor> inputs) {
  std::vector<std::string> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = as_read_by(model_.inputs[i], inputs[i]);
    shapes.push_back(to_string(inputs[i].shape()));
  }
  const UntrustedInputs distrust(origin != kGiven);
  const Allowance allowance(model_.stored_bytes, total_bytes(inputs));
  std::vector<Tensor> results = run_trial(engine, inputs, runs_);
  const std::string description = inputs.empty() ? "no inputs" : message("{} {}", origin, join(shapes, " + "));
  trials_.push_back({description, std::move(inputs), std::move(results), origin != kGiven});
}

void Reference::add_made_up_trials(const Engine& engine, bool positive, size_t count) {
  const size_t wanted = trials_.size() + count;
  const auto same_shapes = [](Inputs a, Inputs b) {
    return std::ranges::equal(a, b, {}, &Tensor::shape, &Tensor::shape);
  };
  for (InputRecipe recipe : std::span(kOpenSizes).first(has_open_sizes(model_.inputs) ? kOpenSizes.size() : 1)) {
    if (trials_.size() == wanted) return;
    recipe.positive = positive;
    recipe.words = words_;
    try {
      std::vector<Tensor> inputs = make_up_inputs(
          model_.with_shared_sizes(stand_ins_.empty() ? model_.inputs : stand_ins_, recipe.batch, recipe.other),
          recipe);
      for (size_t i = 0; i < stand_ins_.size(); ++i) {
        if (stand_ins_[i].dtype != model_.inputs[i].dtype)
          inputs[i] = as_read_by(stand_ins_[i], inputs[i]).converted(model_.inputs[i].dtype);
      }
      if (!positive && !trials_.empty() && same_shapes(inputs, trials_.back().inputs)) continue;
      add_trial(engine, positive ? "seeded positive" : "seeded", std::move(inputs));
    } catch (const Error& error) {
      if (first_failure_.empty()) first_failure_ = error.what();
    }
  }
}

std::string Reference::why_no_verdict() const {
  if (is_random_) return "the model has random operators";
  if (trials_.empty()) return message("the model does not run on made-up inputs ({})", first_failure_);
  const std::vector<Port>& outputs = model_.file.graph.outputs;
  if (outputs.empty()) return "the model has no outputs";
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::any_of(trials_, [&](const Trial& trial) { return has_content(trial.results[i]); })) continue;
    return message("the output \"{}\" is {} on these inputs", outputs[i].name,
                   trials_[0].results[i].size() == 0 ? "empty" : "all NaN or infinite");
  }
  const auto is_silent = [](const Trial& trial) { return std::ranges::all_of(trial.results, is_negligible); };
  return std::ranges::all_of(trials_, is_silent) ? "all results are zero, or nearly, on these inputs" : "";
}

std::vector<Difference> Reference::differences(const Trial& trial, const std::vector<Tensor>& results,
                                               bool quantized) const {
  std::vector<Difference> found;
  std::vector<Tensor> plain;  // slow, so computed only for a result that would fail without it
  for (size_t i = 0; i < results.size(); ++i) {
    const DataType dtype = results[i].dtype();
    const bool is_exact =
        options_.rounding == Rounding::Reference && is_integer(dtype) && dtype == trial.results[i].dtype();
    Difference& apart = found.emplace_back(difference(trial.results[i], results[i], quantized && !is_exact));
    if (is_exact) apart.bound = 0;
    apart.output = model_.file.graph.outputs[i].name;
    if (is_exact || apart.within_bound() || !std::isfinite(apart.error)) continue;
    if (plain.empty()) plain = evaluate_trial(lowered(), trial.inputs, runs_);
    const double spread = difference(trial.results[i], plain[i], quantized).error;
    if (std::isfinite(spread)) apart.bound = std::max(apart.bound, kWidening * spread);
  }
  return found;
}

Comparison Reference::judge(const Model::Impl& other, const std::vector<size_t>& input_order,
                            const std::vector<size_t>& output_order) const {
  std::vector<std::vector<Tensor>> feeds;
  for (const Trial& trial : trials_) {
    std::vector<Tensor>& fed = feeds.emplace_back(input_order.size());
    for (size_t i = 0; i < input_order.size(); ++i) {
      const TensorInfo& input = other.inputs[input_order[i]];
      const Tensor& given = trial.inputs[i];
      const bool as_stored =
          given.dtype() == input.dtype && (given.quantization().empty() || !other.format->states_scales());
      fed[input_order[i]] = as_stored ? as_read_by(input, given) : given.converted(input.dtype, input.quantization);
    }
    other.check_inputs(fed);
  }
  Graph graph = lowered_to_round(other, feeds.empty() ? Inputs() : feeds[0], options_.rounding);
  const bool quantized = quantized_ || computes_quantized(graph);
  const Engine engine(std::move(graph), {options_.threads, Runs::Few});

  Comparison comparison{.not_verified = why_no_verdict()};
  size_t telling = 0;  // the first trial that shows a difference
  for (size_t t = 0; t < trials_.size() && !is_random_; ++t) {
    const UntrustedInputs distrust(trials_[t].is_made_up);
    const auto compared = [&](const Trial& trial, const std::vector<Tensor>& unordered) {
      std::vector<Tensor> results;
      for (const size_t place : output_order) results.push_back(unordered[place]);
      return differences(trial, results, quantized);
    };
    std::vector<Difference> found = compared(trials_[t], run_trial(engine, feeds[t], runs_));
    // One rounding that goes the other way can spread through a quantised model, and integer and float kernels do
    // round apart. Plain evaluation does the same arithmetic for both models.
    if (quantized && options_.rounding == Rounding::Nearest && !std::ranges::all_of(found, &Difference::within_bound)) {
      const Trial plain{{}, trials_[t].inputs, evaluate_trial(lowered(), trials_[t].inputs, runs_)};
      const std::vector<Difference> again =
          compared(plain, evaluate_trial(other.lowered_for(feeds[t]), feeds[t], runs_));
      if (std::ranges::all_of(again, &Difference::within_bound)) found = again;
    }
    if (!comparison.differs() && !std::ranges::all_of(found, &Difference::within_bound)) telling = t;
    comparison.trials.push_back(trials_[t].description);
    comparison.outputs.resize(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      found[i].counterpart = other.file.graph.outputs[output_order[i]].name;
      if (share_of_bound(found[i]) >= share_of_bound(comparison.outputs[i])) comparison.outputs[i] = found[i];
    }
  }
  trace_if_wanted(comparison, telling, other.stored_bytes, [&] {
    trace::trace_models(to_trace(model_, trials_[telling].inputs), to_trace(other, feeds[telling]), input_order,
                        output_order, runs_, {options_.threads, Runs::Few}, comparison);
  });
  return comparison;
}

trace::Run Reference::to_trace(const Model::Impl& model, const std::vector<Tensor>& inputs) const {
  const Quantized quantized = options_.rounding == Rounding::Reference ? Quantized::Folded : Quantized::AsStated;
  return {model.file.graph, model.lowered_for(inputs, quantized), inputs, options_.rounding};
}

void Reference::trace_if_wanted(Comparison& comparison, size_t trial, int64_t other_bytes,
                                const std::function<void()>& trace) const {
  const bool is_wanted =
      options_.tracing == Tracing::Always || (options_.tracing == Tracing::IfDifferent && comparison.differs());
  if (!is_wanted || comparison.trials.empty()) return;
  // It holds all tensors of both sides at once, so an input counts for more than in a run.
  constexpr int64_t kInputFactor = 16;
  const UntrustedInputs distrust(trials_[trial].is_made_up);
  const Allowance allowance(model_.stored_bytes + other_bytes, kInputFactor * total_bytes(trials_[trial].inputs));
  try {
    trace();
  } catch (const Error& error) {
    comparison.not_traced = error.what();
  }
}

}  // namespace nnferry
