#include <algorithm>

#include "formats/tensorflow/codec.h"
#include "tensorflow/embedded.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {

const Signature* OperationGraph::Impl::signature(std::string_view type) const {
  if (const auto found = functions.find(type); found != functions.end()) return &found->second.second;
  return type == kEmbeddedModel ? &embedded_signature() : registered_signature(type);
}

void OperationGraph::Impl::add_function(pb::Function function) {
  const std::string& name = function.signature().name();
  if (const auto known = functions.find(name); known != functions.end()) {
    require(library.function(known->second.first).SerializeAsString() == function.SerializeAsString(),
            "Cannot add function '{}' because a different function with the same name already exists", name);
    return;
  }
  require(signature(name) == nullptr, "Cannot add function '{}' because an op with the same name already exists", name);
  functions.emplace(name, std::pair(library.function_size(), signature_of(function.signature())));
  *library.add_function() = std::move(function);
}

void OperationGraph::Impl::drop_functions_from(int first) {
  std::erase_if(functions, [&](const auto& entry) { return entry.second.first >= first; });
  library.mutable_function()->DeleteSubrange(first, library.function_size() - first);
}

void OperationGraph::Impl::append(Pending added) {
  for (std::unique_ptr<Operation::Impl>& entry : added) {
    const Operation& operation = entry->face;
    for (int i = 0; const Endpoint source : operation.inputs) {
      source.operation->impl->consumers.emplace_back(source.index, Endpoint{&operation, i++});
    }
    for (const Operation* awaited : operation.control_inputs) awaited->impl->control_outputs.push_back(&operation);
    by_name.emplace(operation.name, &operation);
    entry->position = operations.size();
    operations.push_back(std::move(entry));
  }
  size = operations.size();
}

void OperationGraph::Impl::expect(const Operation* operation) const {
  require(operation != nullptr, "an operation is NULL; check what TF_GraphOperationByName returned");
  require(&operation->impl->graph == this, "the operation '{}' belongs to another graph", operation->name);
}

void OperationGraph::Impl::expect(Endpoint output) const {
  expect(output.operation);
  const Operation& operation = *output.operation;
  if (output.index >= 0 && output.index < std::ssize(operation.output_types)) return;
  throw Failure(Code::OutOfRange, message("Node '{}' (type: '{}', num of outputs: {}) does not have output {}",
                                          operation.name, operation.type, operation.output_types.size(), output.index));
}

OperationGraph::OperationGraph() : impl_(std::make_shared<Impl>()) {}

OperationGraph::Extent OperationGraph::extent() const {
  const std::scoped_lock lock(impl_->mutex);
  return {impl_->operations.size(), impl_->functions.size()};
}

const Operation* OperationGraph::at(size_t position) const {
  const std::scoped_lock lock(impl_->mutex);
  return position < impl_->operations.size() ? &impl_->operations[position]->face : nullptr;
}

const Operation* OperationGraph::find(std::string_view name) const {
  const std::scoped_lock lock(impl_->mutex);
  const auto found = impl_->by_name.find(name);
  return found == impl_->by_name.end() ? nullptr : found->second;
}

std::string OperationGraph::graph_def(Extent* known) const {
  const std::scoped_lock lock(impl_->mutex);
  const Extent first = known != nullptr ? *known : Extent{};
  pb::GraphDef file;
  for (const auto& operation : std::span(impl_->operations).subspan(first.operations)) {
    *file.add_node() = operation->whole_node();
  }
  *file.mutable_library() = impl_->library;
  file.mutable_library()->mutable_function()->DeleteSubrange(0, static_cast<int>(first.functions));
  file.mutable_versions()->set_producer(impl_->version);
  std::string bytes = serialize(file, false);
  if (known != nullptr) *known = {impl_->operations.size(), impl_->functions.size()};
  return bytes;
}

std::string OperationGraph::version_def() const {
  const std::scoped_lock lock(impl_->mutex);
  pb::Versions versions;
  versions.set_producer(impl_->version);
  return versions.SerializeAsString();
}

std::string OperationGraph::op_def(std::string_view type) const {
  const std::scoped_lock lock(impl_->mutex);
  if (const auto found = impl_->functions.find(type); found != impl_->functions.end()) {
    return impl_->library.function(found->second.first).signature().SerializeAsString();
  }
  const Signature* signature = impl_->signature(type);
  if (signature == nullptr) throw Failure(Code::NotFound, message("Op type not registered '{}'", type));
  return head_of(type, *signature).SerializeAsString();
}

}  // namespace nnferry::tensorflow
