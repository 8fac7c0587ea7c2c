#pragma once

#include "engine/selection.h"
#include "ops/elementwise.h"

namespace nnferry {

/// A step whose kernel ends in an Epilogue, which takes in the residual add and the activation that follow its node.
class FusedStep : public Step {
 public:
  bool spread_output(int64_t pixel_bytes) override;

 protected:
  struct Abilities {
    bool channels;  ///< The kernel goes pixel by pixel, so it can apply a slope per channel and write into a concat.
    bool residual;
  };
  FusedStep(const Site& site, Abilities abilities);

  /// For the results from this pixel of the output on.
  kernels::Target target(const Frame& frame, int64_t pixel) const;
  /// rows_needed, given the answer for the node's own operands.
  std::optional<Interval> with_residual(ValueId input, Interval rows, std::optional<Interval> own) const;
  /// Makes the per-channel slopes cover several pixels.
  void repeat_slopes(int64_t times);
  /// From stored elements of the first input to steps of the node's result.
  static kernels::Affine input_to_output(const Site& site);

  const bool is_float_;
  const int64_t element_bytes_, channels_;
  int64_t output_pixel_;
  ValueId residual_ = kNone;

 private:
  bool take_in_float(const Site& site, const Node& next);
  bool take_in_bytes(const Site& site, const Node& next);
  bool take_residual(const Site& site, const Node& next);

  Abilities abilities_;
  size_t own_inputs_;
  kernels::Epilogue epilogue_{};
  std::vector<float> slopes_;
};

/// Room for a kernel to read a whole vector from the last element of a per-channel array on.
inline constexpr int64_t kVectorSlack = 16;

/// For float results that are stored as they are.
inline constexpr kernels::Epilogue kNoEpilogue{.low = -Clamp::kNoBound, .high = Clamp::kNoBound};

std::optional<kernels::Activation> activation_of(const Op& op);

/// Where element `index` of a row-major array of these sizes lies in an operand that is read with these strides.
inline int64_t strided_offset(int64_t index, std::span<const int64_t> sizes, const Shape& strides) {
  int64_t offset = 0;
  for (size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis]) offset += index % sizes[axis] * strides[axis];
  return offset;
}

}  // namespace nnferry
