#include "quantize/integer_graph.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/quantization.h"
#include "quantize/fitting.h"

namespace nnferry::quant {
namespace {

/// The operands that must have the grid of the result.
std::vector<size_t> operands_on_result_grid(const Node& node) {
  return node.op.is<Clamp, Pool, Resize>() ? std::vector<size_t>{0} : picked_operands(node);
}

/// The samples whose tensors fit in memory all at once.
std::span<const Sample> batch_of(const Calibration& calibration) {
  constexpr size_t kMostBytes = size_t{160} << 20, kFewest = 5;
  size_t largest = 1;
  for (const Spread& spread : calibration.spreads) largest = std::max(largest, spread.largest_bytes);
  return std::span(calibration.kept).first(std::min(std::max(kMostBytes / largest, kFewest), calibration.kept.size()));
}

class IntegerGraph {
 public:
  IntegerGraph(const IntegerPlan& plan, const Raised& raised, const QuantizeOptions& options)
      : plan_(plan),
        network_(plan.network),
        raised_(raised),
        options_(options),
        result_(network_.size()),
        forms_(network_.size()),
        last_reads_(network_.size()),
        grid_owners_(network_.size()) {
    find_grid_owners();
    for (size_t place = 0; const Node& node : network_.graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNone) last_reads_[id] = place;
      }
      ++place;
    }
  }

