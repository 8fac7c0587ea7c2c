#include "engine/plan.h"

#include <algorithm>
#include <cstring>

#include "engine/selection.h"
#include "graph/allowance.h"
#include "graph/limits.h"
#include "nnferry/cancel.h"

namespace nnferry {
namespace {

/// Outputs up to this size share one allocation. A streaming model has dozens.
constexpr int64_t kSmallOutput = 4096;
/// A plan with no more working memory than this is over too soon to be cancelled.
constexpr int64_t kSmallArena = 1 << 16;

uint64_t next_serial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

Plan::Plan(Graph graph, Resources& resources)
    : graph_(std::move(graph)), resources_(resources), serial_(next_serial()) {
  for (const Node& node : graph_.nodes) {
    if (graph_.type(node.output()).bytes() > limit(Limit::Memory))
      at_place(node.place(), [&] { Allowance::expect_room_for(graph_.type(node.output()).bytes()); });
  }
  const EngineOptions& options = resources.options;
  const std::lock_guard lock(resources.planning);
  std::vector<StepPtr> steps = select_steps(graph_, options, resources.weights);
  double operations = 0;
  for (const StepPtr& step : steps) operations += static_cast<double>(step->operations);
  Allowance::expect_time_for(operations);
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
    const auto [owner, offset] = aliases.place(port.value);
    const Type& type = graph_.type(port.value);
    const bool copied = is_external[owner] || graph_.values[owner].constant;
    const int64_t allocated = copied ? type.bytes() : graph_.type(owner).bytes();
    if (!copied) bind(owner, graph_.inputs.size() + outputs_.size());
    outputs_.push_back({port.value, type.shape(), copied, type.bytes(), copied ? 0 : offset, allocated});
    if (allocated <= kSmallOutput) small_output_bytes_ += round_up(allocated, Buffer::kAlignment);
  }

  const ArenaLayout arena = lay_out_arena(graph_, stages_, aliases, is_external);
  arena_bytes_ = arena.bytes;
  Allowance::expect_room_for(arena_bytes_ + private_bytes_);
  for (ValueId id = 0; id < std::ssize(uses); ++id) {
    const auto [owner, offset] = aliases.place(id);
    constants_.push_back(graph_.values[owner].constant.buffer().data());
    arena_offsets_.push_back(arena.offsets[owner] < 0 ? -1 : arena.offsets[owner] + offset);
    if (!is_external[owner]) continue;
    const size_t tensor = tensor_of[owner], inputs = graph_.inputs.size();
    externals_.push_back({id, tensor, offset - (tensor < inputs ? 0 : outputs_[tensor - inputs].offset)});
  }
}

void Plan::set_addresses(Workspace& workspace) const {
  workspace.plan = 0;
  if (const size_t bytes = arena_bytes_ + parts_ * private_bytes_; workspace.memory.size() < bytes) {
    workspace.memory = {};
    workspace.memory = Buffer::allocate(bytes);
  }
  if (std::ssize(workspace.addresses) < parts_) workspace.addresses.resize(parts_);
  for (std::vector<std::byte*>& addresses : std::span(workspace.addresses).first(parts_)) {
    addresses = constants_;
    for (size_t id = 0; id < addresses.size(); ++id) {
      if (arena_offsets_[id] >= 0) addresses[id] = workspace.memory.data() + arena_offsets_[id];
    }
  }
  workspace.plan = serial_;
}

std::vector<Tensor> Plan::allocate_outputs() const {
  const Buffer shared = small_output_bytes_ > 0 ? Buffer::allocate(small_output_bytes_) : Buffer();
  std::vector<Tensor> tensors;
  tensors.reserve(outputs_.size());
  for (int64_t used = 0; const Output& output : outputs_) {
    const bool is_small = output.allocated_bytes <= kSmallOutput && !shared.empty();
    Buffer bytes = is_small ? shared.slice(used + output.offset, output.bytes)
                            : Buffer::allocate(output.allocated_bytes).slice(output.offset, output.bytes);
    if (is_small) used += round_up(output.allocated_bytes, Buffer::kAlignment);
    const Type& type = graph_.type(output.value);
    tensors.emplace_back(type.dtype, output.shape, std::move(bytes), type.quantization);
  }
  return tensors;
}

Plan::Runner::Runner(const Plan& plan)
    : plan_(plan), shift_(plan.resources_.pool, plan.parts_ > 1), workspace_(plan.resources_.workspaces.take()) {
  if (workspace_->plan != plan.serial_) plan.set_addresses(*workspace_);
}

Plan::Runner::~Runner() { plan_.resources_.workspaces.give_back(std::move(workspace_)); }

void Plan::Runner::run(Inputs inputs, Inputs outputs, double* seconds) const {
  for (const auto& [value, tensor, offset] : plan_.externals_) {
    const Tensor& holder = tensor < inputs.size() ? inputs[tensor] : outputs[tensor - inputs.size()];
    for (int part = 0; part < plan_.parts_; ++part)
      workspace_->addresses[part][value] = holder.buffer().data() + offset;
  }

  struct {
    const Stage* stage;
    double* seconds;
  } current{nullptr, seconds};
  std::byte* const private_memory = workspace_->memory.data() + plan_.arena_bytes_;
  const std::function<void(int)> job = [this, &current](int part) {
    std::byte* own = workspace_->memory.data() + plan_.arena_bytes_ + part * plan_.private_bytes_;
    current.stage->run(part, workspace_->addresses[part].data(), own, part == 0 ? current.seconds : nullptr);
  };
  const Frame frame{workspace_->addresses[0].data(), private_memory};
  for (const Stage& stage : plan_.stages_) {
    if (plan_.arena_bytes_ > kSmallArena) CancelWatch::poll();
    // Most steps of a small model take less time than handing them out would.
    if (const Step& step = *stage.steps()[0]; stage.parts() == 1 && stage.steps().size() == 1 && seconds == nullptr) {
      step.run(frame, {0, step.rows}, {0, step.slices});
      continue;
    }
    current.stage = &stage;
    shift_.run(stage.parts(), job);
    if (seconds != nullptr) current.seconds += stage.steps().size();
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = plan_.outputs_[i];
    if (output.is_copied && output.bytes > 0)
      std::memcpy(outputs[i].buffer().data(), frame[output.value], output.bytes);
  }
}

std::vector<Tensor> Plan::run(Inputs inputs, double* seconds) const {
  const Runner runner(*this);
  std::vector<Tensor> outputs = allocate_outputs();
  runner.run(inputs, outputs, seconds);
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
