// The size at which a protobuf message and a flatbuffer end.
#pragma once

#include <limits>
#include <string_view>
#include <utility>

#include "graph/message.h"

namespace nnferry {

/// Throws Unsupported from 2 GiB on. Writers ask with the bytes of the weights alone before they copy any.
template <class Size>
void expect_below_2_gib(std::string_view file, Size bytes) {
  if (std::cmp_less(bytes, std::numeric_limits<int32_t>::max())) return;
  refuse("{} cannot be larger than 2 GiB, and this one needs about {} MiB; ONNX and TFLite hold more", file,
         bytes >> 20);
}

}  // namespace nnferry
