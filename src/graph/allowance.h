// What one job may take of memory and arithmetic: the limits, and more the larger its inputs and weights are.
#pragma once

#include <span>

#include "nnferry/tensor.h"

namespace nnferry {

/// While it lives, it bounds the Buffers that this thread allocates and has not freed again, all together.
/// Within another allowance, it has no effect.
class Allowance {
 public:
  /// Where the model comes from a file, `weight_bytes` is the size of that: its constants may be far larger.
  explicit Allowance(int64_t weight_bytes, int64_t input_bytes = 0);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

  /// Each throws Error if this thread has an allowance, and that would be passed.
  static void expect_room_for(int64_t bytes);
  static void expect_time_for(double operations);

  /// For the text of strings, which no Buffer holds. It counts until the allowance ends.
  static void spend(int64_t bytes);

  /// Tells of bytes that this thread has allocated or, if negative, freed.
  static void count(int64_t bytes);

 private:
  bool is_outermost_;
};

int64_t total_bytes(std::span<const Tensor> tensors);

struct Graph;
/// Of all its constants, in the bodies too.
int64_t constant_bytes(const Graph& graph);

}  // namespace nnferry
