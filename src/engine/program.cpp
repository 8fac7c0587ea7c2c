#include "engine/program.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "engine/attention.h"
#include "engine/prepare.h"
#include "ops/control.h"
#include "ops/image.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

constexpr size_t kProgramsKept = 8;

bool all_static(const Graph& graph, const ValueIds& ids) {
  return std::ranges::all_of(ids, [&](ValueId id) { return id == kNone || graph.type(id).is_static(); });
}

bool all_numbers(const Graph& graph, const ValueIds& ids) {
  return std::ranges::all_of(ids, [&](ValueId id) { return id == kNone || element_size(graph.type(id).dtype) > 0; });
}

ValueIds values_of(const std::vector<Port>& ports) {
  ValueIds ids;
  for (const Port& port : ports) ids.push_back(port.value);
  return ids;
}

/// Whether no plan can hold the node, even one that knows the shapes of its operands.
bool is_barrier(const Graph& graph, const Node& node) {
  return node.op.returns_results() || !all_numbers(graph, node.inputs) || !all_numbers(graph, node.outputs) ||
         (!all_static(graph, node.outputs) && all_static(graph, node.inputs));
}

/// Planning for each new size pays only where there is arithmetic to speak of.
bool is_worth_planning(const Graph& graph) {
  constexpr int64_t kLarge = 1 << 12;
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const Type& result = graph.type(node.output());
    int64_t known = 1;
    for (const Dim dim : result.dims) known *= dim.known() ? dim.value() : 1;
    return node.op.is<Conv, MatMul, Attention, Pool, Resize>() || known >= kLarge;
  });
}

/// Nodes that one plan may hold, and the barriers that read their results.
struct Level {
  std::vector<Node> stretch;
  std::vector<const Node*> barriers;
};

/// Messages name nodes. Much of planning for a new shape is copying the graph and freeing an old one.
Graph without_value_names(Graph graph) {
  for (Value& value : graph.values) std::string().swap(value.name);
  return graph;
}

bool has_shapes(Inputs tensors, const std::vector<Shape>& shapes) {
  return std::ranges::equal(shapes, tensors, {}, {}, &Tensor::shape);
}

std::vector<Shape> shapes_of(Inputs tensors) {
  std::vector<Shape> shapes;
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

/// The iterations of one run of a loop. While the body is one plan and keeps its shapes they allocate nothing: the
/// results go to two sets of tensors in turn.
class Iterations {
 public:
  explicit Iterations(Programs& body) : body_(body) {}

  Inputs next(Inputs inputs) {
    if (!program_ || !has_shapes(inputs, shapes_)) {
      runner_.reset();
      results_ = {};
      program_ = body_.for_inputs(inputs);
      shapes_ = shapes_of(inputs);
      if (program_->whole() != nullptr) runner_.emplace(*program_->whole());
    }
    std::swap(results_[0], results_[1]);
    if (!runner_) return results_[0] = program_->run(inputs);
    if (results_[0].empty()) results_[0] = program_->whole()->allocate_outputs();
    runner_->run(inputs, results_[0]);
    return results_[0];
  }

 private:
  Programs& body_;
  std::vector<Shape> shapes_;
  std::shared_ptr<const Program> program_;
  std::optional<Plan::Runner> runner_;
  std::array<std::vector<Tensor>, 2> results_;
};

}  // namespace

struct Program::Part {
  ValueIds inputs, outputs;
  std::vector<StepProfile> steps;
  std::unique_ptr<Plan> plan;
  std::function<std::vector<Tensor>(Inputs)> compute;  ///< Where there is no plan.
};

Program::Program(Graph graph, Resources& resources) : resources_(resources) {
  const ValueIds outputs = values_of(graph.outputs);
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return is_barrier(graph, node); }) &&
      all_numbers(graph, values_of(graph.inputs)) && all_numbers(graph, outputs)) {
    whole_.emplace(std::move(graph), resources);
    return;
  }
  graph_ = std::move(graph);
  std::vector<Level> levels;
  std::vector<size_t> ready_at(graph_.values.size());
  std::vector<bool> leaves_stretch(graph_.values.size());
  for (const ValueId id : outputs) leaves_stretch[id] = true;
  for (const Node& node : graph_.nodes) {
    const bool barrier = is_barrier(graph_, node);
    size_t level = 0;
    for (const ValueId id : node.inputs) level = id == kNone ? level : std::max(level, ready_at[id]);
    for (const ValueId id : node.inputs) {
      if (id != kNone && (barrier || ready_at[id] < level)) leaves_stretch[id] = true;
    }
    for (const ValueId id : node.outputs) ready_at[id] = barrier ? level + 1 : level;
    levels.resize(std::max(levels.size(), level + 1));
    barrier ? levels[level].barriers.push_back(&node) : levels[level].stretch.push_back(node);
  }
  for (const Level& level : levels) {
    ValueIds results;
    for (const Node& node : level.stretch) {
      if (leaves_stretch[node.output()]) results.push_back(node.output());
    }
    if (!results.empty()) add_stretch(level.stretch, std::move(results));
    for (const Node* node : level.barriers) add_barrier(*node);
  }
  reads_.resize(graph_.values.size());
  for (const Part& part : parts_) {
    for (const ValueId id : part.inputs) {
      if (id != kNone) ++reads_[id];
    }
  }
  for (const ValueId id : outputs) ++reads_[id];
}

Program::~Program() = default;

