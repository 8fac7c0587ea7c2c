#include "quantize/gradients.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/thread_pool.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "quantize/derivatives.h"
#include "quantize/matrix.h"

namespace nnferry::quant {
namespace {

/// All that derivatives read. What is clamped at once can go without: the clamp's result tells as much.
ValueIds needed_values(const Network& network) {
  ValueIds ids;
  for (ValueId id = 0; id < static_cast<ValueId>(network.size()); ++id) {
    const bool exists = network.producer(id) != nullptr || !network.readers(id).empty();
    if (exists && !network.constant(id) && network.activated(id) == id) ids.push_back(id);
  }
  for (const Judged& judged : network.judged) ids.push_back(judged.value);
  return ids;
}

Tensor random_signs(const Shape& shape, double size, std::mt19937& random) {
  const Tensor signs(DataType::Float32, shape);
  const auto value = static_cast<float>(std::isfinite(size) ? size : 0);
  for (size_t i = 0, bits = 0; float& sign : signs.values<float>()) {
    bits = i++ % 32 == 0 ? random() : bits >> 1;
    sign = (bits & 1) != 0 ? value : -value;
  }
  return signs;
}

/// Tensors may share their elements, so none is changed.
void accumulate(Tensor& sum, Tensor term) {
  if (sum) add_scaled((term = term.cloned()).values<float>(), 1, sum.values<float>());
  sum = std::move(term);
}

}  // namespace

Gradients::Gradients(const Network& network, const Calibration& calibration, std::span<const Parts> parts)
    : network_(network), calibration_(calibration), parts_(parts), taps_(network.graph, needed_values(network), 1) {}

Tensor Gradients::output_probe(const Parts& parts, const Tensor& output, const Activations& tensors,
                               std::mt19937& random) const {
  const auto weight = [&](size_t part) { return std::sqrt(calibration_.count / parts.all()[part].squares); };
  if (!parts.has_small_ones()) return random_signs(output.shape(), weight(0), random);
  const Tensor probe = random_signs(output.shape(), 1, random), labels = parts.labels(tensors);
  for (float* value = probe.values<float>().data(); const int32_t label : labels.values<int32_t>()) {
    *value++ *= static_cast<float>(weight(label));
  }
  return probe;
}

Tensor Gradients::through_weights(const Node& node, const Shape& input, const Tensor& gradient) const {
  std::unique_lock lock(mutex_);
  Backward& known = backwards_[&node];
  if (!known.engine || known.input != input || known.result != gradient.shape()) {
    Graph graph = conv_gradient_graph(node, network_.constant(node.inputs[Conv::kWeights]), input, gradient.shape());
    known = {input, gradient.shape(), std::make_shared<Engine>(std::move(graph))};
  }
  const std::shared_ptr<const Engine> engine = known.engine;
  lock.unlock();
  return engine->run(std::array{gradient})[0];
}

void Gradients::run(const Sample& sample, uint32_t seed, const Visit& visit) const {
  const DenormalsAsZero fast;
  std::mt19937 random(seed);
  Activations tensors = taps_.run(sample), gradients(tensors.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    const ValueId id = network_.judged[i].value;
    accumulate(gradients[id], output_probe(parts_[i], tensors[id], tensors, random));
  }
  const auto tensor_of = [&](ValueId id) {
    return id == kNone ? Tensor() : network_.constant(id) ? network_.constant(id) : tensors[network_.activated(id)];
  };
  const auto finish = [&](ValueId id) {
    if (!gradients[id] || network_.activated(id) != id) return;
    visit(id, tensors[id].values<float>(), gradients[id].values<float>());
  };
  for (auto node = network_.graph.nodes.rbegin(); node != network_.graph.nodes.rend(); ++node) {
    std::ranges::for_each(node->outputs, finish);
    std::vector<Tensor> operands;
    for (const ValueId id : node->inputs) operands.push_back(tensor_of(id));
    const Tensor result = tensor_of(node->output()), gradient = std::exchange(gradients[node->output()], {});
    const bool is_plain = node->outputs.size() == 1 && network_.is_activation(node->output());
    if (network_.is_unbounded(node->output()) && !gradient && is_plain) continue;
    const bool is_split = node->op.is<Concat>() && is_plain && gradient.size() > 0;
    const std::vector<Tensor> pieces = is_split ? concat_gradients(*node, operands, gradient) : std::vector<Tensor>();
    for (size_t i = 0; i < operands.size() && !node->op.is<ShapeOf>(); ++i) {
      const ValueId id = node->inputs[i];
      if (!network_.is_activation(id) || operands[i].size() == 0 || (is_plain && !gradient)) continue;
      Tensor found;
      if (is_split) {
        found = pieces[i];
      } else if (is_plain && result.size() > 0) {
        found = network_.has_weights(*node) ? through_weights(*node, operands[i].shape(), gradient)
                                            : operand_gradient(*node, operands, i, result, gradient);
      }
      // What an op without a rule reads counts as an output.
      if (!found && !gradients[id]) {
        const std::span values = operands[i].values<float>();
        found = random_signs(operands[i].shape(), 1 / std::sqrt(dot(values, values)), random);
      }
      if (found) accumulate(gradients[id], std::move(found));
    }
  }
  for (const Port& port : network_.graph.inputs) finish(port.value);
}

}  // namespace nnferry::quant
