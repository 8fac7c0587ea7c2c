// Every float tensor gets a pair of Casts that round it to its range, and `fold_quantization` does the rest.
#include <algorithm>
#include <cmath>
#include <set>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/rounded.h"
#include "passes/interface.h"
#include "passes/quantization.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

const Encoding kFloat32{DataType::Float32};
constexpr int64_t kGreatest = 255;

Encoding grid(double scale, int64_t zero_point) {
  return {DataType::UInt8, {{static_cast<float>(scale)}, {zero_point}}};
}

/// The range is widened to hold zero, and moved so that zero is a point of the grid.
Encoding grid_over(double low, double high) {
  low = std::min(low, 0.0);
  high = std::max(high, 0.0);
  if (!std::isfinite(high - low)) refuse("the range from {} to {} cannot be quantised", low, high);
  const double scale = (high - low) / kGreatest;
  return std::isnormal(static_cast<float>(scale)) ? grid(scale, std::lround(-low / scale)) : grid(1, 0);
}

std::pair<double, double> range_of(const Encoding& type) {
  const double scale = type.quantization.scales[0], zero = static_cast<double>(type.quantization.zero_points[0]);
  const auto [least, greatest] = integer_range(type.dtype);
  return {(static_cast<double>(least) - zero) * scale, (static_cast<double>(greatest) - zero) * scale};
}

std::pair<double, double> range_of(const Tensor& constant) {
  if (constant.size() == 0) return {0, 0};
  const auto [low, high] = std::ranges::minmax(constant.values<float>());
  return {low, high};
}

/// Bounded functions have the grids that integer kernels assume.
std::optional<Encoding> fixed_grid(const Op& op) {
  if (const auto* softmax = op.as<Softmax>()) return softmax->log ? grid(0x1p-4, kGreatest) : grid(0x1p-8, 0);
  const auto* unary = op.as<Unary>();
  if (unary != nullptr && unary->kind == Unary::Sigmoid) return grid(0x1p-8, 0);
  if (unary != nullptr && unary->kind == Unary::Tanh) return grid(0x1p-7, 128);
  return {};
}

ValueId note_as_casts(Rewriter& r, const Node& node) {
  const auto* note = node.op.as<Rounded>();
  return note != nullptr ? cast(r, cast(r, node.inputs[1], note->grid), kFloat32) : kNone;
}

void quantize_inputs(Graph& graph, const std::vector<RangeOptions::Normalization>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    Port& port = graph.inputs[i];
    const auto [mean, deviation] = inputs[i];
    if (graph.type(port.value).encoding() != kFloat32) continue;
    require(mean >= 0 && mean <= kGreatest && std::isnormal(1 / deviation) && deviation > 0,
            "the input \"{}\" needs a mean from 0 to 255 and a positive deviation, not {} and {}", port.name, mean,
            deviation);
    const ValueId real = port.value;
    port.value = graph.add_value({port.name, {grid(1.0 / deviation, std::lround(mean)), graph.type(real).dims}});
    graph.nodes.push_front({Cast{kFloat32}, {port.value}, {real}, port.name});
  }
}

class Ranging {
 public:
  Ranging(Graph& graph, std::optional<Encoding> fallback) : graph_(graph), fallback_(std::move(fallback)) {}

  void run() {
    const std::deque<Node> nodes = graph_.nodes;
    const std::vector<bool> deferred = rounded_later();
    graph_.nodes.clear();
    for (Node node : nodes) {
      for (ValueId& id : node.inputs) id = current(id);
      round_constants(node);
      graph_.nodes.push_back(node);
      for (const ValueId id : node.outputs) {
        if (graph_.type(id).encoding() != kFloat32) continue;
        if (node.op.is<Cast>() && graph_.type(node.inputs[0]).quantized()) {
          stored_[id] = node.inputs[0];
        } else if (fixed_grid(node.op) || !deferred[id]) {
          replaced_[id] = rounded(id, grid_for(node), node.name);
        }
      }
    }
    if (!missing_.empty()) {
      refuse(
          "{} tensor(s) have no fake-quant range, such as the result of {}; give a default range, with "
          "--default_ranges_min and --default_ranges_max",
          missing_.size(), missing_[0]);
    }
    for (Port& port : std::span(graph_.outputs).first(graph_.outputs.size() - graph_.state.size())) {
      port.value = current(port.value);
      if (stored_.contains(port.value)) port.value = stored_.at(port.value);
    }
  }

 private:
  ValueId current(ValueId id) const { return replaced_.contains(id) ? replaced_.at(id) : id; }

  bool adds_bias(const Node& node, const std::vector<bool>& is_product) const {
    return node.op.is<Binary>() && node.op.as<Binary>()->kind == Binary::Add && is_product[node.inputs[0]] &&
           graph_.values[node.inputs[1]].constant && graph_.type(node.inputs[1]).rank() == 1 &&
           graph_.type(node.inputs[1]).dims[0] == graph_.type(node.output()).dims.back();
  }

