#include "api/names.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>
#include <utility>

#include "graph/message.h"

namespace nnferry {
namespace {

/// The fewest edits that turn `typed` into some part of `name`, ignoring case: users leave out scopes.
size_t distance_to_part(std::string_view typed, std::string_view name) {
  std::vector<size_t> costs(typed.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  size_t best = typed.size();
  for (const unsigned char letter : name) {
    size_t diagonal = 0;
    for (size_t i = 1; i < costs.size(); ++i) {
      const size_t change = std::tolower(static_cast<unsigned char>(typed[i - 1])) == std::tolower(letter) ? 0 : 1;
      diagonal = std::exchange(costs[i], std::min({diagonal + change, costs[i] + 1, costs[i - 1] + 1}));
    }
    best = std::min(best, costs.back());
  }
  return best;
}

}  // namespace

std::string nearest_names(std::string_view typed, const std::vector<std::string>& names) {
  constexpr size_t kShown = 5, kLettersCompared = 200;
  std::set<std::tuple<size_t, size_t, std::string_view>> ranked;
  for (const std::string& name : names) {
    if (!name.empty()) ranked.emplace(distance_to_part(typed.substr(0, kLettersCompared), name), name.size(), name);
  }
  std::vector<std::string> quoted;
  for (const auto& [distance, size, name] : ranked) {
    if (quoted.size() < kShown) quoted.push_back(message("\"{}\"", name));
  }
  return quoted.empty() ? "none" : join(quoted);
}

}  // namespace nnferry
