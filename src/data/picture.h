#pragma once

#include "nnferry/data.h"

namespace nnferry {

bool has_scaling(const PictureOptions& options);

/// `read_picture`, for a file in memory.
Tensor picture_for_input(const Buffer& file, const TensorInfo& input, const PictureOptions& options);

}  // namespace nnferry
