#include "quantize/network.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ops/conv.h"
#include "ops/detection.h"
#include "ops/reduce.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "quantize/preparation.h"

namespace nnferry::quant {
namespace {

bool chooses(const Op& op) { return op.is<ArgReduce, TopK, NonZero, Unique, Suppress, Detect>(); }

}  // namespace

Network::Network(Graph lowered, bool for_integers)
    : graph(prepared(std::move(lowered), for_integers)), first_state(std::exchange(graph.state, {})) {
  for (Node& node : graph.nodes) {
    if (!has_weights(node)) continue;
    node.inputs.resize(std::max<size_t>(node.inputs.size(), Conv::kBias + 1), kNone);
    const Value weights = graph.values[node.inputs[Conv::kWeights]];
    const int64_t outputs = weights.type.dims[node.op.as<Conv>()->output_axis()].value();
    const ValueId bias = node.inputs[Conv::kBias];
    node.inputs[Conv::kWeights] = graph.add_value(Value::of(weights.constant.converted(DataType::Float32)));
    node.inputs[Conv::kBias] =
        graph.add_value(Value::of(bias == kNone ? Tensor::of(std::vector<float>(outputs))
                                                : constant(bias).converted(DataType::Float32).reshaped({outputs})));
  }
  graph.prune();
  index();
  find_judged();
  mark_state_cycles();
}

void Network::index() {
  producers_.assign(size(), -1);
  readers_.resize(size());
  is_result_.resize(size());
  unbounded_.resize(size());
  for (int place = 0; const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) producers_[id] = place;
    for (const ValueId id : node.inputs) {
      if (id != kNone) readers_[id].push_back(place);
    }
    ++place;
  }
  for (const Port& port : graph.outputs) is_result_[port.value] = true;
}

void Network::find_judged() {
  for (const Node& node : graph.nodes) {
    const bool reads_reals = std::ranges::any_of(node.inputs, [&](ValueId id) { return is_activation(id); });
    const bool follows = std::ranges::any_of(node.inputs, [&](ValueId id) { return id != kNone && unbounded_[id]; });
    for (const ValueId id : node.outputs) unbounded_[id] = follows || (reads_reals && chooses(node.op));
  }
  std::set<ValueId> found;
  for (const Port& port : std::span(graph.outputs).first(graph.outputs.size() - first_state.size())) {
    std::set<ValueId> seen;
    for (ValueIds open{port.value}; !open.empty();) {
      const ValueId id = open.back();
      open.pop_back();
      if (id == kNone || !seen.insert(id).second) continue;
      const Node* node = producer(id);
      if (is_activation(id) && !unbounded_[id]) {
        is_result_[id] = true;
        if (!found.insert(id).second && id != port.value) continue;
        judged.push_back({id == port.value ? port.name : message("{} (at {})", port.name, graph.values[id].name), id});
      } else if (node != nullptr && !node->op.is<ShapeOf>()) {
        open.insert(open.end(), node->inputs.rbegin(), node->inputs.rend());
      }
    }
  }
}

void Network::mark_state_cycles() {
  std::vector<bool> reads_state(size()), makes_state(size());
  for (const Port& port : std::span(graph.inputs).last(first_state.size())) reads_state[port.value] = true;
  for (const Port& port : std::span(graph.outputs).last(first_state.size())) makes_state[port.value] = true;
  const auto spread = [](std::vector<bool>& marks, const ValueIds& from, const ValueIds& to) {
    if (std::ranges::none_of(from, [&](ValueId id) { return id != kNone && marks[id]; })) return;
    for (const ValueId id : to) {
      if (id != kNone) marks[id] = true;
    }
  };
  for (const Node& node : graph.nodes) spread(reads_state, node.inputs, node.outputs);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    spread(makes_state, node->outputs, node->inputs);
  }
  for (size_t id = 0; id < size(); ++id) unbounded_[id] = unbounded_[id] || (reads_state[id] && makes_state[id]);
  for (const Port& port : std::span(graph.inputs).last(first_state.size())) unbounded_[port.value] = true;
}

bool Network::is_activation(ValueId id) const {
  return id != kNone && !constant(id) && graph.type(id).encoding() == kFloat32;
}

const Node* Network::producer(ValueId id) const { return producers_[id] < 0 ? nullptr : &graph.nodes[producers_[id]]; }

std::vector<const Node*> Network::readers(ValueId id) const {
  std::vector<const Node*> nodes;
  for (const int place : readers_[id]) nodes.push_back(&graph.nodes[place]);
  return nodes;
}

const Node* Network::sole_reader(ValueId id) const {
  return readers_[id].size() == 1 && !is_result_[id] ? &graph.nodes[readers_[id][0]] : nullptr;
}

ValueId Network::activated(ValueId id) const {
  const Node *node = producer(id), *next = sole_reader(id);
  const bool takes_clamp = node != nullptr && node->op.is<Conv, Binary>() && next != nullptr && next->op.is<Clamp>();
  return takes_clamp ? next->output() : id;
}

ValueIds Network::layers() const {
  ValueIds ids;
  for (const Port& port : graph.inputs) ids.push_back(port.value);
  for (const Node& node : graph.nodes) ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
  std::erase_if(ids, [&](ValueId id) { return !is_activation(id) || activated(id) != id; });
  return ids;
}

std::string Network::name_of(ValueId layer) const {
  const Node* node = producer(layer);
  return node != nullptr ? node->name : graph.values[layer].name;
}

const Node* Network::work_of(ValueId layer) const {
  const Node* node = producer(layer);
  const bool is_fused = node != nullptr && node->op.is<Clamp>() && activated(node->inputs[0]) == layer;
  return is_fused ? producer(node->inputs[0]) : node;
}

bool Network::has_weights(const Node& node) const {
  if (!node.op.is<Conv>() || !is_activation(node.inputs[Conv::kInput])) return false;
  const ValueId bias = node.input(Conv::kBias);
  return constant(node.inputs[Conv::kWeights]).size() > 0 && (bias == kNone || constant(bias));
}

}  // namespace nnferry::quant
