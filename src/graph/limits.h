// The limits that keep a small file from taking much time or memory. Users may raise each.
#pragma once

#include <span>
#include <string>

#include "graph/message.h"

namespace nnferry {

enum class Limit { Nodes, Rank, Nesting, Memory, Folding, Archive, Pixels };

int64_t limit(Limit which);

/// For the end of a message: "past the limit nodes=2M; NNFERRY_LIMITS raises it".
std::string past(Limit which);

/// While it lives, a tensor or a plan that this thread makes may take the limit on memory, and more the larger the
/// inputs and weights are that it comes from. Within another allowance, it has no effect.
class MemoryAllowance {
 public:
  MemoryAllowance(std::span<const Tensor> inputs, int64_t weight_bytes);
  MemoryAllowance(const MemoryAllowance&) = delete;
  MemoryAllowance& operator=(const MemoryAllowance&) = delete;
  ~MemoryAllowance();

  /// Throws Error if this thread has an allowance, and that is less.
  static void check(int64_t bytes);

 private:
  bool is_outermost_;
};

struct Graph;
/// Of all its constants, in the bodies too.
int64_t constant_bytes(const Graph& graph);

}  // namespace nnferry
