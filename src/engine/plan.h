#pragma once

#include <mutex>

#include "engine/memory.h"
#include "engine/options.h"
#include "engine/thread_pool.h"
#include "engine/weights.h"
#include "engine/workspace.h"
#include "nnferry/session.h"

namespace nnferry {

/// What all the plans of one engine share.
struct Resources {
  Resources(const Graph& graph, EngineOptions chosen) : options(chosen), weights(graph) {}

  const EngineOptions options;
  ThreadPool pool{options.threads};
  std::mutex planning;  ///< Guards the weights.
  WeightStore weights;
  Workspaces workspaces;
};

/// A graph whose shapes are all known, as a flat list of stages over one arena. A run allocates only its outputs.
class Plan {
 public:
  Plan(Graph graph, Resources& resources);

  /// Adds each step's seconds to `seconds`, if that is given; with several threads, those of the first.
  std::vector<Tensor> run(Inputs inputs, double* seconds = nullptr) const;
  /// All but the times.
  std::vector<StepProfile> describe() const;

  /// Tensors for a Runner to fill.
  std::vector<Tensor> allocate_outputs() const;

  /// Holds the memory and the threads for runs in a row, as those of a loop's body are.
  class Runner {
   public:
    explicit Runner(const Plan& plan);
    ~Runner();

    void run(Inputs inputs, Inputs outputs, double* seconds = nullptr) const;

   private:
    const Plan& plan_;
    const ThreadPool::Shift shift_;
    const DenormalsAsZero mode_;
    std::unique_ptr<Workspace> workspace_;
  };

 private:
  /// A value that lies in a tensor of the caller's, whose address is new in each run.
  struct External {
    ValueId value;
    size_t tensor;  ///< Among the inputs, followed by the outputs.
    int64_t offset;
  };

  struct Output {
    ValueId value;
    Shape shape;
    bool is_copied;  ///< As opposed to computed straight into its tensor.
    /// An output within a larger value gets all of that value's memory, of which it is then a slice.
    int64_t bytes, offset, allocated_bytes;
  };

  void set_addresses(Workspace& workspace) const;

  Graph graph_;
  Resources& resources_;
  const uint64_t serial_;
  std::vector<Stage> stages_;
  int parts_ = 1;
  int64_t arena_bytes_ = 0, private_bytes_ = 0;
  std::vector<std::byte*> constants_;   ///< By ValueId.
  std::vector<int64_t> arena_offsets_;  ///< By ValueId; negative where it lies elsewhere.
  std::vector<External> externals_;
  std::vector<Output> outputs_;
  int64_t small_output_bytes_ = 0;
};

}  // namespace nnferry
