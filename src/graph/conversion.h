#pragma once

#include <cstddef>
#include <cstdint>

#include "nnferry/tensor.h"

namespace nnferry {

/// Tensor::converted, into a tensor of the same shape that is there already.
void convert_into(const Tensor& from, const Tensor& to);
/// The same for elements without a quantisation.
void convert_elements(DataType from, const std::byte* in, DataType to, std::byte* out, int64_t count);

}  // namespace nnferry
