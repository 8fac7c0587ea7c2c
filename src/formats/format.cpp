#include "formats/format.h"

#include <algorithm>

namespace nnferry {

ValueId Format::find_value(const Graph& graph, std::string_view name) const {
  const auto found = std::ranges::find(graph.values, name, &Value::name);
  return found == graph.values.end() ? kNone : static_cast<ValueId>(found - graph.values.begin());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): writers consume the graph
void Format::write(ModelFile /*file*/, const Sink& /*sink*/) const { refuse("writing {} is not supported", name()); }

void Format::write_signatures(std::vector<ModelFile> /*signatures*/,  // NOLINT(performance-unnecessary-value-param)
                              const Sink& /*sink*/) const {
  refuse("{} cannot hold several signatures", name());
}

}  // namespace nnferry
