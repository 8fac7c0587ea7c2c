// Results as JSON, with nothing lost.
#pragma once

#include <string>
#include <string_view>

#include "nnferry/tensor.h"

namespace nnferry {

/// In quotes. If the text is no UTF-8, each byte from 0x80 on becomes \udc80 and so on, as in Python's file names.
std::string json_string(std::string_view text);

/// The stored elements as nested lists, in the fewest digits that give them back. JSON has no such numbers as
/// "NaN", "Infinity" and "-Infinity", so those are strings. A complex number is a list of its two parts.
std::string json_lists(const Tensor& tensor);

}  // namespace nnferry
