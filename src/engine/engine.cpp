#include "engine/engine.h"

#include <algorithm>
#include <chrono>
#include <list>

#include "engine/plan.h"
#include "engine/prepare.h"
#include "kernels/dispatch.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

constexpr size_t kPlansKept = 8;

/// A graph for inputs of given shapes. Nodes whose shapes depend on the data, and all behind them, form a tail that
/// runs by plain evaluation.
struct Program {
  std::vector<Shape> shapes;
  std::optional<Graph> tail;
  std::optional<Plan> plan;

  bool serves(Inputs inputs) const { return std::ranges::equal(shapes, inputs, {}, {}, &Tensor::shape); }
};

/// Cuts the tail off a graph, whose outputs then are the tail's inputs.
std::optional<Graph> cut_tail(Graph& graph) {
  std::vector<bool> late(graph.values.size());
  const auto is_late = [&](ValueId id) { return id != kNone && late[id]; };
  for (const Node& node : graph.nodes)
    late[node.output()] = !graph.type(node.output()).is_static() || std::ranges::any_of(node.inputs, is_late);
  if (std::ranges::count(late, true) == 0) return {};

  Graph tail = graph;
  tail.inputs.clear();
  std::vector<bool> handed(graph.values.size());
  const auto hand_over = [&](ValueId id) {
    if (id == kNone || late[id] || handed[id] || graph.values[id].constant) return;
    handed[id] = true;
    tail.inputs.push_back({"", id});
  };
  for (const Node& node : graph.nodes) {
    if (late[node.output()]) std::ranges::for_each(node.inputs, hand_over);
  }
  for (const Port& port : graph.outputs) hand_over(port.value);
  graph.outputs = tail.inputs;
  graph.prune();
  tail.prune();
  return tail;
}

}  // namespace

struct Engine::State {
  State(Graph prepared, EngineOptions chosen) : graph(std::move(prepared)), options(chosen) {}

  const Graph graph;
  const EngineOptions options;
  ThreadPool pool{options.threads};

  std::mutex mutex;
  WeightStore weights{graph};
  std::list<std::shared_ptr<const Program>> programs;  ///< The latest first.

  std::shared_ptr<const Program> program_for(Inputs inputs) {
    const std::lock_guard lock(mutex);
    const auto known = std::ranges::find_if(programs, [&](const auto& program) { return program->serves(inputs); });
    if (known != programs.end()) {
      programs.splice(programs.begin(), programs, known);
      return programs.front();
    }
    auto program = std::make_shared<Program>();
    for (const Tensor& input : inputs) program->shapes.push_back(input.shape());
    // Where sizes were open, paddings computed from them are constants only now.
    const bool was_open =
        !std::ranges::all_of(graph.inputs, [&](const Port& port) { return graph.type(port.value).is_static(); });
    Graph fixed =
        was_open ? specialize(graph, program->shapes, cleanup_rules() + padding_rules() + kernel_rules()) : graph;
    program->tail = cut_tail(fixed);
    program->plan.emplace(std::move(fixed), options, weights);
    programs.push_front(program);
    if (programs.size() > kPlansKept) programs.pop_back();
    return program;
  }
};

Engine::Engine(Graph graph, EngineOptions options) {
  if (options.threads == 0) options.threads = available_cpus();
  if (options.kernels == nullptr) options.kernels = &kernels::best();
  state_ = std::make_unique<State>(prepare_for_kernels(std::move(graph)), options);
}

Engine::~Engine() = default;

std::vector<Tensor> Engine::run(Inputs inputs) const {
  const auto program = state_->program_for(inputs);
  std::vector<Tensor> results = program->plan->run(inputs, state_->pool);
  return program->tail ? evaluate(*program->tail, results) : results;
}

std::vector<StepProfile> Engine::profile(Inputs inputs, int runs) const {
  using Clock = std::chrono::steady_clock;
  const auto program = state_->program_for(inputs);
  std::vector<StepProfile> steps = program->plan->describe();
  if (program->tail) steps.push_back({"shapes that depend on the data", "plain", {}});
  std::vector<std::vector<double>> seconds(std::max(runs, 1), std::vector<double>(steps.size()));
  for (std::vector<double>& of_run : seconds) {
    const std::vector<Tensor> results = program->plan->run(inputs, state_->pool, of_run.data());
    if (!program->tail) continue;
    const auto start = Clock::now();
    evaluate(*program->tail, results);
    of_run.back() = std::chrono::duration<double>(Clock::now() - start).count();
  }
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
