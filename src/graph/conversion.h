#pragma once

#include <cstddef>
#include <cstdint>

#include "nnferry/data_type.h"

namespace nnferry {

/// Tensor::converted for elements without a quantisation, into memory that is there.
void convert_elements(DataType from, const std::byte* in, DataType to, std::byte* out, int64_t count);

}  // namespace nnferry