  Candidate build() && {
    const Graph& source = network_.graph;
    std::vector<Sample> fed(batch_of(plan_.calibration).begin(), batch_of(plan_.calibration).end());
    exact_.emplace(source, fed, options_.threads);
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      const Type type = b_.type(add_input(i));
      for (Sample& sample : fed) sample[i] = sample[i].converted(type.dtype, type.quantization);
    }
    rounded_.emplace(b_.graph(), fed, options_.threads);
    for (; place_ < source.nodes.size(); ++place_) {
      const Node& node = source.nodes[place_];
      at_place(node.place(), [&] { add(node); });
      report_progress(options_, "fitting weights", place_ + 1, source.nodes.size());
    }
    std::vector<Port> outputs = source.outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      b_.set_name(outputs[i].name);
      const ValueId id = outputs[i].value;
      const bool is_stored = is_integer_port(id, i, outputs.size());
      outputs[i].value = is_stored ? in(id, as_port(grid_as_read(id))) : as_in_source(id);
    }
    result_.graph = b_.graph();
    result_.graph.outputs = outputs;
    result_.graph.state = network_.first_state;
    return std::move(result_);
  }

 private:
  bool has_grid(ValueId id) const { return plan_.grids[network_.activated(id)].encoding.quantized(); }
  bool is_quantized(ValueId id) const { return network_.is_activation(id) && b_.type(result_.values[id]).quantized(); }

  bool is_integer_port(ValueId id, size_t place, size_t ports) const {
    if (options_.io_type == DataType::Float32 || place >= ports - network_.first_state.size()) return false;
    if (network_.graph.type(id).encoding() != kFloat32) return false;
    if (!has_grid(id)) {
      refuse("\"{}\" has no range that {} could hold; leave out --io-type", network_.graph.values[id].name,
             options_.io_type);
    }
    return true;
  }

  Encoding as_port(const Encoding& grid) const {
    if (grid.dtype == options_.io_type) return grid;
    return with_other_sign(grid);
  }

  ValueId add_input(size_t place) {
    const Port& port = network_.graph.inputs[place];
    const ValueId id = port.value;
    const bool is_stored = is_integer_port(id, place, network_.graph.inputs.size());
    const Encoding& grid = plan_.grids[id].encoding;
    const Type& type = network_.graph.type(id);
    b_.set_name(port.name);
    const ValueId input = b_.input(port, is_stored ? Type(as_port(grid), type.dims) : type);
    set(id, input);
    if (!is_stored && (!has_grid(id) || raised_.contains(id))) return input;
    set(id, in(id, grid));
    note_rounding(id, plan_.grids[id].cost);
    return input;
  }

  void set(ValueId id, ValueId value) {
    result_.values[id] = value;
    add_form(id, value);
  }

  ValueId add_form(ValueId id, ValueId form) {
    size_t& last_read = last_reads_of_forms_[form];
    last_read = std::max(last_read, last_reads_[id]);
    return forms_[id].emplace_back(form);
  }

  void note_rounding(ValueId id, double cost) {
    const ValueId layer = network_.activated(id);
    if (result_.precisions[layer] == DataType::Float32) result_.precisions[layer] = plan_.dtype;
    result_.result_costs[layer] += cost;
  }

  /// A value of the network in an encoding. Each is cast to each encoding once.
  ValueId in(ValueId id, const Encoding& encoding) {
    if (const Tensor& constant = network_.constant(id)) {
      return b_.constant(constant.converted(encoding.dtype, encoding.quantization));
    }
    for (const ValueId form : forms_[id]) {
      if (b_.type(form).encoding() == encoding) return form;
    }
    return add_form(id, cast(b_, result_.values[id], encoding));
  }

  ValueId as_in_source(ValueId id) { return id == kNone ? kNone : in(id, network_.graph.type(id)); }

  /// The grid on which an integer kernel reads a value.
  Encoding grid_as_read(ValueId id) const {
    if (const Tensor& constant = network_.constant(id)) {
      const auto [low, high] = std::ranges::minmax(constant.values<float>());
      return grid_over(low, high, plan_.dtype);
    }
    return is_quantized(id) ? b_.type(result_.values[id]).encoding() : plan_.grids[id].encoding;
  }

  bool may_be_integer(const Node& node) const {
    const auto fits = [&](ValueId id) {
      if (id == kNone || network_.graph.type(id).encoding() != kFloat32) return true;
      if (!network_.constant(id)) return has_grid(id);
      const std::span values = network_.constant(id).values<float>();
      return !values.empty() && std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e30f; });
    };
    return has_grid(node.output()) && !raised_.contains(network_.activated(node.output())) &&
           has_integer_kernel(network_, node, plan_.dtype) && std::ranges::all_of(node.inputs, fits);
  }

  /// Rounding commutes with picking. So a value that is only picked from takes the grid of what is picked, which may be
  /// finer, and which a concatenation then need not change.
  void find_grid_owners() {
    std::iota(grid_owners_.begin(), grid_owners_.end(), 0);
    for (auto node = network_.graph.nodes.rbegin(); node != network_.graph.nodes.rend(); ++node) {
      const std::vector<size_t> picked = node->op.is<Clamp>() ? std::vector<size_t>{0} : picked_operands(*node);
      const bool picks_integers = !picked.empty() && may_be_integer(*node);
      for (const size_t i : picked) {
        const ValueId id = node->inputs[i];
        if (network_.sole_reader(id) == nullptr) continue;
        if (picks_integers || network_.activated(id) != id) grid_owners_[id] = grid_owners_[node->output()];
      }
    }
  }

  Encoding grid_for(ValueId id) const { return plan_.grids[grid_owners_[id]].encoding; }

  void add(const Node& node) {
    b_.set_name(network_.name_of(network_.activated(node.output())));
    const std::vector<size_t> alike = operands_on_result_grid(node);
    // Floats are not rounded only to be moved, but a table is.
    const bool has_reason = alike.empty() || std::ranges::any_of(alike, [&](size_t i) {
                              return is_quantized(node.inputs[i]) || (i == 0 && network_.constant(node.inputs[i]));
                            });
    if (!has_reason || !may_be_integer(node)) return add_float(node);
    if (!alike.empty()) return add_pick(node, alike);
    const ValueId y = node.output();
    set(y, network_.has_weights(node) ? add_product(node) : add_arithmetic(node));
    note_rounding(y, plan_.grids[network_.activated(y)].cost);
  }

  void add_float(const Node& node) {
    ValueIds inputs;
    for (const ValueId id : node.inputs) {
      const bool takes_any = node.op.is<ShapeOf, ArgReduce>() && network_.is_activation(id);
      inputs.push_back(takes_any ? result_.values[id] : as_in_source(id));
    }
    const ValueIds results = b_.add_all(node.op, inputs, network_.graph.type(node.output()));
    for (size_t i = 0; i < results.size(); ++i) set(node.outputs[i], results[i]);
  }

  void add_pick(const Node& node, const std::vector<size_t>& alike) {
    const ValueId x = node.inputs[alike[0]], y = node.output();
    const auto suits = [&](size_t i) {
      const ValueId id = node.inputs[i];
      return network_.graph.values[id].uniform_value() == 0.0 ||
             (is_quantized(id) && grid_as_read(id) == grid_as_read(x));
    };
    const Encoding grid = is_quantized(x) && std::ranges::all_of(alike, suits) ? grid_as_read(x) : grid_for(y);
    ValueIds inputs;
    double cost = plan_.grids[network_.activated(y)].cost;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      const bool is_alike = std::ranges::binary_search(alike, i);
      inputs.push_back(is_alike ? in(id, grid) : as_in_source(id));
      if (is_alike && !network_.constant(id)) cost -= plan_.grids[id].cost;
    }
    set(y, clips_anyway(node.op, grid) ? inputs[0] : b_.add(node.op, inputs));
    const bool averages = !node.op.is<Clamp>() && picked_operands(node).empty();
    const double noise = plan_.sensitivities[network_.activated(y)].of_noise() * std::pow(step_of(grid), 2) / 12;
    note_rounding(y, averages ? noise : alike.size() > 1 || network_.constant(x) ? std::max(cost, 0.0) : 0);
  }

  static bool clips_anyway(const Op& op, const Encoding& grid) {
    const auto* clamp = op.as<Clamp>();
    if (clamp == nullptr) return false;
    const Tensor bounds = Tensor::of<float>({clamp->low, clamp->high}).converted(grid.dtype, grid.quantization);
    const std::vector<int64_t> stored = to_vector<int64_t>({grid.dtype, {2}, bounds.buffer()});
    return std::pair(stored[0], stored[1]) == integer_range(grid.dtype);
  }

  ValueId add_arithmetic(const Node& node) {
    const auto* binary = node.op.as<Binary>();
    const bool is_leaky =
        binary != nullptr && binary->kind == Binary::PRelu && network_.graph.values[node.inputs[1]].uniform_value();
    ValueIds inputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(is_leaky && !inputs.empty() ? as_in_source(id) : in(id, grid_as_read(id)));
    }
    const Encoding grid = fixed_grid(node.op, plan_.dtype).value_or(grid_for(node.output()));
    if (!node.op.is<Unary>() || node.op.as<Unary>()->kind != Unary::Silu) return b_.add(node.op, inputs, grid);
    const Unary sigmoid{Unary::Sigmoid};
    return b_.add(Binary{Binary::Mul}, {inputs[0], b_.add(sigmoid, inputs, fixed_grid(sigmoid, plan_.dtype))}, grid);
  }

  /// Brings both batches up to the present node.
  void run_batches() {
    exact_->advance(place_, [&](ValueId id) { return last_reads_[id] >= place_; });
    rounded_->advance(b_.node_count(), [&](ValueId id) {
      const auto form = last_reads_of_forms_.find(id);
      return form != last_reads_of_forms_.end() && form->second >= place_;
    });
  }

  std::vector<Shape> result_shapes(const Node& node) const {
    std::vector<Shape> shapes;
    for (size_t sample = 0; sample < (*exact_)[node.inputs[0]].size(); ++sample) {
      std::deque<Value> values;
      std::vector<const Value*> operands;
      for (const ValueId id : node.inputs) {
        if (id != kNone)
          values.push_back(Value::of(network_.constant(id) ? network_.constant(id) : (*exact_)[id][sample]));
        operands.push_back(id == kNone ? nullptr : &values.back());
      }
      shapes.push_back(node.op.infer(Operands(operands)).shape());
    }
    return shapes;
  }

  ValueId add_product(const Node& node) {
    const ValueId layer = network_.activated(node.output());
    const Encoding input = grid_as_read(node.inputs[0]);
    ValueIds inputs(node.inputs.size(), kNone);
    inputs[Conv::kInput] = in(node.inputs[0], input);
    run_batches();
    const FittedLayer fitted =
        fit_layer(network_.graph, node, (*exact_)[node.inputs[0]], (*rounded_)[inputs[0]], result_shapes(node));
    const Encoding sums = sum_encoding(input, Type::of(fitted.weights));
    inputs[Conv::kWeights] = b_.constant(fitted.weights);
    inputs[Conv::kBias] = b_.constant(fitted.bias.converted(sums.dtype, sums.quantization));
    if (node.op.as<Conv>()->transposed) inputs[Conv::kOutputSize] = as_in_source(node.inputs[Conv::kOutputSize]);
    for (size_t c = 0; const double of_noise : plan_.sensitivities[layer].noise) {
      result_.weight_costs[layer] += of_noise * fitted.noise[c++];
    }
    // Kernels cannot rescale their sums by much more than this.
    constexpr float kGreatestFactor = 64;
    Encoding grid = grid_for(node.output());
    grid.quantization.scales[0] = std::max(step_of(grid), std::ranges::max(sums.quantization.scales) / kGreatestFactor);
    return b_.add(node.op, inputs, grid);
  }

  const IntegerPlan& plan_;
  const Network& network_;
  const Raised& raised_;
  const QuantizeOptions& options_;
  Builder b_{Builder::Weights::KeptCompact};
  Candidate result_;
  // By the values of the network.
  std::vector<ValueIds> forms_;  ///< The encodings in which each exists.
  std::vector<size_t> last_reads_;
  ValueIds grid_owners_;
  std::unordered_map<ValueId, size_t> last_reads_of_forms_;
  size_t place_ = 0;
  std::optional<Batch> exact_, rounded_;
};

