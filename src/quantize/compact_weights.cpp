#include "quantize/compact_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/recurrent.h"
#include "ops/shape.h"
#include "quantize/matrix.h"
#include "quantize/preparation.h"

namespace nnferry::quant {
namespace {

/// Symmetric, with a scale for each index along `axis` if there is one.
Tensor in_int8(const Tensor& weights, std::optional<int> axis) {
  constexpr float kGreatest = 127, kFinest = 1e-12f;
  const AxisSplit split = axis ? AxisSplit(weights.shape(), *axis) : AxisSplit({1, weights.size()}, 0);
  Quantization grid{std::vector(split.size, kFinest), std::vector<int64_t>(split.size), axis.value_or(0)};
  const float* weight = weights.values<float>().data();
  for (int64_t run = 0; run < split.outer * split.size; ++run) {
    float& step = grid.scales[run % split.size];
    for (int64_t i = 0; i < split.inner; ++i) step = std::max(step, std::abs(*weight++) / kGreatest);
  }
  return weights.converted(DataType::Int8, grid);
}

bool holds_weights(const Node& node, size_t operand) {
  if (node.op.is<Recurrent>()) return operand == Recurrent::kWeights || operand == Recurrent::kRecurrentWeights;
  return node.op.is<MatMul>() || (node.op.is<Conv>() && operand == Conv::kWeights) ||
         (node.op.is<Gather>() && operand == 0);
}

bool is_worth_it(const Tensor& weights, DataType dtype) {
  constexpr float kGreatestHalf = 65504, kLeastNormalHalf = 0x1p-14f;
  // Below this size, the scales and the rounding of activations cost more than int8 saves.
  const int64_t fewest = dtype == DataType::Int8 ? 1024 : 16;
  if (weights.dtype() != DataType::Float32 || weights.size() < fewest) return false;
  const std::span values = weights.values<float>();
  const float bound = dtype == DataType::Int8 ? 1e30f : kGreatestHalf;
  return std::ranges::all_of(values, [&](float value) { return std::abs(value) <= bound; }) &&
         (dtype == DataType::Int8 ||
          std::ranges::any_of(values, [](float x) { return std::abs(x) > kLeastNormalHalf; }));
}

/// Changes the nodes of a graph in place, so that ids hold.
class Compactor {
 public:
  /// Told of each node whose weights have changed, with the mean square of the change.
  using Note = std::function<void(const Node&, double)>;

  Compactor(Graph& graph, DataType dtype) : graph_(graph), dtype_(dtype) {}

  void run(const std::function<bool(const Node&)>& is_wanted, const Note& note) {
    for (Node node : std::exchange(graph_.nodes, {})) {
      std::optional<Node> widening;
      if (is_wanted(node)) {
        compact_bodies(node, note);
        for (size_t i = 0; i < node.inputs.size(); ++i) compact_operand(node, i, widening, note);
      }
      graph_.nodes.push_back(node);
      if (widening) graph_.nodes.push_back(*widening);
    }
  }

 private:
  void compact_bodies(Node& node, const Note& note) const {
    std::vector<Subgraph> bodies;
    for (const Subgraph& shared : node.op.bodies()) {
      Graph body = *shared;
      Compactor(body, dtype_).run([](const Node&) { return true; }, [&](const Node&, double) { note(node, 0); });
      body.prune();
      bodies.push_back(std::make_shared<Graph>(std::move(body)));
    }
    if (!bodies.empty()) node.op = node.op.with_bodies(std::move(bodies));
  }

