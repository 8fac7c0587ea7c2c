#pragma once

#include <mutex>

#include "engine/memory.h"
#include "engine/options.h"
#include "engine/thread_pool.h"
#include "engine/weights.h"
#include "nnferry/session.h"

namespace nnferry {

/// A graph whose shapes are all known, as a flat list of stages over one arena. A run allocates only its outputs.
class Plan {
 public:
  Plan(Graph graph, const EngineOptions& options, WeightStore& weights);

  /// Adds each step's seconds to `seconds`, if that is given; with several threads, those of the first.
  std::vector<Tensor> run(Inputs inputs, ThreadPool& pool, double* seconds = nullptr) const;
  /// All but the times.
  std::vector<StepProfile> describe() const;

 private:
  /// The memory of one run, kept for the next.
  struct Workspace {
    Buffer memory;
    std::vector<std::vector<std::byte*>> addresses;  ///< Per part, by ValueId.
  };

  /// A value that lies in a tensor of the caller's, whose address is new in each run.
  struct External {
    ValueId value;
    size_t tensor;  ///< Among the inputs, followed by the outputs.
    int64_t offset;
  };

  std::unique_ptr<Workspace> take_workspace() const;

  Graph graph_;
  std::vector<Stage> stages_;
  int parts_ = 1;
  int64_t arena_bytes_ = 0, private_bytes_ = 0;
  std::vector<std::byte*> constants_;   ///< By ValueId.
  std::vector<int64_t> arena_offsets_;  ///< By ValueId; negative where it lies elsewhere.
  std::vector<External> externals_;
  std::vector<bool> output_is_copied_;  ///< As opposed to computed straight into its tensor.
  std::vector<Aliases::Place> output_places_;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace nnferry