  /// The values that need no range, since their one consumer becomes part of the op that computes them, or only passes
  /// them on to a fake quantisation.
  std::vector<bool> rounded_later() {
    const std::vector<int> uses = graph_.use_counts();
    std::vector<bool> is_product(uses.size()), reaches_rounding(uses.size()), deferred(uses.size());
    for (const Node& node : graph_.nodes) {
      is_product[node.output()] = node.op.is<Conv>() && node.input(Conv::kBias) == kNone && uses[node.output()] == 1;
    }
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const bool rounds = node->op.is<Cast>() && graph_.type(node->output()).quantized();
      if (adds_bias(*node, is_product)) biases_.insert(node->output());
      const bool merges = rounds || node->op.is<Clamp>() || biases_.contains(node->output());
      for (const size_t i : merges ? std::vector<size_t>{0} : picked_operands(*node)) {
        const ValueId id = node->inputs[i];
        reaches_rounding[id] = uses[id] == 1 && (rounds || reaches_rounding[node->output()]);
        deferred[id] = uses[id] == 1 && (merges || reaches_rounding[id]);
      }
    }
    return deferred;
  }

  /// The float value that `id` is once it has been rounded.
  ValueId rounded(ValueId id, const Encoding& to, const std::string& name) {
    const Value real = graph_.values[id];
    const ValueId stored =
        graph_.add_value(real.constant ? Value::of(real.constant.converted(to.dtype, to.quantization))
                                       : Value{real.name, {to, real.type.dims}});
    const ValueId result = graph_.add_value({real.name, real.type});
    if (!real.constant) graph_.nodes.push_back({Cast{to}, {id}, {stored}, name});
    graph_.nodes.push_back({Cast{kFloat32}, {stored}, {result}, name});
    stored_[result] = stored;
    return result;
  }

  /// A bias takes the scale of the sums, and a picked constant that of the result.
  void round_constants(Node& node) {
    if (!node.op.is<Conv, MatMul, Binary>() || biases_.contains(node.output()) || !picked_operands(node).empty())
      return;
    const bool is_prelu = node.op.is<Binary>() && node.op.as<Binary>()->kind == Binary::PRelu;
    for (ValueId& id : std::span(node.inputs).first(2)) {
      const Tensor constant = graph_.values[id].constant;
      if (constant.dtype() != DataType::Float32 || (is_prelu && graph_.values[id].uniform_value())) continue;
      id = rounded(id, std::apply(grid_over, range_of(constant)), node.name);
    }
  }

  /// The least grid that holds these operands, if all have a range.
  std::optional<Encoding> grid_around(const Node& node, const std::vector<size_t>& operands) const {
    std::pair<double, double> all;
    std::optional<Encoding> widest;
    for (const size_t i : operands) {
      const ValueId id = node.inputs[i];
      const Tensor& constant = graph_.values[id].constant;
      if (!constant && (!stored_.contains(id) || graph_.type(stored_.at(id)).quantization.per_channel())) return {};
      const auto range = constant ? range_of(constant) : range_of(graph_.type(stored_.at(id)));
      const auto grown = std::pair(std::min(all.first, range.first), std::max(all.second, range.second));
      if (grown == all && widest) continue;
      widest = grown == range && !constant ? graph_.type(stored_.at(id)).encoding() : std::apply(grid_over, grown);
      all = grown;
    }
    return widest;
  }

  Encoding grid_for(const Node& node) {
    const Op& op = node.op;
    const bool stays_in_range = op.is<Pool, Resize>() || (op.is<Reduce>() && op.as<Reduce>()->kind == Reduce::Mean);
    std::optional<Encoding> found = fixed_grid(op);
    if (!found) found = grid_around(node, stays_in_range ? std::vector<size_t>{0} : picked_operands(node));
    if (const auto* clamp = op.as<Clamp>()) {
      const bool is_bounded = std::isfinite(clamp->high - clamp->low);
      found = is_bounded                ? grid_over(clamp->low, clamp->high)
              : *clamp == Clamp::relu() ? grid_around(node, {0})
                                        : found;
    }
    if (!found && !fallback_) missing_.push_back(node.place());
    return found.value_or(fallback_.value_or(grid(1, 0)));
  }

  Graph& graph_;
  const std::optional<Encoding> fallback_;
  std::map<ValueId, ValueId> replaced_, stored_;  ///< For float values: their rounded and their quantised form.
  std::set<ValueId> biases_;                      ///< Results of the sums that add a bias.
  std::vector<std::string> missing_;
};

}  // namespace

Graph quantize_by_ranges(Graph graph, const RangeOptions& options) {
  quantize_inputs(graph, options.inputs);
  if (!options.throughout) return fold_quantization(std::move(graph));
  std::optional<Encoding> fallback;
  if (const auto range = options.default_range) {
    require(range->first < range->second, "the default range from {} to {} is empty", range->first, range->second);
    fallback = grid_over(range->first, range->second);
  }
  const Rules rules = Rules{note_as_casts, rearrange_compact_weights, compact_matmul_as_dense, apply_conv_scale};
  graph = rewrite(std::move(graph), rules + simplification_rules(), Builder::Weights::KeptCompact);
  Ranging(graph, fallback).run();
  return fold_quantization(std::move(graph), /*bias_slack=*/Clamp::kNoBound);
}

}  // namespace nnferry
