#include "engine/plan.h"

#include <algorithm>
#include <cstring>

#include "engine/selection.h"
#include "graph/limits.h"

namespace nnferry {

Plan::Plan(Graph graph, const EngineOptions& options, WeightStore& weights) : graph_(std::move(graph)) {
  for (const Node& node : graph_.nodes) {
    if (graph_.type(node.output()).bytes() > limit(Limit::Memory))
      at_place(node.place(), [&] { MemoryAllowance::check(graph_.type(node.output()).bytes()); });
  }
  std::vector<StepPtr> steps = select_steps(graph_, options, weights);
  const Aliases aliases(graph_, steps, *options.kernels);
  const size_t count = graph_.values.size();
  const std::vector<int> uses = graph_.use_counts();
  std::vector<bool> may_window(count);
  for (ValueId id = 0; id < std::ssize(uses); ++id) may_window[id] = uses[id] == 1 && aliases.is_alone(id);
  stages_ = Stage::chain(std::move(steps), graph_, may_window, options.threads);
  for (const Stage& stage : stages_) {
    parts_ = std::max(parts_, stage.parts());
    private_bytes_ = std::max(private_bytes_, stage.private_bytes());
  }

  std::vector<bool> is_external(count);
  std::vector<size_t> tensor_of(count);
  const auto bind = [&](ValueId owner, size_t tensor) {
    is_external[owner] = true;
    tensor_of[owner] = tensor;
  };
  for (size_t i = 0; i < graph_.inputs.size(); ++i) bind(graph_.inputs[i].value, i);
  for (const Port& port : graph_.outputs) {
    const ValueId owner = aliases.place(port.value).owner;
    const bool copied = is_external[owner] || graph_.values[owner].constant;
    // An output within a larger value gets all of that value's memory, of which it is then a slice.
    if (!copied) bind(owner, graph_.inputs.size() + output_is_copied_.size());
    output_is_copied_.push_back(copied);
    output_places_.push_back(aliases.place(port.value));
  }

  const ArenaLayout arena = lay_out_arena(graph_, stages_, aliases, is_external);
  arena_bytes_ = arena.bytes;
  MemoryAllowance::check(arena_bytes_ + private_bytes_);
  for (ValueId id = 0; id < std::ssize(uses); ++id) {
    const auto [owner, offset] = aliases.place(id);
    constants_.push_back(graph_.values[owner].constant.buffer().data());
    arena_offsets_.push_back(arena.offsets[owner] < 0 ? -1 : arena.offsets[owner] + offset);
    if (is_external[owner]) externals_.push_back({id, tensor_of[owner], offset});
  }
}

std::unique_ptr<Plan::Workspace> Plan::take_workspace() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }
  auto workspace = std::make_unique<Workspace>();
  workspace->memory = Buffer::allocate(arena_bytes_ + parts_ * private_bytes_);
  std::vector<std::byte*> addresses = constants_;
  for (size_t id = 0; id < addresses.size(); ++id) {
    if (arena_offsets_[id] >= 0) addresses[id] = workspace->memory.data() + arena_offsets_[id];
  }
  workspace->addresses.assign(parts_, addresses);
  return workspace;
}

std::vector<Tensor> Plan::run(Inputs inputs, ThreadPool& pool, double* seconds) const {
  const ThreadPool::Shift shift(pool, parts_ > 1);
  std::unique_ptr<Workspace> workspace = take_workspace();
  std::vector<Buffer> results;
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    results.push_back(Buffer::allocate(
        graph_.type(output_is_copied_[i] ? graph_.outputs[i].value : output_places_[i].owner).bytes()));
  }
  for (const auto& [value, tensor, offset] : externals_) {
    const Buffer& bytes = tensor < inputs.size() ? inputs[tensor].buffer() : results[tensor - inputs.size()];
    for (auto& addresses : workspace->addresses) addresses[value] = bytes.data() + offset;
  }

  struct {
    const Stage* stage;
    Workspace* workspace;
    double* seconds;
  } current{nullptr, workspace.get(), seconds};
  const std::function<void(int)> job = [this, &current](int part) {
    std::byte* private_memory = current.workspace->memory.data() + arena_bytes_ + part * private_bytes_;
    current.stage->run(part, current.workspace->addresses[part].data(), private_memory,
                       part == 0 ? current.seconds : nullptr);
  };
  for (const DenormalsAsZero mode; const Stage& stage : stages_) {
    current.stage = &stage;
    shift.run(stage.parts(), job);
    if (seconds != nullptr) current.seconds += stage.steps().size();
  }

  std::vector<Tensor> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueId id = graph_.outputs[i].value;
    const Type& type = graph_.type(id);
    const int64_t bytes = type.bytes();
    if (output_is_copied_[i] && bytes > 0) std::memcpy(results[i].data(), workspace->addresses[0][id], bytes);
    outputs.emplace_back(type.dtype, type.shape(),
                         results[i].slice(output_is_copied_[i] ? 0 : output_places_[i].offset, bytes),
                         type.quantization);
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
  return outputs;
}

std::vector<StepProfile> Plan::describe() const {
  std::vector<StepProfile> profiles;
  for (const Stage& stage : stages_) {
    for (const StepPtr& step : stage.steps()) {
      int64_t bytes = step->weight_bytes + graph_.type(step->output).bytes();
      for (const ValueId id : step->inputs) bytes += graph_.type(id).bytes();
      const char* banded = step == stage.steps().back() ? "" : ", in bands";
      profiles.push_back(
          {step->name, step->kernel + banded, graph_.type(step->output).shape(), 0, step->operations, bytes});
    }
  }
  return profiles;
}

}  // namespace nnferry
