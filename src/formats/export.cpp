#include "formats/export.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ops/carried.h"
#include "ops/shape.h"

namespace nnferry {

ValueIds Exporter::put(Foreign op, ValueIds inputs, std::vector<Type> results) {
  return append(std::move(op), std::move(inputs), std::move(results));
}

void Exporter::put_for(ValueIds results, Foreign op, ValueIds inputs) {
  graph_.nodes.push_back({std::move(op), std::move(inputs), std::move(results), node_->name});
}

bool Exporter::conclude(const ValueIds& results) {
  std::set<ValueId> computed;
  for (size_t i = first_added_; i < graph_.nodes.size(); ++i)
    computed.insert(graph_.nodes[i].outputs.begin(), graph_.nodes[i].outputs.end());
  std::map<ValueId, int> counts;
  for (const ValueId id : results) ++counts[id];
  // A result becomes the node's own, unless it was there before or is given twice. Then it is copied.
  std::map<ValueId, ValueId> replacements;
  for (size_t i = 0; i < node_->outputs.size(); ++i) {
    const ValueId own = node_->outputs[i], result = results.at(i);
    if (computed.contains(result) && counts[result] == 1) {
      replacements[result] = own;
    } else {
      graph_.nodes.push_back({Reinterpret{type(own)}, {result}, {own}, node_->name});
    }
  }
  const auto replace = [&](ValueId& id) {
    if (const auto found = replacements.find(id); found != replacements.end()) id = found->second;
  };
  for (size_t i = first_added_; i < graph_.nodes.size(); ++i) {
    std::ranges::for_each(graph_.nodes[i].inputs, replace);
    std::ranges::for_each(graph_.nodes[i].outputs, replace);
  }
  return true;
}

void Exporter::translate(const Node& node) {
  if (node.op.is<Foreign>()) return written_.push_back(node);
  if (const auto* carried = node.op.as<Carried>()) {
    return written_.push_back({carried->op, {node.inputs.begin() + 1, node.inputs.end()}, node.outputs, node.name});
  }
  const size_t first_added = first_added_ = graph_.nodes.size();
  set_name(node.name);
  node_ = &node;
  try {
    write();
  } catch (const Unsupported& error) {
    return refusals_.add(node.op.name() + ": " + error.what(), node.name);
  }
  for (size_t i = first_added, end = graph_.nodes.size(); i < end; ++i) translate(graph_.nodes[i]);
}

Graph Exporter::translate_all(const std::string& heading) {
  for (size_t i = 0, count = graph_.nodes.size(); i < count; ++i) translate(graph_.nodes[i]);
  refusals_.raise(heading);
  graph_.nodes = std::move(written_);
  return finish(graph_.outputs);
}

}  // namespace nnferry
