/// Models made from others, with other inputs and outputs. They run and convert like any model.
#pragma once

#include <optional>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

enum class ImageLayout { ChannelsLast, ChannelsFirst };

/// The model with its image inputs and outputs in this layout. An image is a tensor of rank 4 whose channel axis
/// follows from the convolutions, pools and resizes next to it; shapes play no part. Throws Unsupported if there is
/// none, or if the model takes two axes of one for its channels.
NNFERRY_API Model with_layout(const Model& model, ImageLayout layout);

struct RangeOptions {
  struct Normalization {
    float mean, deviation;
  };
  /// One for each input, or none to leave them as they are. A float input becomes a uint8 one that stands for
  /// (stored - mean) / deviation, with the mean rounded to a whole number.
  std::vector<Normalization> inputs;
  /// Whether all float tensors become uint8, the outputs too.
  bool throughout = false;
  /// The least and the greatest value of the tensors whose range nothing else gives.
  std::optional<std::pair<float, float>> default_range;
};

/// The model in uint8, by the ranges of its fake-quant operators. Weights without one get that of their values.
/// Throws Unsupported with the tensors that have no range.
NNFERRY_API Model quantized_by_ranges(const Model& model, const RangeOptions& options);

}  // namespace nnferry
