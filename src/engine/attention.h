// Attention as one op, whose scores never exist whole and whose operands are not transposed.
#pragma once

#include <array>

#include "kernels/lines.h"
#include "ops/movement.h"
#include "passes/rewriter.h"

namespace nnferry {

/// MatMul(Softmax(masked(MatMul(queries, keys) * scale)), values) in float32, between transposes.
struct Attention {
  enum Operand { kQueries, kKeys, kValues, kFirstMask };
  struct Mask {
    decltype(kernels::ScoreMask::kind) kind;
    float fill = 0;
  };

  /// Of the three operands. All but that of the keys leave the last axis in its place, as does that of the result.
  std::array<Permutation, 3> orders;
  Permutation result_order;
  float scale = 1;
  std::vector<Mask> masks;
  bool zeroes_nans = false;  ///< Of the softmax, which has them where all is masked.

  /// The sizes of the masked scores.
  Dims score_dims(const Operands& in) const;

  static std::string name() { return "Attention"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Also spare other products of computed matrices their transposes.
Rules attention_rules();

}  // namespace nnferry
