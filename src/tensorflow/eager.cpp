// Each kind of call becomes a small graph, whose plans are kept.
#include "nnferry/tensorflow/eager.h"

#include <algorithm>
#include <unordered_map>

#include "formats/tensorflow/effects.h"
#include "tensorflow/graph_impl.h"
#include "tensorflow/host_operators.h"
#include "tensorflow/local_executor.h"

namespace nnferry::tensorflow {
namespace {

constexpr size_t kKindsKept = 512;

struct CallGraph {
  CallGraph(const SessionConfig& config, std::shared_ptr<SessionState> state)
      : executor(graph, config, std::move(state)) {}

  OperationGraph graph;
  LocalExecutor executor;
  const Operation* operation = nullptr;
  Endpoints results;
};

/// Clients may add the tensors of a list one by one.
void regroup(std::vector<Description::Argument>& given, const Signature& signature) {
  const auto takes_list = [&](const Signature::Argument& argument) { return is_list(signature, argument); };
  Endpoints all;
  for (const Description::Argument& argument : given)
    all.insert(all.end(), argument.tensors.begin(), argument.tensors.end());
  const auto lists = std::ranges::count_if(signature.inputs, takes_list);
  const auto listed = std::ssize(all) - std::ssize(signature.inputs) + lists;
  if (lists > 1 || listed < 0 || (lists == 0 && listed > 0)) return;
  given.clear();
  for (auto next = all.begin(); const Signature::Argument& argument : signature.inputs) {
    const auto first = std::exchange(next, next + (takes_list(argument) ? listed : 1));
    given.push_back({{first, next}, takes_list(argument)});
  }
}

/// TensorFlow goes by the inputs, whatever a client says of their types and numbers, and by the first value of others.
bool is_overruled(const std::string& key, const Description& description, const Signature& signature) {
  const auto describes = [&](const Signature::Argument& argument) {
    return argument.type == key || argument.count == key;
  };
  return std::ranges::any_of(signature.inputs, describes) ||
         std::ranges::any_of(description.attributes, [&](const auto& earlier) { return earlier.first == key; });
}

/// All that tells one kind of call from another.
std::string key_of(const EagerCall& call) {
  std::string key = call.type;
  for (const EagerCall::Argument& argument : call.arguments) {
    key += argument.is_list ? "\xff" : "\xfe";
    for (const Tensor& tensor : argument.tensors) key += static_cast<char>(tensor.dtype());
  }
  pb::Node attributes;
  for (const auto& [name, value] : call.attributes) add_attribute(attributes, name) = to_message(value);
  return key + '\0' + attributes.SerializeAsString();
}

}  // namespace

struct EagerContext::Impl {
  explicit Impl(SessionConfig settings) : config(std::move(settings)) {}

  SessionConfig config;
  std::shared_ptr<SessionState> state = std::make_shared<SessionState>();
  OperationGraph library;  ///< Holds the functions.
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<CallGraph>> graphs;
  std::atomic<int> anonymous_variables = 0;

  const Signature& signature(std::string_view type) const {
    const std::scoped_lock lock(library.impl().mutex);
    if (const Signature* found = library.impl().signature(type)) return *found;
    throw Failure(Code::NotFound,
                  message("'{}' is neither a type of a primitive operation nor the name of a function", type));
  }

  std::shared_ptr<CallGraph> build(const EagerCall& call) const {
    const auto built = std::make_shared<CallGraph>(config, state);
    const OperationGraph& graph = built->graph;
    const auto names_function = [](const auto& entry) { return entry.second.kind == AttrValue::Kind::Function; };
    if (registered_signature(call.type) == nullptr || std::ranges::any_of(call.attributes, names_function)) {
      for (const Function& function : library.functions()) graph.add_function(function);
    }
    Description description{call.type, call.type};
    for (const EagerCall::Argument& argument : call.arguments) {
      Description::Argument& given = description.arguments.emplace_back(Description::Argument{{}, argument.is_list});
      for (const Tensor& tensor : argument.tensors) {
        const AttrValue dtype{.kind = AttrValue::Kind::Type, .integers = {static_cast<int>(tensor.dtype())}};
        const std::string name = message("input_{}", graph.extent().operations);
        given.tensors.push_back(
            {graph.add({.type = "Placeholder", .name = name, .attributes = {{"dtype", dtype}}}), 0});
      }
    }
    const Signature& taken = signature(call.type);
    regroup(description.arguments, taken);
    for (const auto& attribute : call.attributes) {
      if (!is_overruled(attribute.first, description, taken)) description.attributes.push_back(attribute);
    }
    built->operation = graph.add(description);
    for (int i = 0; i < std::ssize(built->operation->output_types); ++i)
      built->results.push_back({built->operation, i});
    return built;
  }

  std::shared_ptr<CallGraph> graph_for(const EagerCall& call) {
    std::string key = key_of(call);
    const std::scoped_lock lock(mutex);
    if (const auto known = graphs.find(key); known != graphs.end()) return known->second;
    if (graphs.size() == kKindsKept) graphs.erase(graphs.begin());
    return graphs.emplace(std::move(key), build(call)).first->second;
  }

  /// Each call that asks for an anonymous variable gets a new one.
  std::optional<EagerCall> with_own_name(const EagerCall& call) {
    if (call.type != "VarHandleOp") return {};
    EagerCall named = call;
    for (auto& [key, value] : named.attributes) {
      if (key != "shared_name" || value.texts.empty() || !resource_name("", value.texts[0], "").empty() ||
          value.texts[0].empty())
        continue;
      value.texts[0] = message("_AnonymousVar{}", anonymous_variables++);
    }
    return named;
  }
};

EagerContext::EagerContext(const SessionConfig& config) : impl_(std::make_unique<Impl>(config)) {}
EagerContext::~EagerContext() = default;

void EagerContext::add_function(const Function& function) { impl_->library.add_function(function); }
void EagerContext::expect_known(std::string_view type) const { impl_->signature(type); }
std::vector<Device> EagerContext::devices() { return LocalExecutor::local_devices(); }

void EagerContext::clear_plans() {
  const std::scoped_lock lock(impl_->mutex);
  impl_->graphs.clear();
}

std::vector<Tensor> EagerContext::execute(const EagerCall& call, size_t room) {
  const std::optional<EagerCall> renamed = impl_->with_own_name(call);
  const std::shared_ptr<CallGraph> built = impl_->graph_for(renamed ? *renamed : call);
  require(built->results.size() <= room, "{} has {} results, and there is room for {}", call.type,
          built->results.size(), room);
  std::vector<Tensor> values;
  for (const EagerCall::Argument& argument : call.arguments) {
    values.insert(values.end(), argument.tensors.begin(), argument.tensors.end());
  }
  if (const HostOperator compute = find_host_operator(call.type)) return {compute(*built->operation, values)};
  return built->executor.run({built->operation->inputs, values, built->results, {&built->operation, 1}});
}

}  // namespace nnferry::tensorflow
