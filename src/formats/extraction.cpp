#include "formats/extraction.h"

#include <algorithm>
#include <numeric>

namespace nnferry {

std::vector<int> find_producers(const Graph& graph) {
  std::vector<int> producers(graph.values.size(), kNone);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const ValueId id : graph.nodes[i].outputs) producers[id] = i;
  }
  for (const Port& port : graph.inputs) producers[port.value] = kNone;
  return producers;
}

void sort_nodes(Graph& graph) {
  const std::vector<int> producers = find_producers(graph);
  enum Mark : uint8_t { Unseen, Entered, Placed };
  std::vector<Mark> marks(graph.nodes.size(), Unseen);
  std::deque<Node> sorted;
  std::vector<std::pair<int, size_t>> path;  // with the number of edges that have been followed
  const auto enter = [&](int index) {
    if (index == kNone || marks[index] == Placed) return;
    if (marks[index] == Entered) refuse("{} depends on its own result", graph.nodes[index].place());
    marks[index] = Entered;
    path.emplace_back(index, 0);
  };
  for (int root = 0; root < std::ssize(graph.nodes); ++root) {
    for (enter(root); !path.empty();) {
      const int index = path.back().first;
      Node& node = graph.nodes[index];
      if (const size_t edge = path.back().second++; edge < node.inputs.size() + node.after.size()) {
        const ValueId id = edge < node.inputs.size() ? node.inputs[edge] : node.after[edge - node.inputs.size()];
        if (id != kNone) enter(producers[id]);
        continue;
      }
      marks[index] = Placed;
      sorted.push_back(std::move(node));
      path.pop_back();
    }
  }
  graph.nodes = std::move(sorted);
}

std::vector<bool> handed_on(const Graph& body) {
  ValueIds origins(body.values.size());
  std::iota(origins.begin(), origins.end(), 0);
  for (const Node& node : body.nodes) {
    if (node.op.name() != "Identity" && node.op.name() != "IdentityN") continue;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.input(i) != kNone) origins[node.outputs[i]] = origins[node.input(i)];
    }
  }
  std::vector<bool> same;
  for (size_t i = 0; i < body.inputs.size(); ++i)
    same.push_back(origins[body.outputs.at(i).value] == body.inputs[i].value);
  return same;
}

ValueId Extraction::origin(ValueId id) const {
  while (id != kNone && place_of(id) == Bypassed) id = graph_.nodes[producers_[id]].inputs[0];
  return id;
}

Extraction::Part Extraction::find(const ValueIds& results, const ValueIds& awaited) {
  Part part{{}, results};
  std::vector<std::pair<ValueId, bool>> pending;  // with whether it is read
  const auto need = [&](const ValueIds& ids, bool is_read) {
    for (const ValueId id : ids) pending.emplace_back(id, is_read);
  };
  need(results, true);
  need(awaited, false);
  std::set<int> bypassed;
  while (!pending.empty()) {
    const auto [id, is_read] = pending.back();
    pending.pop_back();
    if (id == kNone || graph_.values[id].constant) continue;
    const int index = producers_[id];
    switch (place_of(id)) {
      case Parameter: break;
      case Outside:
        if (!is_read) after.push_back(id);
        if (is_read && is_captured_.insert(id).second) captured.push_back(id);
        break;
      case Bypassed:
        pending.emplace_back(graph_.nodes[index].inputs[0], is_read);
        if (bypassed.insert(index).second) need(graph_.nodes[index].after, false);
        break;
      case Inside:
        if (!part.nodes.insert(index).second) break;
        need(graph_.nodes[index].inputs, true);
        need(graph_.nodes[index].after, false);
    }
  }
  return part;
}

Graph Extraction::close(const Part& part, const ValueIds& parameters) const {
  Graph body;
  std::unordered_map<ValueId, ValueId> renumbered{{kNone, kNone}};
  const auto own = [&](ValueId id) {
    const auto [entry, is_new] = renumbered.emplace(origin(id), kNone);
    return is_new ? entry->second = body.add_value(graph_.values[entry->first]) : entry->second;
  };
  for (const ValueIds* ids : {&parameters, &captured}) {
    for (const ValueId id : *ids) body.inputs.push_back({graph_.values[id].name, own(id)});
  }
  for (const int index : part.nodes) {
    Node& node = body.nodes.emplace_back(graph_.nodes[index]);
    std::erase_if(node.after, [&](ValueId id) { return place_of(origin(id)) != Inside; });
    for (ValueIds* ids : {&node.inputs, &node.after, &node.outputs}) std::ranges::transform(*ids, ids->begin(), own);
  }
  for (const ValueId id : part.results) body.outputs.push_back({graph_.values[id].name, own(id)});
  return body;
}

}  // namespace nnferry
