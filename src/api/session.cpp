#include "nnferry/session.h"

#include <algorithm>

#include "api/inputs.h"
#include "api/model_impl.h"
#include "engine/engine.h"
#include "formats/import.h"
#include "passes/rules.h"

namespace nnferry {

struct Session::Impl {
  Impl(Model source, int thread_limit) : model(std::move(source)), threads_(thread_limit) {
    require(threads_ >= 0, "the number of threads is {}; give a positive one, or 0 for all CPUs", threads_);
    if (std::ranges::all_of(model.inputs(), [](const TensorInfo& input) { return input.shape.has_value(); })) {
      only_engine_ = at_place(model.impl().place, [&] { return make_engine({}); });
    } else {
      at_place(model.impl().place, [&] { refuse_unknown_operators(model.impl().file.graph, *model.impl().format); });
    }
  }

  const Model model;

  const Engine& engine_for(Inputs inputs) const {
    model.impl().check_inputs(inputs);
    if (only_engine_) return *only_engine_;
    std::vector<int> ranks;
    for (const Tensor& input : inputs) ranks.push_back(input.rank());
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Engine>& engine = engines_by_ranks_[ranks];
    if (!engine) engine = make_engine(inputs);
    return *engine;
  }

 private:
  std::unique_ptr<Engine> make_engine(Inputs inputs) const {
    return std::make_unique<Engine>(rewrite(model.impl().lowered(inputs), simplification_rules()),
                                    EngineOptions{threads_});
  }

  const int threads_;
  std::unique_ptr<Engine> only_engine_;
  // Lowering needs ranks, so a model that does not state them all waits for its inputs.
  mutable std::mutex mutex_;
  mutable std::map<std::vector<int>, std::unique_ptr<Engine>> engines_by_ranks_;
};

Session::Session(const Model& model, const SessionOptions& options)
    : impl_(std::make_shared<Impl>(model, options.threads)) {}

const Model& Session::model() const { return impl_->model; }

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) const {
  return at_place(model().impl().place, [&] { return impl_->engine_for(inputs).run(inputs); });
}

NamedTensors Session::run(const NamedTensors& inputs) const {
  InputSlots slots(model());
  for (const auto& [name, tensor] : inputs) slots.fill(model().input_index(name), tensor);
  return name_outputs(model(), run(slots.all()));
}

std::vector<StepProfile> Session::profile(std::span<const Tensor> inputs, int runs) const {
  require(runs > 0, "a profile needs at least one run, not {}", runs);
  return at_place(model().impl().place, [&] { return impl_->engine_for(inputs).profile(inputs, runs); });
}

NamedTensors name_outputs(const Model& model, const std::vector<Tensor>& outputs) {
  const std::vector<Port>& ports = model.impl().file.graph.outputs;
  require(outputs.size() == ports.size(), "the model has {} outputs, not {}", ports.size(), outputs.size());
  NamedTensors named;
  for (size_t i = 0; i < ports.size(); ++i) {
    const bool is_new = named.emplace(ports[i].name, outputs[i]).second;
    require(is_new || std::ranges::find(ports, ports[i].name, &Port::name)->value == ports[i].value,
            "{}: two different outputs are named \"{}\", so results cannot be keyed by name; choose with --outputs",
            model.impl().place, ports[i].name);
  }
  return named;
}

}  // namespace nnferry
