#include "formats/tflite/export.h"

#include <algorithm>

#include "formats/naming.h"
#include "formats/tflite/runtime_rules.h"
#include "ops/carried.h"
#include "ops/numeric.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

std::string describe(const Encoding& encoding) {
  return (encoding.quantized() ? "quantised " : "") + to_string(encoding.dtype);
}

}  // namespace

void Export::run(std::span<ModelFile> signatures) {
  const WriteOptions& options = signatures[0].writing;
  Shared shared{Runtime(options.runtime)};
  // Before that, every signature would run the first graph.
  if (signatures.size() > 1 && (shared.runtime.is_micro || shared.runtime.is_before(207))) {
    refuse("{} runs one signature, and the model has {}; choose one with --signature", shared.runtime.name(),
           signatures.size());
  }
  std::vector<std::string> unread;
  for (const ModelFile& file : signatures) {
    for (const Port& port : std::span(file.graph.inputs).last(file.graph.state.size()))
      shared.variables.insert(port.name);
  }
  for (ModelFile& file : signatures) {
    Graph& core = file.graph;
    core = fitted(std::move(core), shared.runtime, options.fitted != nullptr ? *options.fitted : unread);
    core = Export(std::move(core), shared).translate();
  }
  if (shared.startup.nodes.empty()) return;
  name_uniquely(shared.startup);
  const Foreign call{"CALL_ONCE", {{"init_subgraph", Subgraph(std::make_shared<Graph>(std::move(shared.startup)))}}};
  for (ModelFile& file : signatures) file.graph.nodes.push_front({call, {}, {}, "startup"});
}

std::string Export::try_out(Graph graph, const Runtime& runtime) {
  Shared shared{runtime};
  try {
    Export(std::move(graph), shared).translate();
  } catch (const Unsupported&) {
    if (shared.first_obstacle.empty()) return "a use of an operator that has no kernel";
  }
  return shared.first_obstacle;
}

void Export::expect_runnable(const Node& node) {
  const std::string obstacle = runtime().obstacle({graph_, node});
  if (obstacle.empty()) return;
  refusals_.add(obstacle, node.name);
  if (shared_.first_obstacle.empty()) shared_.first_obstacle = obstacle;
}

Graph Export::translate() {
  for (const Port& port : graph_.inputs) {
    try {
      DataType::Serialize(type(port.value).dtype);
    } catch (const Unsupported& error) {
      refusals_.add(error.what(), port.name);
    }
  }
  for (const Node& node : graph_.nodes) {
    const auto* carried = node.op.as<Carried>();
    if (carried != nullptr)
      expect_runnable({carried->op, {node.inputs.begin() + 1, node.inputs.end()}, node.outputs, node.name});
  }
  Graph graph = translate_all(runtime().is_limited() ? "the model cannot be fitted to " + runtime().name()
                                                     : "the model needs what cannot be written as TFLite");
  refuse_unrunnable_state(graph);
  store_state(graph);
  name_uniquely(graph);
  return graph;
}

/// Its refusals join those of the graph around it.
Subgraph Export::subgraph(Graph body) {
  Export inner(std::move(body), shared_);
  std::swap(inner.refusals_, refusals_);
  Subgraph written;
  try {
    written = std::make_shared<Graph>(inner.translate());
  } catch (const Unsupported&) {
    if (inner.refusals_.empty()) throw;
  }
  std::swap(inner.refusals_, refusals_);
  return written;
}

Export::Export(Graph core, Shared& shared) : Exporter(std::move(core), Weights::KeptCompact), shared_(shared) {
  separate_outputs();
  for (const int uses : graph_.use_counts()) links_.push_back({.uses = uses});
  for (const Node& node : graph_.nodes) {
    for (const ValueId id : node.outputs) links_[id].producer = &node;
    for (const ValueId id : node.inputs) {
      if (id != kNone) links_[id].consumer = &node;
    }
  }
}

