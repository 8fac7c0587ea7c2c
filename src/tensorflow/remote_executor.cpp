#include "tensorflow/remote_executor.h"

#include <re2/re2.h>

#include <algorithm>

#include "formats/protobuf.h"
#include "nnferry/tensorflow/channel.h"
#include "nnferry/tensorflow/status.h"
#include "nnferry_master.pb.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kProbeInterval{2'000}, kProbeLimit{8'000}, kCreationLimit{30'000};
constexpr const char* kService = "/tensorflow.MasterService/";

/// As "host:port".
std::string address_of(const std::string& target) {
  constexpr int kLastPort = 65535;
  std::string host;
  int port = 0;
  if (RE2::FullMatch(target, R"((?:grpc://)?([\w.-]+|\[[[:xdigit:]:.]+\]):(\d+)/?)", &host, &port) && port > 0 &&
      port <= kLastPort) {
    return message("{}:{}", host, port);
  }
  throw Failure(Code::NotFound, message("No session factory registered for the target \"{}\"; give host:port or "
                                        "grpc://host:port, or nothing to run in this process",
                                        target));
}

std::string full_name(Endpoint output) { return message("{}:{}", output.operation->name, output.index); }

pb::StepRequest step_for(const Request& request) {
  pb::StepRequest step;
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    pb::NamedTensor& feed = *step.add_feed();
    feed.set_name(full_name(request.feeds[i]));
    set_tensor(*feed.mutable_tensor(), request.values[i]);
  }
  std::vector<std::string> fetches;
  for (const Endpoint fetch : request.fetches) fetches.push_back(full_name(fetch));
  std::ranges::sort(fetches);
  step.mutable_fetch()->Add(fetches.begin(), std::unique(fetches.begin(), fetches.end()));
  for (const Operation* target : request.targets) step.add_target(target->name);
  step.set_options(std::string(request.run_options));
  step.set_store_errors_in_response_body(true);
  return step;
}

/// Complex and quantised elements, which no constant of ours can have, come as raw bytes too.
Tensor tensor_from(pb::Tensor tensor) {
  const DataType dtype = data_type(tensor.dtype());
  const std::optional<Shape> shape = shape_of(tensor.tensor_shape()).shape;
  if (element_size(dtype) > 0 && dtype != DataType::Int4 && shape &&
      (!tensor.tensor_content().empty() || element_count(*shape) == 0)) {
    return {dtype, *shape, Buffer::adopt(std::move(*tensor.mutable_tensor_content()))};
  }
  pb::Attribute holder;
  *holder.mutable_tensor() = std::move(tensor);
  return from_message(std::move(holder)).tensors.at(0);
}

/// The master gives each tensor once, in an order of its own.
std::vector<Tensor> results_of(pb::StepResponse response, std::span<const Endpoint> fetches) {
  NamedTensors received;
  for (pb::NamedTensor& named : *response.mutable_tensor()) {
    received[named.name()] = at_place(named.name(), [&] { return tensor_from(std::move(*named.mutable_tensor())); });
  }
  std::vector<Tensor> results;
  for (const Endpoint fetch : fetches) {
    const auto found = received.find(full_name(fetch));
    require(found != received.end(), "the server's response lacks {}", fetch.name());
    results.push_back(found->second.cloned());
  }
  return results;
}

class RemoteExecutor final : public Executor {
 public:
  explicit RemoteExecutor(const SessionConfig& config) : config_(config), address_(address_of(config.target)) {
    if (config.connect == nullptr) refuse("a remote session needs libtensorflow, which loads gRPC");
    channel_ = config.connect(address_);
  }

  /// No caller is left to hear of a failure.
  ~RemoteExecutor() override {
    if (!is_closed_ && !handle_.empty()) briefly("CloseSession", handle_);
  }

  void extend(const OperationGraph& graph) override {
    pb::ExtendRequest request;
    request.set_session_handle(handle());
    OperationGraph::Extent grown = sent_;
    request.set_graph_def(graph.graph_def(&grown));
    request.set_current_graph_version(graph_version_);
    graph_version_ = call<pb::ExtendResponse>("ExtendSession", request, timeout()).new_graph_version();
    sent_ = grown;
  }

