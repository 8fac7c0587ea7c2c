#include "trace/side.h"

#include <algorithm>
#include <numeric>

#include "engine/engine.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "rounding/reference.h"

namespace nnferry::trace {
namespace {

constexpr int64_t kMostBytes = int64_t{4} << 30;

Tensor codes_of(const Tensor& text) {
  constexpr size_t kExactInFloat = 1 << 24;
  Tensor codes(DataType::Float32, text.shape());
  std::ranges::transform(text.strings(), codes.values<float>().begin(), [](const std::string& string) {
    return static_cast<float>(std::hash<std::string>()(string) % kExactInFloat);
  });
  return codes;
}

}  // namespace

NodeFinder::NodeFinder(const Graph& file) {
  for (int i = 0; i < std::ssize(file.nodes); ++i) places_[file.nodes[i].name].push_back(i);
}

int NodeFinder::next(const std::string& name) {
  const auto found = places_.find(name);
  if (found == places_.end()) return -1;
  const auto later = std::ranges::upper_bound(found->second, last_);
  return last_ = later == found->second.end() ? found->second.back() : *later;
}

Side::Side(Graph core, const Graph& file, const EngineOptions& options, Rounding rounding)
    : graph_(std::move(core)),
      options_(options),
      rounding_(rounding),
      producers_(count()),
      operator_of_(count(), -1),
      names_(count()),
      scales_(count()),
      steps_(count()),
      origins_(count()),
      numbers_(count()) {
  for (const Value& value : graph_.values) tensors_.push_back(value.constant);
  for (const Node& node : graph_.nodes) {
    for (const ValueId id : node.outputs) producers_[id] = &node;
  }
  find_operators(file);
  trace_readings();
}

Side::Side(const NamedTensors& recording)
    : Side(
          [&] {
            Graph graph;
            for (const auto& [name, tensor] : recording) {
              graph.inputs.push_back({name, graph.add_value({name, Type::of(tensor)})});
            }
            return graph;
          }(),
          {}, {}, Rounding::Nearest) {
  is_recording_ = true;
  for (const Port& port : graph_.inputs) tensors_[port.value] = recording.at(port.name);
}

/// Lowering names the core nodes of an operator after it, and puts them side by side.
void Side::find_operators(const Graph& file) {
  NodeFinder finder(file);
  std::vector<bool> leaves_operator(count());
  for (const Node& node : graph_.nodes) {
    if (operators_.empty() || operators_.back().site.node_name != node.name) {
      const int place = finder.next(node.name);
      operators_.push_back({{place, (place < 0 ? node : file.nodes[place]).op.name(), node.name}});
    }
    const int current = static_cast<int>(operators_.size()) - 1;
    for (const ValueId id : node.outputs) operator_of_[id] = current;
    for (const ValueId id : node.inputs) {
      if (id != kNone && operator_of_[id] != current) leaves_operator[id] = true;
    }
  }
  for (const Port& port : outputs()) leaves_operator[port.value] = true;
  for (ValueId id = 0; id < count(); ++id) {
    if (leaves_operator[id] && operator_of_[id] >= 0) operators_[operator_of_[id]].results.push_back(id);
  }
  const std::vector<int> uses = file.use_counts();
  for (const auto& [site, results] : operators_) {
    ValueIds used = site.node < 0 ? ValueIds() : file.nodes[site.node].outputs;
    std::erase_if(used, [&](ValueId id) { return id == kNone || uses[id] == 0; });
    for (size_t i = 0; i < results.size(); ++i) {
      names_[results[i]] = used.size() == results.size() ? file.values[used[i]].name : site.node_name;
    }
  }
  for (const Port& port : graph_.inputs) names_[port.value] = port.name;
  for (const Port& port : outputs()) {
    if (!is_in_file(port.value)) names_[port.value] = port.name;
  }
}

/// Formats without quantised types hand bare integers from operator to operator, and spell each rounding out.
void Side::trace_readings() {
  std::iota(origins_.begin(), origins_.end(), 0);
  for (ValueId id = 0; id < count(); ++id) scales_[id] = graph_.type(id).quantization;
  const auto pass_on = [&](ValueId from, ValueId to) {
    if (scales_[to].empty() && !scales_[from].per_channel() && graph_.type(from).dtype == graph_.type(to).dtype)
      scales_[to] = scales_[from];
  };
  for (const Node& node : graph_.nodes) {
    const ValueId from = node.inputs[0], to = node.output();
    if (from == kNone) continue;
    if (node.op.is<Reinterpret>()) pass_on(to, from);
    const bool rearranges = node.op.is_view() || node.op.is<Transpose>();
    if (rearranges) pass_on(from, to);
    const bool widens = node.op.is<Cast>() && graph_.type(to).dtype == DataType::Float32;
    if (!widens && !(rearranges && scales_[from] == scales_[to])) continue;
    origins_[to] = origins_[from];
  }
  for (ValueId id = 0; id < count(); ++id) {
    if (const Quantization& q = scales_[origins_[id]]; !q.empty()) steps_[id] = std::ranges::max(q.scales);
  }
}

void Side::store(ValueId id, Tensor tensor) {
  if (origins_[id] == id || !producers_[id]->op.is_view()) {
    bytes_ += (tensor.size() - tensors_[id].size()) * static_cast<int64_t>(sizeof(float));
  }
  require(bytes_ <= kMostBytes,
          "the tensors of one model take more than {} GiB; use smaller inputs, or cut the graph with --outputs",
          kMostBytes >> 30);
  tensors_[id] = std::move(tensor);
  numbers_[id] = {};
}

void Side::feed(Inputs inputs) {
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  for (size_t i = 0; i < graph_.state.size(); ++i) {
    const bool has_run = static_cast<bool>(tensors_[graph_.inputs[inputs.size() + i].value]);
    all.push_back(has_run ? tensors_[graph_.outputs[outputs().size() + i].value] : graph_.state[i]);
  }
  for (size_t i = 0; i < all.size(); ++i) store(graph_.inputs[i].value, all[i]);
}

void Side::compute(const Node& node) {
  const bool is_fixed_point = rounding_ == Rounding::Reference && graph_.type(node.output()).quantized();
  // Plain evaluation is fast enough for the rest, and needs no plan.
  const bool is_heavy = is_fixed_point || node.op.is<Conv, MatMul>() || !node.op.bodies().empty();
  ValueIds given = is_heavy ? ValueIds() : node.inputs;
  if (is_heavy) graph_.add_free_values({&node, 1}, {}, given);
  std::vector<Tensor> operands;
  for (const ValueId id : given) operands.push_back(id == kNone ? Tensor() : tensors_[id]);
  std::vector<Tensor> results = at_place(node.place(), [&] {
    if (!is_heavy) return node.op.evaluate_all(operands, graph_.type(node.output()));
    Graph part = graph_.part({&node, 1}, given, node.outputs);
    if (rounding_ == Rounding::Reference) part = with_reference_rounding(std::move(part));
    return Engine(std::move(part), options_).run(operands);
  });
  for (size_t i = 0; i < results.size(); ++i) store(node.outputs[i], std::move(results[i]));
}

void Side::compute_all() {
  for (const Node& node : graph_.nodes) compute(node);
}

void Side::replace(ValueId id, const Tensor& values) {
  const Type& type = graph_.type(id);
  const Tensor stored = values.converted(type.dtype, scales_[id]);
  store(id, scales_[id] == type.quantization ? stored : Tensor(type.dtype, stored.shape(), stored.buffer()));
}

Tensor Side::tensor(ValueId id) const {
  const Tensor& stored = tensors_[id];
  if (scales_[id] == stored.quantization()) return stored;
  return {stored.dtype(), stored.shape(), stored.buffer(), scales_[id]};
}

const Tensor& Side::numbers(ValueId id) const {
  const DataType dtype = tensors_[id].dtype();
  if (numbers_[id] || tensors_[id].size() == 0) return numbers_[id];
  if (dtype == DataType::String) return numbers_[id] = codes_of(tensors_[id]);
  if (!is_float(dtype) && !is_integer(dtype) && dtype != DataType::Bool) return numbers_[id];
  return numbers_[id] = tensor(id).converted(DataType::Float32);
}

double Side::step(ValueId id) const { return steps_[id]; }

GraphSite Side::site(ValueId id) const {
  GraphSite site = operator_of_[id] >= 0 ? operators_[operator_of_[id]].site
                   : is_recording_       ? GraphSite()
                                         : GraphSite{-1, "input", names_[id]};
  site.tensor = names_[id];
  site.shape = tensors_[id].shape();
  return site;
}

GraphSite Side::operator_site(ValueId id) const {
  if (operator_of_[id] < 0 || is_in_file(id)) return site(id);
  const ValueIds& results = operators_[operator_of_[id]].results;
  return site(results.empty() ? id : results.back());
}

}  // namespace nnferry::trace
