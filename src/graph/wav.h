#pragma once

#include <string_view>

#include "nnferry/tensor.h"

namespace nnferry {

struct Sound {
  Tensor samples;  ///< float32, time x channels, from -1 to 1.
  int32_t rate;
};

bool is_wav(std::string_view file);
/// Integer samples of 8 to 32 bits, or floats.
Sound decode_wav(std::string_view file);

}  // namespace nnferry
