#include "formats/tensorflow/topology.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "graph/message.h"

namespace nnferry::tensorflow {
namespace {

using Positions = std::unordered_map<std::string_view, int>;

/// Wider than TensorFlow's rule, which has changed over time, and enough to make a name safe to print.
bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != ':'; });
}

Positions index_by_name(const pb::GraphDef& file) {
  Positions positions;
  for (int i = 0; i < file.node_size(); ++i) {
    const pb::Node& node = file.node(i);
    require(is_name(node.name()) && is_name(node.op()), "node {} has no valid name or operator; the file is damaged",
            i);
    require(positions.emplace(node.name(), i).second, "two nodes are named \"{}\"", node.name());
  }
  return positions;
}

Edge resolve(std::string_view input, const Positions& positions, const std::string& consumer) {
  std::string_view name = input;
  int output = 0;
  if (name.starts_with('^')) {
    name.remove_prefix(1);
    output = Edge::kControl;
  } else if (const size_t colon = name.find(':'); colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, output);
    if (error == std::errc() && stop == end && output >= 0) name = name.substr(0, colon);
  }
  const auto found = positions.find(name);
  require(found != positions.end(), "node \"{}\" reads \"{}\", which is not in the graph; the file may be truncated",
          consumer, input);
  return {found->second, output};
}

/// Depth first with a stack of its own, since graphs can be as deep as they are large.
std::vector<int> sorted(const pb::GraphDef& file, const std::vector<std::vector<Edge>>& edges) {
  enum Mark : uint8_t { Unseen, Entered, Placed };
  std::vector<Mark> marks(edges.size(), Unseen);
  std::vector<size_t> followed(edges.size());
  std::vector<int> order, path;
  const auto enter = [&](int node) {
    require(marks[node] != Entered, "node \"{}\" depends on its own result", file.node(node).name());
    if (marks[node] == Placed) return;
    marks[node] = Entered;
    path.push_back(node);
  };
  for (int root = 0; root < file.node_size(); ++root) {
    for (enter(root); !path.empty();) {
      const int node = path.back();
      if (followed[node] < edges[node].size()) {
        const int source = edges[node][followed[node]++].node;
        if (!file.node(source).op().ends_with("NextIteration")) enter(source);
      } else {
        marks[node] = Placed;
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

Topology::Topology(const pb::GraphDef& file) {
  const Positions positions = index_by_name(file);
  for (const pb::Node& node : file.node()) {
    std::vector<Edge>& consumed = edges.emplace_back();
    for (const std::string& input : node.input()) consumed.push_back(resolve(input, positions, node.name()));
  }
  order = sorted(file, edges);
}

std::vector<bool> Topology::needed_for(const pb::GraphDef& file, const std::vector<std::string>& names) const {
  const Positions positions = index_by_name(file);
  std::vector<int> pending;
  for (const std::string& name : names) {
    const auto found = positions.find(std::string_view(name).substr(0, name.find(':')));
    require(found != positions.end(), "the file names \"{}\", which is not in its graph; export it again", name);
    pending.push_back(found->second);
  }
  std::vector<bool> needed(edges.size());
  while (!pending.empty()) {
    const int node = pending.back();
    pending.pop_back();
    if (needed[node]) continue;
    needed[node] = true;
    for (const Edge edge : edges[node]) pending.push_back(edge.node);
  }
  return needed;
}

void keep_needed(pb::GraphDef& file, const std::vector<std::string>& names) {
  const std::vector<bool> needed = Topology(file).needed_for(file, names);
  int kept = 0;
  for (int i = 0; i < file.node_size(); ++i) {
    if (needed[i]) file.mutable_node()->SwapElements(kept++, i);
  }
  file.mutable_node()->DeleteSubrange(kept, file.node_size() - kept);
}

}  // namespace nnferry::tensorflow
