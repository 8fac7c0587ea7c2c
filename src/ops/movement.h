// Ops that only move elements. Each says what goes where as a list of strided regions.
#pragma once

#include "graph/op.h"

namespace nnferry {

using Permutation = std::vector<int>;

struct Transpose {
  Permutation order;  ///< Axis i of the result is axis order[i] of the input.

  static std::string name() { return "Transpose"; }
  Type infer(const Operands& in) const;
  std::vector<Region> regions(const Operands& in, const Shape& out) const;
};

/// Operands: the tensor, then a begin and an end per axis. As in Python, they may count from the end and are clipped.
struct Slice {
  /// Beyond either end of any axis, and still an int32.
  static constexpr int64_t kFar = 0x7fffffff;
  std::vector<int64_t> steps;

  static std::string name() { return "Slice"; }
  Type infer(const Operands& in) const;
  std::vector<Region> regions(const Operands& in, const Shape& out) const;

  struct Extent {
    int64_t first, count;
  };
  /// What a slice takes of an axis of known size.
  static Extent clip(int64_t size, int64_t begin, int64_t end, int64_t step);
};

struct Concat {
  int axis = 0;

  static std::string name() { return "Concat"; }
  Type infer(const Operands& in) const;
  std::vector<Region> regions(const Operands& in, const Shape& out) const;
};

/// Operands: the tensor, the amounts before and after each axis as [rank, 2], and for Constant a scalar to fill with.
struct Pad {
  /// Reflect mirrors around the edge element; Symmetric repeats it.
  enum Mode { Constant, Reflect, Symmetric };
  Mode mode = Constant;

  static std::string name() { return "Pad"; }
  Type infer(const Operands& in) const;
  std::vector<Region> regions(const Operands& in, const Shape& out) const;
};

/// Operands: the tensor, and how often to repeat each axis.
struct Tile {
  static std::string name() { return "Tile"; }
  static Type infer(const Operands& in);
  static std::vector<Region> regions(const Operands& in, const Shape& out);
  bool operator==(const Tile&) const = default;
};

/// Operands: the tensor, and the shape to broadcast it to.
struct Broadcast {
  static std::string name() { return "Broadcast"; }
  static Type infer(const Operands& in);
  static std::vector<Region> regions(const Operands& in, const Shape& out);
  bool operator==(const Broadcast&) const = default;
};

/// Moves blocks of the axes after the first into the last axis or the first, or back. The position within a block is
/// the more significant part of the new channel or batch index.
struct BlockMove {
  enum Kind { SpaceToDepth, DepthToSpace, SpaceToBatch, BatchToSpace };
  Kind kind;
  Shape block;

  std::string name() const;
  Type infer(const Operands& in) const;
  std::vector<Region> regions(const Operands& in, const Shape& out) const;
};

}  // namespace nnferry
