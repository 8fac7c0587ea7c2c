// Finding many values by name.
#pragma once

#include <string_view>
#include <unordered_map>

#include "formats/format.h"

namespace nnferry {

/// Gives what `Format::find_value` gives, without a search of the whole graph for each name. The graph must keep its
/// values and their names meanwhile.
class ValueFinder {
 public:
  ValueFinder(const Graph& graph, const Format& format) : graph_(graph), format_(format) {}

  ValueId find(std::string_view name);

 private:
  const Graph& graph_;
  const Format& format_;
  int searches_ = 0;
  std::unordered_map<std::string_view, ValueId> by_name_;  ///< kNone for a name that several values have.
};

}  // namespace nnferry
