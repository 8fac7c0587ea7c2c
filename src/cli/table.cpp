#include "table.h"

#include <algorithm>
#include <cstdio>

namespace nnferry::cli {

std::string harmless(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  for (const unsigned char c : text) {
    if ((c < ' ' && c != '\n') || c == '\x7f') {
      shown += {'\\', 'x', kDigits[c / 16], kDigits[c % 16]};
    } else {
      shown += static_cast<char>(c);
    }
  }
  return shown;
}

void print_table(const std::vector<Row>& rows, std::string_view alignment, const std::string& indent) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += "  " + (alignment[i] == 'l' ? row[i] + padding : padding + row[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(harmless(line).c_str());
  }
}

}  // namespace nnferry::cli
