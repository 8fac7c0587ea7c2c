// From a description to an operation.
#include <algorithm>

#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

void set_once(pb::Node& node, const std::string& key, pb::Attribute value) {
  const pb::Attribute* earlier = find_attribute(node, key);
  if (earlier == nullptr) {
    add_attribute(node, key) = std::move(value);
    return;
  }
  if (earlier->SerializeAsString() == value.SerializeAsString()) return;
  const bool are_types = earlier->has_type() && value.has_type();
  fail("Inconsistent values for attr '{}'{}", key,
       are_types ? message(": {} and {}", data_type(earlier->type()), data_type(value.type())) : "");
}

void set_once(pb::Node& node, const std::string& key, const Attribute& value) {
  pb::Attribute written;
  set_attribute(written, value);
  set_once(node, key, std::move(written));
}

/// Sets the attributes that give the type and the number of what is passed for an argument.
void infer_attributes(pb::Node& node, const Signature& signature, const Signature::Argument& argument,
                      const Description::Argument& given) {
  require(given.is_list == is_list(signature, argument), "its input '{}' takes {}", argument.name,
          given.is_list ? "a single tensor, not a list" : "a list, not a single tensor");
  std::vector<DataType> types;
  std::ranges::transform(given.tensors, std::back_inserter(types), type_of);
  if (signature.is_type_list(argument.type)) return set_once(node, argument.type, Attribute(types));
  if (!argument.count.empty()) set_once(node, argument.count, Attribute(int64_t{std::ssize(types)}));
  const std::optional<DataType> fixed = data_type_named(argument.type);
  for (const DataType dtype : types) {
    if (dtype == DataType::Unknown) continue;
    if (!fixed) set_once(node, argument.type, Attribute(dtype));
    require(!fixed || dtype == *fixed, "its input '{}' is passed {} and expected {}", argument.name, dtype,
            argument.type);
  }
}

void check_attributes(const pb::Node& node, const Signature& signature) {
  for (const Signature::Parameter& parameter : signature.attributes) {
    const pb::Attribute* value = find_attribute(node, parameter.name);
    require(value != nullptr || parameter.preset, "NodeDef missing attr '{}'", parameter.name);
    if (value == nullptr) continue;
    const std::string kind = kind_of(*value);
    require(kind == parameter.kind || (kind == "list" && parameter.kind.starts_with(kind)),
            "its attr '{}' has type '{}' when '{}' is expected", parameter.name, kind, parameter.kind);
  }
}

pb::Node node_for(const Description& description, const Signature& signature) {
  pb::Node node;
  node.set_name(description.name);
  node.set_op(description.type);
  node.set_device(description.device);
  require(description.arguments.size() == signature.inputs.size(), "{} inputs are specified of the {} that it takes",
          description.arguments.size(), signature.inputs.size());
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    infer_attributes(node, signature, signature.inputs[i], description.arguments[i]);
  }
  for (const auto& [key, value] : description.attributes) set_once(node, key, to_message(value));
  std::vector<std::string> group;
  for (const Operation* other : description.colocated) group.push_back("loc:@" + other->name);
  if (!group.empty()) set_once(node, "_class", Attribute(group));
  check_attributes(node, signature);
  return node;
}

std::unique_ptr<Operation::Impl> build(OperationGraph::Impl& graph, const Description& description) {
  const Signature* signature = graph.signature(description.type);
  require(signature != nullptr, "Op type not registered '{}'", description.type);
  require(!graph.by_name.contains(description.name), "Duplicate node name in graph: '{}'", description.name);
  for (const Description::Argument& argument : description.arguments) {
    for (const Endpoint input : argument.tensors) graph.expect(input);
  }
  for (const Operations* others : {&description.control_inputs, &description.colocated}) {
    for (const Operation* other : *others) graph.expect(other);
  }
  auto built = std::make_unique<Operation::Impl>(graph, node_for(description, *signature));
  for (const auto& [key, value] : description.attributes) {
    if (find_parameter(*signature, key) == nullptr) built->ignored.push_back(key);
  }
  for (const Description::Argument& argument : description.arguments) {
    for (const Endpoint input : argument.tensors) built->connect(input);
  }
  for (const Operation* awaited : description.control_inputs) built->connect({awaited, ImportOptions::kControl});
  built->inferred = infer_outputs(built->face);
  return built;
}

}  // namespace

const Operation* OperationGraph::add(const Description& description) const {
  const std::scoped_lock lock(impl_->mutex);
  Impl::Pending added;
  try {
    added.push_back(build(*impl_, description));
  } catch (const Error& error) {
    const std::string place = message("node \"{}\" ({}): ", description.name, description.type);
    const std::string_view text = error.what();  // lowering, which infers the shapes, has named the node already
    fail("{}{}", text.starts_with(place) ? "" : place, text);
  }
  impl_->append(std::move(added));
  return &impl_->operations.back()->face;
}

}  // namespace nnferry::tensorflow
