#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

/// `read_labels`, for a file in memory. None if it is empty or no text.
std::vector<std::string> parse_labels(std::string_view text);

}  // namespace nnferry