  void compact_operand(Node& node, size_t operand, std::optional<Node>& widening, const Note& note) {
    ValueId& id = node.inputs[operand];
    if (id == kNone || !holds_weights(node, operand) || !is_worth_it(graph_.values[id].constant, dtype_)) return;
    const Value real = graph_.values[id];
    const auto* conv = node.op.as<Conv>();
    const bool is_int8 = dtype_ == DataType::Int8;
    if (is_int8 && conv != nullptr && has_unusual_groups(*conv)) return;
    const Tensor stored =
        is_int8 ? in_int8(real.constant, conv != nullptr ? std::optional(conv->output_axis()) : std::nullopt)
                : real.constant.converted(dtype_);
    const Tensor change = stored.converted(DataType::Float32);
    add_scaled(change.values<float>(), -1, real.constant.values<float>());
    note(node, dot(change.values<float>(), change.values<float>()) / static_cast<double>(change.size()));
    id = graph_.add_value({real.name, Type::of(stored), stored});
    if (is_int8 && conv != nullptr) return;
    if (is_int8 && node.op.is<Gather>()) {  // only the rows that are looked up are widened
      const ValueId result = node.output();
      node.outputs = {graph_.add_value({node.name, {Type::of(stored), graph_.type(result).dims}})};
      widening = Node{Cast{kFloat32}, node.outputs, {result}, node.name};
      return;
    }
    graph_.nodes.push_back({Cast{kFloat32}, {id}, {graph_.add_value({real.name, real.type})}, node.name});
    id = graph_.nodes.back().output();
  }

  Graph& graph_;
  DataType dtype_;
};

double mean_square(const Spread& spread) {
  const double count = static_cast<double>(spread.rows) * static_cast<double>(spread.channels());
  return spread.is_finite() ? std::reduce(spread.squares.begin(), spread.squares.end()) / count : 0;
}

/// Rounds to 256 steps over the range of each picture, or of each row for a dense layer.
class DynamicRounding : public Builder {
 public:
  explicit DynamicRounding(Graph graph) {
    const std::deque<Node> nodes = std::exchange(graph.nodes, {});
    graph_ = std::move(graph);
    for (Node node : nodes) {
      if (node.op.is<Conv>() && type(node.inputs[Conv::kWeights]).quantized()) {
        node.inputs[0] = rounded(node.inputs[0], node.op.as<Conv>()->window.rank() == 0);
      }
      graph_.nodes.push_back(node);
    }
  }

 private:
  ValueId rounded(ValueId x, bool by_rows) {
    std::vector<int> axes(by_rows ? 1 : type(x).rank() - 1);
    std::iota(axes.begin(), axes.end(), type(x).rank() - std::ssize(axes));
    const ValueId high = add(Clamp{.low = 1e-20f}, {add(Reduce{Reduce::Max, axes, true}, {x})});
    const ValueId low = add(Clamp{.high = 0}, {add(Reduce{Reduce::Min, axes, true}, {x})});
    const ValueId step = binary(Binary::Div, binary(Binary::Sub, high, low), scalar_like(x, 255));
    return binary(Binary::Mul, unary(Unary::Round, binary(Binary::Div, x, step)), step);
  }
};

}  // namespace

Candidate compact_weights(const Network& network, const Calibration& calibration,
                          const std::vector<Sensitivity>& sensitivities, const Raised& raised, DataType dtype) {
  Candidate result(network.size());
  result.graph = network.graph;
  result.graph.state = network.first_state;
  std::iota(result.values.begin(), result.values.end(), 0);
  const auto is_wanted = [&](const Node& node) {
    return std::ranges::none_of(node.outputs, [&](ValueId id) { return raised.contains(network.activated(id)); });
  };
  const auto note = [&](const Node& node, double change) {
    // A sum of so many products takes in the error of as many weights, and of as many inputs if those are rounded.
    double variance = change;
    if (const auto* conv = node.op.as<Conv>(); conv != nullptr && network.has_weights(node)) {
      const Tensor& weights = network.constant(node.inputs[Conv::kWeights]);
      const Spread& input = calibration.spreads[node.inputs[0]];
      const auto outputs = static_cast<double>(weights.shape()[conv->output_axis()]);
      const double step = dtype == DataType::Int8 && input.is_finite() ? (input.greatest() - input.least()) / 255 : 0;
      variance = (change * mean_square(input) * static_cast<double>(weights.size()) +
                  step * step / 12 * dot(weights.values<float>(), weights.values<float>())) /
                 outputs;
    }
    for (const ValueId id : node.outputs) {
      const ValueId layer = network.activated(id);
      result.precisions[layer] = dtype;
      result.weight_costs[layer] += variance * sensitivities[layer].of_noise();
    }
  };
  Compactor(result.graph, dtype).run(is_wanted, note);
  return result;
}

Graph with_dynamic_rounding(Graph graph) { return DynamicRounding(std::move(graph)).graph(); }

}  // namespace nnferry::quant
