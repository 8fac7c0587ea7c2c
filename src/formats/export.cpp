#include "formats/export.h"

#include <algorithm>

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
  for (size_t i = 0; i < node_->outputs.size(); ++i) {
    const ValueId own = node_->outputs[i];
    const auto added =
        std::ranges::subrange(graph_.nodes.begin() + static_cast<ptrdiff_t>(first_added_), graph_.nodes.end());
    const auto computes = [&](const Node& node) { return std::ranges::count(node.outputs, results.at(i)) > 0; };
    if (std::ranges::none_of(added, computes) || std::ranges::count(results, results[i]) > 1) {
      graph_.nodes.push_back({Reinterpret{type(own)}, {results[i]}, {own}, node_->name});
      continue;
    }
    for (Node& node : added) {
      std::ranges::replace(node.inputs, results[i], own);
      std::ranges::replace(node.outputs, results[i], own);
    }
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
