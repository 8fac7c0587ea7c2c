// Steps that run together, depth first: a band of rows goes through all of them while it is in the cache.
#pragma once

#include "engine/step.h"

namespace nnferry {

/// A chain of steps in which each but the last hands its rows to the next alone. Only the last one's output exists
/// whole. The others write into windows, of which each thread has its own.
class Stage {
 public:
  /// `may_window` tells by ValueId whether a value is read by one step only and need not exist whole.
  static std::vector<Stage> chain(std::vector<StepPtr> steps, const Graph& graph, const std::vector<bool>& may_window,
                                  int threads);

  const std::vector<StepPtr>& steps() const { return steps_; }
  /// The stage's work comes in this many independent parts.
  int parts() const { return parts_; }
  /// For the windows and the steps' scratch, per part.
  int64_t private_bytes() const { return private_bytes_; }

  /// Changes the addresses of the windowed values. Adds each step's seconds to `seconds`, if that is given.
  void run(int part, std::byte** addresses, std::byte* private_memory, double* seconds) const;

 private:
  struct Window {
    int64_t row_bytes, capacity, offset;
  };

  void divide(const Graph& graph, int threads);
  void size_windows(const Graph& graph);
  /// The rows that each step must have computed for these rows of the last.
  void trace(Interval rows, Interval* needed) const;
  Interval band(int part, int64_t index) const;
  int64_t band_count(int part) const;

  std::vector<StepPtr> steps_;
  std::vector<Window> windows_;
  int parts_ = 1;
  bool parts_are_slices_ = false;
  int64_t band_rows_ = 0, private_bytes_ = 0;
};

}  // namespace nnferry
