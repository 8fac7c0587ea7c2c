// The parts of an option's value.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nnferry/tensor.h"

namespace nnferry::cli {

/// Empty parts are kept.
std::vector<std::string> split(const std::string& text, std::string_view separators);
/// Sizes with "x" or "," between them, of which an open one is "?" or -1. None if the text is otherwise.
std::optional<Shape> shape_in(const std::string& text);
std::optional<float> finite_number_in(const std::string& text);

}  // namespace nnferry::cli
