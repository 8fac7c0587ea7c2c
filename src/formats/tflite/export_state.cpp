// State in written files.
#include "formats/tflite/codec.h"
#include "formats/tflite/export.h"
#include "formats/variable_operands.h"
#include "ops/shape.h"

namespace nnferry::tflite {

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
    if (graph_.state[i].buffer().text() != reset_variable(type(before)).buffer().text()) continue;
    graph_.inputs.erase(input);
    graph_.outputs.erase(output);
    graph_.state.erase(graph_.state.begin() + static_cast<ptrdiff_t>(i));
    return true;
  }
  return false;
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