bool is_one_of(auto value, auto... choices) { return ((value == choices) || ...); }

}  // namespace

bool has_integer_kernel(const Network& network, const Node& node, DataType dtype) {
  const Op& op = node.op;
  const bool is_narrow = dtype == DataType::Int8;
  if (node.outputs.size() > 1 || !network.is_activation(node.output())) return false;
  if (op.is<Conv>()) return network.has_weights(node) && op.as<Conv>()->window.rank() <= 2;
  if (const auto* move = op.as<BlockMove>()) return is_narrow || move->kind > BlockMove::DepthToSpace;
  if (!operands_on_result_grid(node).empty() || op.is<MatMul>()) return true;
  if (const auto* softmax = op.as<Softmax>()) return is_narrow || !softmax->log;
  if (const auto* reduce = op.as<Reduce>()) return is_one_of(reduce->kind, Reduce::Sum, Reduce::Mean);
  if (const auto* unary = op.as<Unary>()) {
    using enum Unary::Kind;
    return is_one_of(unary->kind, Abs, Sqrt, Rsqrt, Exp, Log, Tanh, Sigmoid, Silu) ||
           (is_narrow && is_one_of(unary->kind, HardSwish, Elu, Gelu, GeluTanh));
  }
  const auto* binary = op.as<Binary>();
  if (binary == nullptr) return false;
  if (binary->kind == Binary::PRelu) return is_narrow || network.graph.values[node.inputs[1]].uniform_value();
  return binary->kind <= Binary::Mul || (is_narrow && binary->kind == Binary::SquaredDifference);
}

Candidate integer_graph(const IntegerPlan& plan, const Raised& raised, const QuantizeOptions& options) {
  return IntegerGraph(plan, raised, options).build();
}

}  // namespace nnferry::quant
