#include "engine/engine.h"

namespace nnferry {

struct Engine::State {
  Graph graph;
};

Engine::Engine(Graph graph, int /*threads*/, const kernels::Kernels* /*kernels*/)
    : state_(std::make_unique<State>(State{std::move(graph)})) {}

Engine::~Engine() = default;

std::vector<Tensor> Engine::run(Inputs inputs) const {
  std::vector<Tensor> typed;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& type = state_->graph.type(state_->graph.inputs[i].value);
    typed.emplace_back(type.dtype, inputs[i].shape(), inputs[i].buffer(), type.quantization);
  }
  return evaluate(state_->graph, typed);
}

std::vector<StepProfile> Engine::profile(Inputs /*inputs*/, int /*runs*/) const {
  refuse("plain evaluation has no steps");
}

std::string instruction_set() { return "plain"; }

}  // namespace nnferry
