#include "tensorflow/local_executor.h"

#include <algorithm>
#include <limits>

namespace nnferry::tensorflow {
namespace {

constexpr size_t kPlansKept = 32;

/// As in TensorFlow, a loop may take any time unless the configuration says otherwise.
double loop_seconds(const SessionConfig& config) {
  return config.timeout_milliseconds > 0 ? static_cast<double>(config.timeout_milliseconds) / 1e3
                                         : std::numeric_limits<float>::max();
}

}  // namespace

LocalExecutor::LocalExecutor(OperationGraph graph, const SessionConfig& config, std::shared_ptr<SessionState> state)
    : graph_(std::move(graph)),
      options_{.threads = config.threads, .max_loop_seconds = loop_seconds(config)},
      state_(std::move(state)) {}

std::shared_ptr<const RunPlan> LocalExecutor::plan_for(const Request& request) {
  const auto known = std::ranges::find_if(plans_, [&](const auto& plan) { return plan->serves(request); });
  if (known != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, known);
    return plans_.front();
  }
  plans_.remove_if([](const auto& plan) { return !plan->is_current(); });
  plans_.push_front(std::make_shared<RunPlan>(graph_, request, *state_, options_));
  if (plans_.size() > kPlansKept) plans_.pop_back();
  return plans_.front();
}

std::vector<Tensor> LocalExecutor::run(const Request& request) {
  std::unique_lock lock(state_->mutex);
  const std::shared_ptr<const RunPlan> plan = plan_for(request);
  return plan->run(request, std::move(lock));
}

void LocalExecutor::close() {
  const std::scoped_lock lock(state_->mutex);
  plans_.clear();
  for (auto& [name, variable] : state_->variables) variable.assign({});
  state_->table_fillings.clear();
  state_->of_embedded_models.clear();
}

/// TensorFlow states this memory for its CPU, whatever the machine has.
std::vector<Device> LocalExecutor::local_devices() { return {{kLocalDevice, "CPU", int64_t{256} << 20, 1}}; }

}  // namespace nnferry::tensorflow
