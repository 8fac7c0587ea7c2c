#pragma once

#include "engine/steps/fused_step.h"
#include "engine/steps/plane.h"

namespace nnferry {

/// What the steps for convolutions share: geometry, weights and the operands that go with each output channel.
class ConvStep : public FusedStep {
 public:
  /// A convolution over at most two axes, with constant weights, in a type that has kernels.
  static bool serves(const Site& site);

  std::optional<Interval> rows_needed(ValueId input, Interval rows) const override {
    return is_turned_ ? std::nullopt : with_residual(input, rows, plane_.rows_under(rows));
  }

 protected:
  /// Takes `merged_pixels` neighbours of an output row as one pixel with that many times the channels, under one
  /// wider window. That is for 8 bits only: the weights gain zeros, which would spread an infinity. In a transposed
  /// convolution of floats, they are the neighbours that one input pixel alone gives.
  explicit ConvStep(const Site& site, int64_t merged_pixels = 1, bool takes_residual = true);

  /// Takes an image of one row as one of one column, or the reverse. The memory is the same, but the step's rows are
  /// then not the tensor's.
  void turn();

  /// Bias and scales in the form that the kernels take.
  class ChannelData {
   public:
    kernels::Channels view() const;
    /// Makes them cover several pixels.
    void repeat(int64_t channels, int64_t times);

    std::vector<float> floats;  ///< The bias, or for 8 bits the scales.
    std::vector<int32_t> sums;
  };
  /// For 8 bits, `correction(channel)` is what the kernel's sums lack because of the zero points.
  ChannelData channel_data(const Site& site, const std::function<int64_t(int64_t)>& correction) const;

  const kernels::Kernels& kernels_;
  const Conv conv_;
  const int64_t merged_pixels_;
  Plane plane_;
  WeightMatrix weights_;
  bool is_turned_ = false;
  const int32_t input_zero_;  ///< The byte that padding is filled with.

 private:
  void merge_pixels();
  void merge_transposed_pixels();
};

}  // namespace nnferry
