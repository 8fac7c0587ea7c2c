#include "formats/naming.h"

#include <map>

namespace nnferry {

void name_uniquely(Graph& graph) {
  std::vector<bool> is_port(graph.values.size());
  std::map<std::string, int> taken;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      taken[graph.values[port.value].name = port.name] = 0;
      is_port[port.value] = true;
    }
  }
  const auto rename = [&](ValueId id) {
    const std::string stem = graph.values[id].name.empty() ? "tensor" : graph.values[id].name;
    std::string name = stem;
    while (!taken.emplace(name, 0).second) name = message("{}_{}", stem, ++taken[stem]);
    graph.values[id].name = name;
  };
  // Backwards, since of the values that stem from one node of the source, it is the last that has its meaning.
  for (auto id = static_cast<ValueId>(graph.values.size()); id-- > 0;) {
    if (!is_port[id]) rename(id);
  }
}

}  // namespace nnferry
