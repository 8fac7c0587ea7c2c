// Rewrites that bring a core graph into the forms that the kernels have.
#pragma once

#include "ops/conv.h"
#include "passes/rewriter.h"

namespace nnferry {

/// Any chain of elementwise ops from one 8-bit tensor to another: the result for each of the 256 stored bytes.
struct Lookup {
  Tensor table;

  static std::string name() { return "Lookup"; }
  Type infer(const Operands& in) const { return {Type::of(table), in[0].dims}; }
  void evaluate(Inputs in, const Tensor& out) const;
  const uint8_t* entries() const { return reinterpret_cast<const uint8_t*>(table.buffer().data()); }
};

/// The encoding of the 8-bit kernels: uint8 with one positive scale.
bool is_quantized_byte(const Encoding& type);

/// Whether the 8-bit kernels take the constant weights and the bias of this convolution.
bool has_byte_weights(const Conv& conv, const Operands& in);

/// Make lookup tables, and put float32 between casts where a quantised op has no kernel of its own.
Rules kernel_rules();

/// Computes the same, with unsigned 8-bit activations and after those rules.
Graph prepare_for_kernels(Graph graph);

}  // namespace nnferry
