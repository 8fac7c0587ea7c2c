#include "formats/value_finder.h"

namespace nnferry {

ValueId ValueFinder::find(std::string_view name) {
  constexpr int kSearchesPerIndex = 16;  // about what an index costs
  if (++searches_ == kSearchesPerIndex) {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const auto [entry, is_new] = by_name_.emplace(graph_.values[id].name, id);
      if (!is_new) entry->second = kNone;
    }
  }
  // Other spellings, and the choice among namesakes, are up to the format.
  const auto found = by_name_.find(name);
  return found != by_name_.end() && found->second != kNone ? found->second : format_.find_value(graph_, name);
}

}  // namespace nnferry
