// Text for terminals.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnferry::cli {

using Row = std::vector<std::string>;

/// Spells out control characters other than newlines, so that a name from a file cannot steer the terminal.
std::string harmless(std::string_view text);

/// Prints indented columns. `alignment` has an 'l' or an 'r' for each.
void print_table(const std::vector<Row>& rows, std::string_view alignment, const std::string& indent = "");

}  // namespace nnferry::cli
