// The unit of a plan: one or more nodes, computed by one kernel, a range of output rows at a time.
#pragma once

#include <memory>

#include "graph/graph.h"
#include "kernels/kernels.h"

namespace nnferry {

struct Interval {
  int64_t begin = 0, end = 0;

  int64_t size() const { return end - begin; }
  /// One of `parts` nearly equal pieces.
  Interval part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }
};

/// Every tensor is a stack of rows: the lines of an image, over all of its batch, or the rows of a matrix.
inline int64_t row_count(const Shape& shape) {
  const size_t within_row = std::min<size_t>(shape.size(), shape.size() >= 4 ? 2 : 1);
  return product(std::span(shape).first(shape.size() - within_row));
}

/// The memory that one thread works with.
struct Frame {
  /// By ValueId, where row 0 is. Within a band that is where it would be, as only some rows exist.
  std::byte* const* addresses;
  std::byte* scratch;

  std::byte* operator[](ValueId id) const { return addresses[id]; }
};

class Step {
 public:
  virtual ~Step() = default;

  /// Computes these rows of the output, within these of its slices. The result does not depend on how work is cut.
  virtual void run(const Frame& frame, Interval rows, Interval slices) const = 0;
  /// The rows of an input that those of the output need. Nothing means all, and rules out working in bands.
  virtual std::optional<Interval> rows_needed(ValueId /*input*/, Interval /*rows*/) const { return {}; }
  /// Where the group of rows that the step computes together begins that has this row. Work is cut only there.
  virtual int64_t group_start(int64_t row) const { return row; }
  /// Asks to write pixels this many bytes apart, as a part of a concat. Returns whether the step can.
  virtual bool spread_output(int64_t /*pixel_bytes*/) { return false; }

  ValueIds inputs;  ///< All that it reads through the frame.
  ValueId output = kNone;
  int64_t rows = 1;    ///< row_count of the output, or 1 if the step is done in one piece.
  int64_t slices = 1;  ///< Ranges of channels that can be computed apart, each with weights of its own.
  int64_t scratch_bytes = 0;

  std::string name, kernel;
  int64_t operations = 0, weight_bytes = 0;
};

using StepPtr = std::unique_ptr<Step>;

}  // namespace nnferry
