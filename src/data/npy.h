// NumPy's .npy and .npz, in memory.
#pragma once

#include "nnferry/tensor.h"

namespace nnferry {

bool is_npy(const Buffer& bytes);
/// The tensor may be a view of `bytes`.
Tensor parse_npy(const Buffer& bytes);
NamedTensors parse_npz(const Buffer& bytes);
Buffer to_npy(const Tensor& tensor);

}  // namespace nnferry
