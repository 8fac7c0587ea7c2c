// A graph as a sequence of parts. Most graphs are one plan. A plan ends at a node whose results only its evaluation can
// size, such as a loop or a search, and what lies behind is planned once the sizes are there.
#pragma once

#include <list>

#include "engine/plan.h"

namespace nnferry {

/// A graph whose inputs have known shapes.
class Program {
 public:
  Program(Graph graph, Resources& resources);
  ~Program();

  /// Adds each step's seconds to `seconds`, if that is given.
  std::vector<Tensor> run(Inputs inputs, double* seconds = nullptr) const;
  /// The plan that is all of it, or null. Its results are new memory, which no input, constant or other result shares.
  const Plan* whole() const { return whole_ ? &*whole_ : nullptr; }
  /// All but the times.
  std::vector<StepProfile> describe() const;

 private:
  struct Part;
  void add_stretch(std::span<const Node> nodes, ValueIds results);
  void add_barrier(const Node& node);

  Resources& resources_;
  std::optional<Plan> whole_;
  // Otherwise:
  Graph graph_;
  std::vector<Part> parts_;
  std::vector<int> reads_;  ///< By ValueId: how often parts and outputs take it.
};

/// The latest programs of a graph, by the shapes of its inputs.
class Programs {
 public:
  Programs(Graph graph, Resources& resources);

  const Graph& graph() const { return graph_; }
  std::shared_ptr<const Program> for_inputs(Inputs inputs);
  /// The same, but null until the shapes have come a few times in a row, and so are likely to come again.
  std::shared_ptr<const Program> for_steady_inputs(Inputs inputs);

 private:
  struct Entry {
    std::vector<Shape> shapes;
    std::shared_ptr<const Program> program;
  };

  std::shared_ptr<const Program> find(Inputs inputs);
  std::shared_ptr<const Program> add(Inputs inputs);

  const Graph graph_;
  Resources& resources_;
  std::mutex mutex_;
  std::list<Entry> entries_;      ///< The latest first.
  std::vector<Shape> unplanned_;  ///< The latest shapes that got no program,
  int repeats_ = 0;               ///< and how often they have come again.
};

}  // namespace nnferry
