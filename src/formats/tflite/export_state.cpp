// State in written files.
#include "formats/tflite/codec.h"
#include "formats/tflite/export.h"
#include "formats/variable_operands.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

const Type kHandle{{Dtype::Resource}, {}};

}  // namespace

Tensor reset_variable(const Type& type) {
  const bool is_offset = type.dtype == Dtype::Int8 && type.quantized();
  Tensor tensor(type.dtype, type.shape(), type.quantization);
  std::fill_n(tensor.buffer().data(), tensor.buffer().size(),
              static_cast<std::byte>(is_offset ? type.quantization.zero_points[0] : 0));
  return tensor;
}

ValueId Export::variable_tensor(const Type& type) {
  if (!type.is_static()) refuse("the state of a fused operator cannot have open sizes");
  return *variable_tensors_.insert(parameter(type)).first;
}

bool Export::take_state(ValueId before, ValueId after) {
  const auto behind_reshapes = [&](ValueId id) {
    while (id < std::ssize(links_) && links_[id].uses == 1 && source_through<Reshape>(id) != kNone) {
      id = source_through<Reshape>(id);
    }
    return id;
  };
  before = behind_reshapes(before);
  const size_t count = graph_.state.size();
  for (size_t i = 0; i < count; ++i) {
    const auto input = graph_.inputs.end() - static_cast<ptrdiff_t>(count - i);
    const auto output = graph_.outputs.end() - static_cast<ptrdiff_t>(count - i);
    if (input->value != before || links_[before].uses != 1 || behind_reshapes(output->value) != after) continue;
    if (shared_.variables.count(input->name) > 1) continue;
    if (graph_.state[i].buffer().text() != reset_variable(type(before)).buffer().text()) continue;
    graph_.inputs.erase(input);
    graph_.outputs.erase(output);
    graph_.state.erase(graph_.state.begin() + static_cast<ptrdiff_t>(i));
    return true;
  }
  return false;
}

void Export::fill_at_startup(const std::string& name, const Foreign& open, const Foreign& fill,
                             const std::vector<Tensor>& contents) {
  if (!shared_.resources.insert(name).second) return;
  Graph& startup = shared_.startup;
  ValueIds operands{startup.add_value({name, kHandle})};
  startup.nodes.push_back({open, {}, operands, name});
  for (const Tensor& tensor : contents)
    operands.push_back(startup.add_value({name + "/first", Type::of(tensor), tensor}));
  startup.nodes.push_back({fill, operands, {}, name});
}

ValueId Export::resource(const std::string& name, const Foreign& open, const Foreign& fill,
                         const std::vector<Tensor>& contents) {
  fill_at_startup(name, open, fill, contents);
  return put(open, {}, {kHandle})[0];
}

void Export::refuse_unrunnable_state(const Graph& written) const {
  const Release since = need_of_version("VAR_HANDLE", 1).since;
  if (written.state.empty() || !runtime().is_before(since)) return;
  refuse(
      "the model cannot be fitted to {}:\n  VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE need {} (variable \"{}\")\n"
      "--expose-state makes its state inputs and outputs",
      runtime().name(), release_name(since), written.inputs.back().name);
}

/// A run reads its variables first and assigns them last.
void Export::store_state(Graph& written) {
  const std::vector<int> uses = written.use_counts();
  const Foreign read{"READ_VARIABLE", {}}, assign{"ASSIGN_VARIABLE", {}};
  for (; !written.state.empty(); written.state.pop_back(), written.inputs.pop_back(), written.outputs.pop_back()) {
    const std::string& name = written.inputs.back().name;
    const ValueId before = written.inputs.back().value, after = written.outputs.back().value;
    const Foreign open{"VAR_HANDLE", {{"container", std::string()}, {"shared_name", name}}};
    fill_at_startup(name, open, assign, {written.state.back()});
    const ValueId handle = written.add_value({name + "/handle", kHandle});
    if (uses[before] > 0) written.nodes.push_front({read, {handle}, {before}, name});
    written.nodes.push_front({open, {}, {handle}, name});
    if (after != before) written.nodes.push_back({assign, {handle, after}, {}, name});
  }
}

void Export::mark_variable_operands(size_t first_node) {
  for (size_t n = first_node; n < graph_.nodes.size(); ++n) {
    Node& added = graph_.nodes[n];
    const auto is_variable = [&](ValueId id) { return variable_tensors_.contains(id); };
    if (!added.op.is<Foreign>() || std::ranges::none_of(added.inputs, is_variable)) continue;
    std::vector<std::string> names;
    for (const ValueId id : added.inputs) names.emplace_back(is_variable(id) ? "state" : "");
    Foreign marked = *added.op.as<Foreign>();
    marked.attributes[kVariableOperands] = std::move(names);
    added.op = std::move(marked);
  }
}

}  // namespace nnferry::tflite
