// One kind of run, made ready: these feeds, fetches and targets, on values like these.
#pragma once

#include "engine/engine.h"
#include "nnferry/tensorflow/session.h"
#include "tensorflow/session_state.h"

namespace nnferry::tensorflow {

/// A feed or a variable that a plan depends on.
struct PlanOperand {
  size_t feed = 0;
  SessionVariable* variable = nullptr;  ///< Null for a feed.
  std::string name;                     ///< Of the feed's node, or of the variable's resource.
  /// An input of the engine has a type, whose sizes may be open. Else the value is built in, as it was at planning.
  std::optional<Type> input = {};
  Tensor built_in = {};
  uint64_t version = 0;

  const Tensor& value(const Request& request) const {
    return variable != nullptr ? variable->value : request.values[feed];
  }
};

/// The constructor and the members need the state's mutex.
class RunPlan {
 public:
  RunPlan(const OperationGraph& graph, const Request& request, SessionState& state, const EngineOptions& options);

  bool serves(const Request& request) const;
  /// False once it can serve no request any more.
  bool is_current() const;
  /// A run that changes nothing lets go of the mutex while it computes. One that fails changes nothing.
  std::vector<Tensor> run(const Request& request, std::unique_lock<std::mutex> lock) const;

 private:
  SessionState& state_;
  const Endpoints feeds_, fetches_;
  const Operations targets_;
  const size_t table_fillings_;
  std::vector<PlanOperand> operands_;
  std::vector<SessionVariable*> assigned_;  ///< Their next values are the last outputs.
  std::optional<Graph> table_filling_;
  std::optional<Engine> engine_;
};

}  // namespace nnferry::tensorflow