/// A tensor has one name, and the runtime fills only the outputs that an operator computes: the others get a copy.
void Export::separate_outputs() {
  std::map<ValueId, std::string> names;
  for (const Port& port : graph_.inputs) names[port.value] = port.name;
  std::map<std::pair<ValueId, std::string>, ValueId> copies;
  for (Port& port : std::span(graph_.outputs).first(graph_.outputs.size() - graph_.state.size())) {
    if (!is_constant(port.value) && names.emplace(port.value, port.name).first->second == port.name) continue;
    const auto [copy, is_new] = copies.emplace(std::pair(port.value, port.name), kNone);
    if (is_new) {  // past `add`, which would fold the copy of a constant
      copy->second = graph_.add_value({port.name, type(port.value)});
      graph_.nodes.push_back({Reinterpret{type(port.value)}, {port.value}, {copy->second}, port.name});
    }
    port.value = copy->second;
  }
}

void Export::write() {
  outputs_ = node().outputs;
  if (outputs_[0] < std::ssize(links_) && links_[outputs_[0]].fused) return;
  version_ = 1;
  type_checked_ = any_rank_ = false;
  const size_t first_added = node_count();
  const bool taken = std::ranges::any_of(all_rows(), [&](const Row& row) {
    row_ = &row;
    return row.write && row.write(*this);
  });
  if (!taken) refuse("TFLite has no operator for it");
  mark_variable_operands(first_added);
  for (size_t n = first_added; n < node_count(); ++n) {
    if (graph_.nodes[n].op.is<Foreign>()) expect_runnable(graph_.nodes[n]);
  }
}

ValueId Export::as_int32(ValueId list) {
  if (!is_constant(list)) return cast(*this, list, {Dtype::Int32});
  const Tensor &wide = (*this)[list].constant, narrow = wide.converted(Dtype::Int32);
  if (to_vector<int64_t>(narrow) != to_vector<int64_t>(wide)) refuse("its sizes do not fit in int32");
  return wide.dtype() == Dtype::Int32 ? list : constant(narrow);
}

ValueId Export::reordered(ValueId weights, const Permutation& order) {
  if (std::ranges::is_sorted(order)) return weights;
  if (const ValueId compact = source_through<Cast>(weights); is_constant(compact)) {
    return cast(*this, add(Transpose{order}, {compact}), type(weights));
  }
  const ValueId result = add(Transpose{order}, {weights});
  // Let go of the original at once, or all weights would be held twice.
  if (weights < std::ssize(links_) && links_[weights].uses == 1) graph_.values[weights].constant = {};
  return result;
}

int64_t Export::fuse_activation() {
  using enum FusedActivationFunctionType;
  ValueId& output = outputs_[0];
  const Node* next = output < std::ssize(links_) && links_[output].uses == 1 ? links_[output].consumer : nullptr;
  const Clamp* clamp = next != nullptr ? next->op.as<Clamp>() : nullptr;
  if (clamp != nullptr && is_real(result()) && type(next->output()) == result()) {
    for (const auto activation : {Relu, Relu1, Relu6}) {
      if (clamp_of(activation) != *clamp) continue;
      links_[output = next->output()].fused = true;
      return ActivationFunction::Serialize(activation);
    }
  }
  return ActivationFunction::Serialize(None);
}

void Export::expect_same_scale(const ValueIds& ids) const {
  for (const ValueId id : ids) {
    if (type(id).encoding() != result().encoding()) refuse("{} cannot change the scale", row_->name());
  }
}

void Export::expect_type(const Encoding& encoding) {
  const auto found = std::ranges::find_if(row_->kernel.types, [&](const Takes& takes) {
    return takes.dtype == encoding.dtype && (encoding.quantized() || !takes.needs_scale);
  });
  if (found == row_->kernel.types.end()) refuse("{} does not take {}", row_->name(), describe(encoding));
  if (encoding.dtype == Dtype::Int16 && std::ranges::any_of(encoding.quantization.zero_points, std::identity()))
    refuse("LiteRT takes no int16 with a zero point");
  since(found->version);
  type_checked_ = true;
}

bool Export::emit(ValueIds inputs, Attributes attributes) {
  const std::string name = row_->name();
  if (!type_checked_) expect_type(operand_type());
  expect_assumed_scale(node().op, operand_type(), result());
  const int rank = any_rank_ ? 0 : std::max(operand_type().rank(), result().rank());
  if (rank > row_->kernel.max_rank) refuse("{} takes ranks up to {}, not {}", name, row_->kernel.max_rank, rank);
  if (rank > 4) since(row_->kernel.version_above_rank_4);
  put_for(outputs_, {name, std::move(attributes), version_}, std::move(inputs));
  return true;
}

}  // namespace nnferry::tflite
