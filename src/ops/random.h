#pragma once

#include <atomic>

#include "ops/builder.h"

namespace nnferry {

/// Its operand is a shape. It fills that with floats from [0, 1), or from the standard normal distribution.
/// Seeds other than 0 make each process draw the same series, which is not that of any other runtime.
struct Random {
  enum Kind { Uniform, Normal };
  Kind kind;
  DataType dtype = DataType::Float32;
  int64_t seed = 0, seed2 = 0;
  /// Shared by the copies of the op, so that a run goes on where the last one stopped.
  std::shared_ptr<std::atomic<uint32_t>> runs = std::make_shared<std::atomic<uint32_t>>(0);

  static constexpr bool kIsRandom = true;
  std::string name() const { return kind == Uniform ? "RandomUniform" : "RandomNormal"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// For logits of [batch, classes]: `count` classes per row, drawn with the seeds of `uniform`.
ValueId draw_classes(Builder& b, const Random& uniform, ValueId logits, ValueId count, DataType dtype);

}  // namespace nnferry
