#include "quantize/running.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace nnferry::quant {
namespace {

Graph with_outputs(Graph graph, const ValueIds& outputs) {
  graph.state.clear();
  graph.outputs.clear();
  for (const ValueId id : outputs) graph.outputs.push_back({"", id});
  return graph;
}

}  // namespace

Taps::Taps(const Graph& graph, ValueIds wanted, int threads)
    : size_(graph.values.size()), wanted_(std::move(wanted)), engine_(with_outputs(graph, wanted_), {threads}) {}

Activations Taps::run(const Sample& sample) const {
  Activations tensors(size_);
  std::vector<Tensor> results = engine_.run(sample);
  for (size_t i = 0; i < results.size(); ++i) tensors[wanted_[i]] = std::move(results[i]);
  return tensors;
}

Batch::Batch(const Graph& graph, std::span<const Sample> samples, int threads)
    : graph_(graph), count_(samples.size()), threads_(threads) {
  for (const Sample& sample : samples) {
    for (size_t i = 0; i < sample.size(); ++i) held_[graph.inputs[i].value].push_back(sample[i]);
  }
}

void Batch::advance(size_t end, const std::function<bool(ValueId)>& is_live) {
  const std::vector<Node> stretch(graph_.nodes.begin() + std::exchange(next_node_, end), graph_.nodes.begin() + end);
  ValueIds given, results;
  for (const Node& node : stretch) std::ranges::copy_if(node.outputs, std::back_inserter(results), is_live);
  if (!results.empty()) {
    graph_.add_free_values(stretch, results, given);
    const Engine engine(graph_.part(stretch, given, results), {threads_});
    for (size_t sample = 0; sample < count_; ++sample) {
      std::vector<Tensor> inputs;
      // What is no longer needed goes sample by sample, which halves the memory.
      for (const ValueId id : given) {
        Tensor& tensor = held_.at(id)[sample];
        inputs.push_back(is_live(id) ? tensor : std::exchange(tensor, {}));
      }
      std::vector<Tensor> outputs = engine.run(inputs);
      for (size_t i = 0; i < results.size(); ++i) held_[results[i]].push_back(std::move(outputs[i]));
    }
  }
  std::erase_if(held_, [&](const auto& entry) { return !is_live(entry.first); });
}

}  // namespace nnferry::quant
