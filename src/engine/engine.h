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
  std::vector<Tensor> run(Inputs inputs) const;
  std::vector<StepProfile> profile(Inputs inputs, int runs) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nnferry
