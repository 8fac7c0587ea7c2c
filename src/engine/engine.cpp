#include "engine/engine.h"

#include <algorithm>

#include "engine/prepare.h"
#include "engine/program.h"
#include "graph/allowance.h"
#include "kernels/dispatch.h"
#include "ops/control.h"

namespace nnferry {

struct Engine::Impl {
  Impl(std::vector<Tensor> state, Graph prepared, EngineOptions options)
      : first_state(std::move(state)), resources(prepared, options), programs(std::move(prepared), resources) {}

  const std::vector<Tensor> first_state;
  Resources resources;
  Programs programs;
  const int64_t weight_bytes = constant_bytes(programs.graph());

  const std::string& variable_name(size_t index) const {
    const std::vector<Port>& inputs = programs.graph().inputs;
    return inputs[inputs.size() - first_state.size() + index].name;
  }

  std::vector<Tensor> with_state(Inputs inputs, const NamedTensors& state) const {
    std::vector<Tensor> all(inputs.begin(), inputs.end());
    for (size_t i = 0; i < first_state.size(); ++i) {
      const auto known = state.find(variable_name(i));
      all.push_back(known != state.end() ? known->second : first_state[i]);
      require(all.back().dtype() == first_state[i].dtype(), "the state is that of another model");
    }
    return all;
  }

  /// Callers may write to what they get, and to their inputs afterwards.
  std::vector<Tensor> run(Inputs inputs) {
    const Allowance allowance(weight_bytes, total_bytes(inputs));
    const auto program = programs.for_inputs(inputs);
    std::vector<Tensor> results = program->run(inputs);
    if (program->whole() == nullptr) std::ranges::transform(results, results.begin(), &Tensor::cloned);
    return results;
  }
};

Engine::Engine(Graph graph, EngineOptions options) {
  if (options.threads == 0) options.threads = available_cpus();
  if (options.kernels == nullptr) options.kernels = &kernels::best();
  if (options.max_loop_seconds == 0) options.max_loop_seconds = Loop::kDefaultSeconds;
  std::vector<Tensor> state = std::exchange(graph.state, {});
  impl_ = std::make_unique<Impl>(std::move(state), prepare_for_kernels(std::move(graph)), options);
}

Engine::~Engine() = default;

bool Engine::has_state() const { return !impl_->first_state.empty(); }

std::vector<Tensor> Engine::run(Inputs inputs, NamedTensors* state) const {
  if (!has_state()) return impl_->run(inputs);
  NamedTensors dropped;
  if (state == nullptr) state = &dropped;
  std::vector<Tensor> results = impl_->run(impl_->with_state(inputs, *state));
  const size_t count = impl_->first_state.size(), own = results.size() - count;
  for (size_t i = 0; i < count; ++i) {
    const Shape &before = impl_->first_state[i].shape(), &after = results[own + i].shape();
    require(before == after, "the run turns the variable \"{}\" from {} into {}; its shape must stay",
            impl_->variable_name(i), before, after);
  }
  for (size_t i = 0; i < count; ++i) (*state)[impl_->variable_name(i)] = std::move(results[own + i]);
  results.resize(own);
  return results;
}

std::vector<StepProfile> Engine::profile(Inputs inputs, int runs) const {
  const std::vector<Tensor> all = impl_->with_state(inputs, {});
  const Allowance allowance(impl_->weight_bytes, total_bytes(all));
  const auto program = impl_->programs.for_inputs(all);
  std::vector<StepProfile> steps = program->describe();
  std::vector<std::vector<double>> seconds(std::max(runs, 1), std::vector<double>(steps.size()));
  for (std::vector<double>& of_run : seconds) program->run(all, of_run.data());
  for (size_t i = 0; i < steps.size(); ++i) {
    std::vector<double> samples;
    for (const std::vector<double>& of_run : seconds) samples.push_back(of_run[i]);
    std::ranges::sort(samples);
    steps[i].milliseconds = 1e3 * samples[samples.size() / 2];
  }
  return steps;
}

std::string instruction_set() { return kernels::best().name; }

}  // namespace nnferry
