#include <algorithm>
#include <unordered_set>

#include "formats/tensorflow/effects.h"
#include "tensorflow/embedded.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

using Arguments = std::vector<Signature::Argument>;

bool holds_constant(const pb::Node& node) { return node.op() == "Const" || node.op() == kEmbeddedModel; }

Tensor take_constant(pb::Node& node) {
  pb::Attribute* value = holds_constant(node) ? find_attribute(node, "value") : nullptr;
  if (value == nullptr || value->tensor().tensor_content().empty()) return {};
  const DataType dtype = data_type(value->tensor().dtype());
  if (!is_number(dtype)) return {};
  const std::optional<Shape> shape = shape_of(value->tensor().tensor_shape()).shape;
  require(shape.has_value(), "its constant has no rank");
  return {dtype, *shape, Buffer::adopt(std::move(*value->mutable_tensor()->mutable_tensor_content()))};
}

/// Signatures do not mark references, but their names give them away.
bool is_reference(std::string_view op, const Signature::Argument& argument) {
  const std::string& name = argument.name;
  return argument.type != "resource" &&
         (name == "ref" || name == "output_ref" || (assigns(op) && (name == "var" || name == "out")));
}

std::vector<int> type_numbers(std::string_view op, const Arguments& arguments, const Attributes& attributes) {
  std::vector<int> numbers;
  for (const Signature::Argument& argument : arguments) {
    for (const DataType dtype : Signature::types({argument}, attributes)) {
      numbers.push_back(static_cast<int>(dtype) + (is_reference(op, argument) ? kReferenceOffset : 0));
    }
  }
  return numbers;
}

int count_of(const Operation& operation, Arguments Signature::*side, std::string_view name) {
  const Signature* signature = operation.impl->signature;
  if (signature == nullptr) refuse("the arguments of {} are not known", operation.type);
  const auto found = std::ranges::find(signature->*side, name, &Signature::Argument::name);
  require(found != (signature->*side).end(), "{} has no such argument as '{}'", operation.type, name);
  return static_cast<int>(Signature::types({*found}, operation.impl->attributes()).size());
}

pb::Attribute attribute_named(const Operation& operation, std::string_view key) {
  const pb::Attribute* found = find_attribute(std::as_const(operation.impl->node), key);
  if (found == nullptr)
    throw Failure(Code::NotFound, message("No attr named '{}' in operation '{}'", key, operation.name));
  pb::Attribute attribute = *found;
  if (key == "value" && operation.impl->constant) {
    attribute.mutable_tensor()->set_tensor_content(std::string(operation.impl->constant.buffer().text()));
  }
  return attribute;
}

}  // namespace

Operation::Impl::Impl(OperationGraph::Impl& owner, pb::Node definition)
    : graph(owner), node(std::move(definition)), signature(owner.signature(node.op())), constant(take_constant(node)) {
  face = {node.name(), node.op(), node.device()};
  face.impl = this;
  node.clear_input();
  if (signature == nullptr) return;
  for (const Signature::Parameter& parameter : signature->attributes) {
    if (!parameter.preset || find_attribute(node, parameter.name) != nullptr) continue;
    set_attribute(add_attribute(node, parameter.name), *parameter.preset);
  }
  const Attributes given = attributes();
  face.input_types = type_numbers(face.type, signature->inputs, given);
  face.output_types = type_numbers(face.type, signature->outputs, given);
}

pb::Node Operation::Impl::whole_node() const {
  pb::Node whole = node;
  if (constant) *find_attribute(whole, "value") = attribute_named(face, "value");
  return whole;
}

Attributes Operation::Impl::attributes() const {
  Attributes decoded;
  for (const pb::Node::Entry& entry : node.attr()) {
    if (entry.value().has_tensor() || entry.key().starts_with('_')) continue;
    if (std::ranges::count(ignored, entry.key()) == 0)
      decoded.insert_or_assign(entry.key(), plain_value(entry.value()));
  }
  if (signature != nullptr) signature->complete(decoded);
  return decoded;
}

void Operation::Impl::connect(Endpoint source) {
  if (source.index != ImportOptions::kControl) {
    face.inputs.push_back(source);
  } else if (std::ranges::count(face.control_inputs, source.operation) == 0) {
    face.control_inputs.push_back(source.operation);
  } else {
    return;
  }
  node.add_input(input_name(source));
}

std::string Endpoint::name() const { return message("{}:{}", operation->name, index); }

std::string input_name(Endpoint source) {
  if (source.index == ImportOptions::kControl) return "^" + source.operation->name;
  return source.index == 0 ? source.operation->name : source.name();
}

Endpoints Operation::consumers(int output) const {
  const std::scoped_lock lock(impl->graph.mutex);
  Endpoints found;
  for (const auto& [read, consumer] : impl->consumers) {
    if (read == output) found.push_back(consumer);
  }
  return found;
}

Operations Operation::control_outputs() const {
  const std::scoped_lock lock(impl->graph.mutex);
  return impl->control_outputs;
}

int Operation::input_count(std::string_view argument) const { return count_of(*this, &Signature::inputs, argument); }
int Operation::output_count(std::string_view argument) const { return count_of(*this, &Signature::outputs, argument); }

AttrValue Operation::attribute(std::string_view key) const {
  AttrValue value = from_message(attribute_named(*this, key));
  const Signature::Parameter* parameter = impl->signature != nullptr ? find_parameter(*impl->signature, key) : nullptr;
  if (value.size() == 0 && parameter != nullptr) value.kind = entry_kind(parameter->kind);
  return value;
}

std::string Operation::attribute_message(std::string_view key) const {
  return attribute_named(*this, key).SerializeAsString();
}

std::string Operation::node_def() const { return impl->whole_node().SerializeAsString(); }

Operations ancestors(Operations roots, const std::function<bool(Endpoint)>& follows) {
  std::unordered_set<const Operation*> seen;
  Operations found;
  while (!roots.empty()) {
    const Operation* operation = roots.back();
    roots.pop_back();
    if (!seen.insert(operation).second) continue;
    found.push_back(operation);
    for (const Endpoint input : operation->inputs) {
      if (follows(input)) roots.push_back(input.operation);
    }
    for (const Operation* awaited : operation->control_inputs) {
      if (follows({awaited, ImportOptions::kControl})) roots.push_back(awaited);
    }
  }
  std::ranges::sort(found, {}, [](const Operation* operation) { return operation->impl->position; });
  return found;
}

}  // namespace nnferry::tensorflow
