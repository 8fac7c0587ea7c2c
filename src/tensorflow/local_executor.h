#pragma once

#include <list>

#include "tensorflow/run_plan.h"

namespace nnferry::tensorflow {

/// Runs a graph in this process, and keeps the latest plans. Several may share one state.
class LocalExecutor final : public Executor {
 public:
  LocalExecutor(OperationGraph graph, const SessionConfig& config,
                std::shared_ptr<SessionState> state = std::make_shared<SessionState>());

  /// Nothing to do: plans are made from the graph itself, and what it gains changes none of them.
  void extend(const OperationGraph& /*graph*/) override {}
  std::vector<Tensor> run(const Request& request) override;
  std::vector<Device> devices() override { return local_devices(); }
  void close() override;

  static std::vector<Device> local_devices();
  SessionState& state() const { return *state_; }

 private:
  std::shared_ptr<const RunPlan> plan_for(const Request& request);

  const OperationGraph graph_;
  const EngineOptions options_;
  const std::shared_ptr<SessionState> state_;
  std::list<std::shared_ptr<const RunPlan>> plans_;  ///< The latest first. Under the state's mutex.
};

}  // namespace nnferry::tensorflow
