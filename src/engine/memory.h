// Where each value lives.
#pragma once

#include "engine/stage.h"

namespace nnferry {

/// Which values lie within others: a view in its operand, and the operand of a concat in that concat.
class Aliases {
 public:
  /// Has steps write straight into the concats that they feed, and drops those concats' copies.
  Aliases(const Graph& graph, std::vector<StepPtr>& steps, const kernels::Kernels& kernels);

  struct Place {
    ValueId owner;  ///< Lies within no other value.
    int64_t offset;
  };
  Place place(ValueId id) const;
  /// Whether the value shares its memory with no other.
  bool is_alone(ValueId id) const { return !shares_[id]; }

 private:
  void put(ValueId id, ValueId within, int64_t offset);

  mutable std::vector<Place> parents_;
  std::vector<bool> shares_;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;  ///< By ValueId of an owner; negative where it is not in the arena.
  int64_t bytes = 0;
};

/// Gives the results of the stages places in one block, where those that are alive together do not overlap.
/// Owners marked in `elsewhere` get none.
ArenaLayout lay_out_arena(const Graph& graph, const std::vector<Stage>& stages, const Aliases& aliases,
                          const std::vector<bool>& elsewhere);

}  // namespace nnferry
