#include <algorithm>
#include <cctype>

#include "formats/tensorflow/effects.h"
#include "tensorflow/graph_impl.h"
#include "tensorflow/local_executor.h"
#include "tensorflow/remote_executor.h"

namespace nnferry::tensorflow {
namespace {

std::unique_ptr<Executor> executor_for(const OperationGraph& graph, const SessionConfig& config) {
  if (config.target.empty() || config.target == "local") return std::make_unique<LocalExecutor>(graph, config);
  return remote_executor(config);
}

bool is_valid_name(std::string_view name) {
  const auto may_start = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.'; };
  const auto may_follow = [&](char c) {
    return may_start(c) || std::string_view("_-/>").find(c) != std::string_view::npos;
  };
  return !name.empty() && (may_start(name[0]) || name[0] == '_') && std::ranges::all_of(name, may_follow);
}

void check(const OperationGraph::Impl& graph, const Request& request) {
  require(!request.fetches.empty() || !request.targets.empty(), "Must specify at least one target to fetch or execute");
  for (const Endpoint fetch : request.fetches) graph.expect(fetch);
  for (const Operation* target : request.targets) graph.expect(target);
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    const Endpoint fed = request.feeds[i];
    graph.expect(fed);
    const int taken = fed.operation->output_types[fed.index] % kReferenceOffset;
    if (taken == 0 || taken == static_cast<int>(request.values[i].dtype())) continue;
    fail("Expects arg[{}] to be {} but {} is provided, for {}", i, type_of(fed), request.values[i].dtype(), fed.name());
  }
}

bool may_vary(const Operation* operation) {
  const std::string& op = operation->type;
  const auto is_resource = [](int type) { return type == pb::DT_RESOURCE; };
  const auto has_body = [](const pb::Node::Entry& entry) {
    return entry.value().has_func() || entry.value().list().func_size() > 0;
  };
  return op.starts_with("Placeholder") || is_variable(op) || registered_signature(op) == nullptr ||
         find_attribute(operation->impl->node, "seed") != nullptr ||
         std::ranges::any_of(operation->impl->node.attr(), has_body) ||
         std::ranges::any_of(operation->output_types, is_resource);
}

}  // namespace

void SessionConfig::set_message(std::string_view bytes) {
  enum Field { IntraOpThreads = 2, OperationTimeout = 11 };
  auto config = parsed<pb::Unread>(bytes, "Unparseable ConfigProto");
  const auto number = [&fields = raw_fields(config)](Field wanted) {
    int64_t last = 0;
    for (int i = 0; i < fields.field_count(); ++i) {
      const auto& field = fields.field(i);
      if (field.number() == wanted && field.type() == field.TYPE_VARINT) last = static_cast<int64_t>(field.varint());
    }
    return last;
  };
  constexpr int64_t kMostThreads = 1024;
  message = bytes;
  threads = static_cast<int>(std::clamp<int64_t>(number(IntraOpThreads), 0, kMostThreads));
  timeout_milliseconds = number(OperationTimeout);
}

GraphSession::GraphSession(OperationGraph graph, const SessionConfig& config)
    : graph_(std::move(graph)), executor_(executor_for(graph_, config)) {}

void GraphSession::catch_up() {
  const std::scoped_lock lock(growth_mutex_);
  const size_t size = graph_.impl().size;
  if (size == operations_seen_) return;
  for (size_t i = operations_seen_; i < size; ++i) {
    const std::string& name = graph_.at(i)->name;
    require(is_valid_name(name), "Node '{}': Node name contains invalid characters", name);
  }
  executor_->extend(graph_);
  operations_seen_ = size;
}

std::vector<Tensor> GraphSession::run(const Request& request) {
  if (is_closed_) throw Failure(Code::Cancelled, "Session has been closed");
  if (operations_seen_ != graph_.impl().size) catch_up();
  check(graph_.impl(), request);
  return executor_->run(request);
}

void GraphSession::close() {
  if (!is_closed_.exchange(true)) executor_->close();
}

Tensor OperationGraph::constant_value(Endpoint output) const {
  impl_->expect(output);
  {
    const std::scoped_lock lock(impl_->mutex);
    if (const Tensor& known = inferred(output).constant) return known.cloned();
    if (std::ranges::any_of(ancestors({output.operation}, [](Endpoint /*edge*/) { return true; }), may_vary)) return {};
  }
  try {
    return LocalExecutor(*this, {}).run({.fetches = {&output, 1}})[0];
  } catch (const Unsupported&) {
    return {};
  }
}

}  // namespace nnferry::tensorflow
