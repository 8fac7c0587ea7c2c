#include "nnferry/session.h"

#include <algorithm>

#include "api/inputs.h"
#include "api/model_impl.h"
#include "engine/engine.h"
#include "formats/import.h"
#include "graph/allowance.h"
#include "passes/rules.h"
#include "rounding/reference.h"

namespace nnferry {

struct Session::Impl {
  Impl(Model source, const SessionOptions& options)
      : model(std::move(source)),
        options_{.threads = options.threads,
                 .max_loop_seconds = options.max_loop_seconds,
                 .bf16 = options.precision == Precision::BFloat16},
        rounding_(options.rounding) {
    require(options.threads >= 0, "the number of threads is {}; give a positive one, or 0 for all CPUs",
            options.threads);
    require(options.max_loop_seconds >= 0, "the limit on loops is {} seconds", options.max_loop_seconds);
    at_place(model.impl().place, [&] {
      const Allowance allowance(model.impl().stored_bytes);
      if (std::optional<Graph> graph = model.impl().lowered_for_any_input(Quantized::Folded))
        only_engine_ = make_engine(*std::move(graph));
    });
  }

  const Model model;

  std::shared_ptr<const Engine> engine_for(Inputs inputs) const {
    model.impl().check_inputs(inputs);
    if (only_engine_) return only_engine_;
    std::vector<Shape> shapes, open;
    for (const Tensor& input : inputs) {
      shapes.push_back(input.shape());
      open.emplace_back(input.rank(), kOpen);
    }
    const std::scoped_lock lock(engines_mutex_);
    for (const auto* key : {&open, &shapes}) {
      if (const auto known = engines_.find(*key); known != engines_.end()) return known->second;
    }
    Graph graph = model.impl().lowered_for(inputs, Quantized::Folded);
    const bool is_fixed =
        std::ranges::all_of(graph.inputs, [&](const Port& port) { return graph.type(port.value).is_static(); });
    if (engines_.size() == kEnginesKept) engines_.erase(engines_.begin());
    return engines_[is_fixed ? shapes : open] = make_engine(std::move(graph));
  }

  template <class Job>
  auto on_engine(Inputs inputs, Job job) const {
    const Allowance allowance(model.impl().stored_bytes, total_bytes(inputs));
    return at_place(model.impl().place, [&] { return job(*engine_for(inputs)); });
  }

  std::vector<Tensor> run(Inputs inputs) const {
    return on_engine(inputs, [&](const Engine& engine) {
      if (!engine.has_state()) return engine.run(inputs);
      const std::scoped_lock lock(state_mutex_);
      return engine.run(inputs, &state_);
    });
  }

  NamedTensors state() const {
    const std::scoped_lock lock(state_mutex_);
    return cloned(state_);
  }

  void restore(const NamedTensors& state) const {
    const std::scoped_lock lock(state_mutex_);
    state_ = cloned(state);
  }

 private:
  static constexpr size_t kEnginesKept = 8;

  static NamedTensors cloned(NamedTensors tensors) {
    for (auto& [name, tensor] : tensors) tensor = tensor.cloned();
    return tensors;
  }

  std::shared_ptr<const Engine> make_engine(Graph graph) const {
    if (rounding_ == Rounding::Reference)
      return std::make_shared<Engine>(with_reference_rounding(std::move(graph)), options_);
    return std::make_shared<Engine>(rewrite(std::move(graph), simplification_rules()), options_);
  }

  const EngineOptions options_;
  const Rounding rounding_;
  std::shared_ptr<const Engine> only_engine_;
  // A model that cannot be lowered for any input waits for its inputs.
  mutable std::mutex engines_mutex_, state_mutex_;
  mutable std::map<std::vector<Shape>, std::shared_ptr<const Engine>> engines_;
  mutable NamedTensors state_;
};

Session::Session(const Model& model, const SessionOptions& options) : impl_(std::make_shared<Impl>(model, options)) {}

void Session::reset() const { impl_->restore({}); }
NamedTensors Session::state() const { return impl_->state(); }
void Session::restore(const NamedTensors& state) const { impl_->restore(state); }

const Model& Session::model() const { return impl_->model; }

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) const { return impl_->run(inputs); }

std::vector<Tensor> Session::run_afresh(std::span<const Tensor> inputs) const {
  return impl_->on_engine(inputs, [&](const Engine& engine) { return engine.run(inputs); });
}

NamedTensors Session::run(const NamedTensors& inputs) const {
  return name_outputs(model(), run(order_inputs(model(), inputs)));
}

std::vector<StepProfile> Session::profile(std::span<const Tensor> inputs, int runs) const {
  require(runs > 0, "a profile needs at least one run, not {}", runs);
  return impl_->on_engine(inputs, [&](const Engine& engine) { return engine.profile(inputs, runs); });
}

std::vector<Tensor> order_inputs(const Model& model, const NamedTensors& inputs) {
  InputSlots slots(model);
  for (const auto& [name, tensor] : inputs) slots.fill(model.input_index(name), tensor);
  return slots.all();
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
