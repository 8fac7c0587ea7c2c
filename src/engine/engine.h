#pragma once

#include <memory>

#include "engine/options.h"
#include "graph/graph.h"
#include "nnferry/session.h"

namespace nnferry {

/// Runs a core graph on the tuned kernels. It plans for the shapes that are fed, and keeps the latest plans, which
/// share their packed weights. All members may be called from many threads at once.
class Engine {
 public:
  explicit Engine(Graph graph, EngineOptions options = {});
  ~Engine();

  /// The caller has checked the inputs' number, types and ranks, and the sizes that the graph fixes. Their stored
  /// elements are read with the quantisation of the graph's inputs, whatever the tensors say.
  /// `state` has the variables by name, and is brought up to date unless the run fails. Those that it lacks start
  /// from their first values.
  std::vector<Tensor> run(Inputs inputs, NamedTensors* state = nullptr) const;
  bool has_state() const;
  std::vector<StepProfile> profile(Inputs inputs, int runs) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nnferry
