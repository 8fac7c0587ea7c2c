// The loops around the elementwise ops, for plain evaluation and for the engine's steps alike.
#pragma once

#include <array>
#include <bit>
#include <variant>

#include "ops/elementwise.h"

namespace nnferry {

using Elementwise = std::variant<Unary, Clamp, Binary, Select>;

/// Results in a row, along which each operand moves with a step of 0 or 1.
template <class T>
struct Stretch {
  std::array<const T*, 3> from;
  std::array<int64_t, 3> steps;
  T* to;
  int64_t size;
};

/// For T of float, double and int64_t. It stands with the definitions of the ops.
template <class T>
void compute_stretch(const Elementwise& op, const Stretch<T>& stretch);

/// An op on operands of known shapes that have no quantisation. It allocates nothing.
class ElementMap {
 public:
  struct Array {
    DataType dtype;
    std::span<const int64_t> shape;
  };
  using Addresses = std::array<const std::byte*, 3>;

  /// The result has at least one element.
  ElementMap(const Elementwise& op, std::span<const Array> operands, Array result);
  void run(Addresses operands, std::byte* result) const;

 private:
  struct Axis {
    int64_t size;
    std::array<int64_t, 3> strides;  ///< In bytes.
  };

  template <class T>
  void run_from(int axis, Addresses operands, std::byte*& result) const;

  Elementwise op_;
  size_t operand_count_;
  std::array<DataType, 3> operand_types_{};
  DataType result_type_, computed_in_;
  int64_t result_bytes_;
  /// Innermost first, as few and as long as can be. Each at least doubles the count.
  std::array<Axis, std::bit_width(uint64_t{kMaxCount})> axes_;
  int axis_count_ = 0;
};

void evaluate_elementwise(const Elementwise& op, Inputs in, const Tensor& out);

}  // namespace nnferry