  std::vector<Tensor> run(const Request& request) override {
    const milliseconds own{parsed<pb::RunOptions>(request.run_options, "Unparseable RunOptions proto").timeout_in_ms()};
    pb::StepRequest step = step_for(request);
    step.set_session_handle(handle());
    auto response = call<pb::StepResponse>("RunStep", step, own.count() > 0 ? own : timeout());
    if (response.status_code() != 0) throw failure(response.status_code(), response.status_error_message());
    return results_of(std::move(response), request.fetches);
  }

  std::vector<Device> devices() override {
    const auto response = call<pb::DevicesResponse>("ListDevices", about(handle()), timeout());
    std::vector<Device> devices;
    for (const auto* list : {&response.local_device(), &response.remote_device()}) {
      for (const auto& device : *list) {
        devices.push_back({device.name(), device.device_type(), device.memory_limit(), device.incarnation()});
      }
    }
    return devices;
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_closed_, true) || handle_.empty()) return;
    call<pb::Unread>("CloseSession", about(handle_), kProbeLimit, Code::Unavailable);
  }

 private:
  static pb::SessionRequest about(const std::string& handle) {
    pb::SessionRequest request;
    request.set_session_handle(handle);
    return request;
  }

  milliseconds timeout() const { return milliseconds(std::max<int64_t>(config_.timeout_milliseconds, 0)); }

  Failure failure(int code, std::string_view text) const {
    return {static_cast<Code>(code), message("{}: {}", address_, text)};
  }

  /// Creates the session on first use. The master waits without end for a worker that is down, so this call needs a
  /// limit. The graph follows in a call of its own, since it may take long to send.
  std::string handle() {
    const std::scoped_lock lock(mutex_);
    if (is_closed_) throw Failure(Code::Cancelled, "Session has been closed");
    if (!handle_.empty()) return handle_;
    pb::CreateRequest request;
    request.set_config(config_.message);
    request.set_target("grpc://" + address_);
    const milliseconds limit = timeout().count() > 0 ? timeout() : kCreationLimit;
    const auto response = call<pb::CreateResponse>("CreateSession", request, limit, Code::Unavailable);
    graph_version_ = response.graph_version();
    return handle_ = response.session_handle();
  }

  /// A call of which only the outcome matters.
  Code briefly(const std::string& method, const std::string& handle) const {
    return static_cast<Code>(channel_->call(kService + method, about(handle).SerializeAsString(), {kProbeLimit}).code);
  }

  /// Tells a long run from a master that has hung or lost its network. gRPC's own pings would not do: a server drops a
  /// client that sends them more often than every five minutes.
  bool master_answers() const { return briefly("ListDevices", "no session") != Code::DeadlineExceeded; }

  template <class Response>
  Response call(const std::string& method, const protobuf::Message& request, milliseconds limit,
                Code when_late = Code::DeadlineExceeded) const {
    require(request.ByteSizeLong() <= kLargestMessage, "{}: a message to a cluster must be under 2 GB", method);
    bool is_alive = true;
    const Channel::Reply reply = channel_->call(kService + method, request.SerializeAsString(),
                                                {limit, [&] { return is_alive = master_answers(); }, kProbeInterval});
    if (reply.code == 0) return parsed<Response>(reply.bytes, "the server's response is damaged");
    if (!is_alive) throw failure(static_cast<int>(Code::Unavailable), "the server does not answer");
    if (reply.code != static_cast<int>(Code::DeadlineExceeded)) throw failure(reply.code, reply.bytes);
    throw failure(static_cast<int>(when_late),
                  message("{} took over {} ms; check that all workers of the cluster are up", method, limit.count()));
  }

  const SessionConfig config_;
  const std::string address_;
  std::unique_ptr<Channel> channel_;

  std::mutex mutex_;  ///< For the two below.
  std::string handle_;
  bool is_closed_ = false;

  // What the master has of the graph. A session extends in one thread at a time.
  OperationGraph::Extent sent_ = {};
  int64_t graph_version_ = 0;
};

}  // namespace

std::unique_ptr<Executor> remote_executor(const SessionConfig& config) {
  return std::make_unique<RemoteExecutor>(config);
}

}  // namespace nnferry::tensorflow
