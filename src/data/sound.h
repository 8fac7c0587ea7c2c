#pragma once

#include "nnferry/tensor.h"

namespace nnferry {

/// A WAV file's samples, in the type and shape of an input. `rate` is the model's, or 0 if that is not known.
Tensor sound_for_input(const Buffer& file, const TensorInfo& input, int rate);

}  // namespace nnferry