void Program::add_stretch(std::span<const Node> nodes, ValueIds results) {
  Part& part = parts_.emplace_back(Part{{}, std::move(results)});
  graph_.add_free_values(nodes, part.outputs, part.inputs);
  Graph stretch = graph_.part(nodes, part.inputs, part.outputs);
  if (all_static(graph_, part.inputs)) {
    part.plan = std::make_unique<Plan>(std::move(stretch), resources_);
    part.steps = part.plan->describe();
  } else if (is_worth_planning(stretch)) {
    part.steps = {{nodes.back().name, "planned for sizes that depend on the data"}};
    part.compute = [programs = std::make_shared<Programs>(std::move(stretch), resources_)](Inputs inputs) {
      return programs->for_inputs(inputs)->run(inputs);
    };
  } else {
    part.steps = {{nodes.back().name, "planned for sizes that depend on the data, if they are steady"}};
    part.compute = [programs = std::make_shared<Programs>(std::move(stretch), resources_)](Inputs inputs) {
      const auto program = programs->for_steady_inputs(inputs);
      return program ? program->run(inputs) : evaluate(programs->graph(), inputs);
    };
  }
}

void Program::add_barrier(const Node& node) {
  std::vector<std::shared_ptr<Programs>> bodies;
  for (const Subgraph& body : node.op.bodies()) bodies.push_back(std::make_shared<Programs>(*body, resources_));
  const std::string kernel = (bodies.empty() ? "plain " : "") + node.op.name();
  Part& part =
      parts_.emplace_back(Part{node.inputs, node.outputs, {{node.name, kernel, graph_.type(node.output()).shape()}}});
  part.compute = [this, &node, bodies](Inputs inputs) {
    try {
      if (node.op.is<If>())
        return If::run(inputs, [&](size_t body, Inputs in) { return bodies[body]->for_inputs(in)->run(in); });
      if (const auto* loop = node.op.as<Loop>()) {
        Iterations iterations(*bodies[0]);
        return loop->run(
            inputs, [&](Inputs in) { return iterations.next(in); }, resources_.options.max_loop_seconds);
      }
      return node.op.evaluate_all(inputs, graph_.type(node.output()));
    } catch (const Error&) {
      rethrow_at(node.place());
    }
  };
}

std::vector<Tensor> Program::run(Inputs inputs, double* seconds) const {
  using Clock = std::chrono::steady_clock;
  if (whole_) return whole_->run(inputs, seconds);
  std::vector<Tensor> tensors(graph_.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = graph_.inputs[i].value;
    const Type& type = graph_.type(id);
    tensors[id] =
        type.quantized() ? Tensor(type.dtype, inputs[i].shape(), inputs[i].buffer(), type.quantization) : inputs[i];
  }
  std::vector<int> reads = reads_;
  const auto take = [&](ValueId id) {
    if (id == kNone) return Tensor();
    if (const Tensor& constant = graph_.values[id].constant) return constant;
    return --reads[id] == 0 ? std::move(tensors[id]) : tensors[id];
  };
  std::vector<Tensor> operands;
  for (const Part& part : parts_) {
    operands.clear();
    for (const ValueId id : part.inputs) operands.push_back(take(id));
    const bool timed = seconds != nullptr && !part.plan;
    const auto start = timed ? Clock::now() : Clock::time_point();
    std::vector<Tensor> results = part.plan ? part.plan->run(operands, seconds) : part.compute(operands);
    if (timed) *seconds += std::chrono::duration<double>(Clock::now() - start).count();
    if (seconds != nullptr) seconds += part.steps.size();
    for (size_t i = 0; i < results.size(); ++i) tensors[part.outputs[i]] = std::move(results[i]);
  }
  std::vector<Tensor> outputs;
  for (const Port& port : graph_.outputs) outputs.push_back(take(port.value));
  return outputs;
}

std::vector<StepProfile> Program::describe() const {
  if (whole_) return whole_->describe();
  std::vector<StepProfile> steps;
  for (const Part& part : parts_) steps.insert(steps.end(), part.steps.begin(), part.steps.end());
  return steps;
}

Programs::Programs(Graph graph, Resources& resources)
    : graph_(without_value_names(std::move(graph))), resources_(resources) {}

std::shared_ptr<const Program> Programs::for_inputs(Inputs inputs) {
  const std::lock_guard lock(mutex_);
  const auto known = find(inputs);
  return known ? known : add(inputs);
}

std::shared_ptr<const Program> Programs::for_steady_inputs(Inputs inputs) {
  constexpr int kSteady = 3;
  const std::lock_guard lock(mutex_);
  if (auto known = find(inputs)) return known;
  repeats_ = has_shapes(inputs, unplanned_) ? repeats_ + 1 : 0;
  if (repeats_ == 0) unplanned_ = shapes_of(inputs);
  return repeats_ < kSteady ? nullptr : add(inputs);
}

std::shared_ptr<const Program> Programs::find(Inputs inputs) {
  const auto known =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return has_shapes(inputs, entry.shapes); });
  if (known == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, known);
  return known->program;
}

std::shared_ptr<const Program> Programs::add(Inputs inputs) {
  std::vector<Shape> shapes = shapes_of(inputs);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Type& taken = graph_.type(graph_.inputs[i].value);
    require(std::ranges::equal(taken.dims, to_dims(shapes[i]), &Dim::may_equal), "{} was given where {} is taken",
            shapes[i], taken);
  }
  // Where sizes were open, paddings computed from them are constants only now.
  Graph fixed = all_static(graph_, values_of(graph_.inputs))
                    ? graph_
                    : specialize(graph_, shapes, cleanup_rules() + padding_rules() + kernel_rules());
  entries_.push_front(
      {std::move(shapes), std::make_shared<Program>(without_value_names(std::move(fixed)), resources_)});
  if (entries_.size() > kProgramsKept) entries_.pop_back();
  return entries_.front().program;
}

}  // namespace nnferry
