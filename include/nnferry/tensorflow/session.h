#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <span>

#include "nnferry/tensorflow/graph.h"

namespace nnferry::tensorflow {

inline constexpr const char* kLocalDevice = "/job:localhost/replica:0/task:0/device:CPU:0";

struct Device {
  std::string name, type;
  int64_t memory_bytes = 0;
  uint64_t incarnation = 0;
};

class Channel;

struct NNFERRY_API SessionConfig {
  std::string target;   ///< Empty or "local" for this process.
  std::string message;  ///< The ConfigProto, from which the two below are taken.
  int threads = 0;
  int64_t timeout_milliseconds = 0;
  /// Opens the way to a remote target, given as "host:port".
  std::unique_ptr<Channel> (*connect)(const std::string& address) = nullptr;

  void set_message(std::string_view bytes);
};

/// One run.
struct Request {
  std::span<const Endpoint> feeds;
  std::span<const Tensor> values;  ///< One per feed.
  std::span<const Endpoint> fetches;
  std::span<const Operation* const> targets = {};
  std::string_view run_options = {};  ///< A RunOptions message.
};

/// Where a session's graph runs: in this process, or on a cluster. Many threads may call `run` at once.
class NNFERRY_API Executor {
 public:
  virtual ~Executor() = default;

  /// Called before the first run that sees a grown graph. `graph.graph_def(&known)` gives what is new.
  virtual void extend(const OperationGraph& graph) = 0;
  /// The request names outputs that exist, and its values have their types.
  virtual std::vector<Tensor> run(const Request& request) = 0;
  virtual std::vector<Device> devices() = 0;
  /// Lets go of the variables.
  virtual void close() = 0;
};

/// Runs any part of a graph, also of what that gains later, and keeps its variables. Many threads may use it at once.
class NNFERRY_API GraphSession {
 public:
  GraphSession(OperationGraph graph, const SessionConfig& config);

  /// Imports the SavedModel's graph that has just these tags, and restores its variables. If `meta_graph_def` is given,
  /// it receives that message.
  static std::unique_ptr<GraphSession> load(const OperationGraph& graph, const SessionConfig& config,
                                            const std::filesystem::path& folder, std::vector<std::string> tags,
                                            std::string* meta_graph_def = nullptr);

  /// The results are in the order of the fetches, and share memory with nothing.
  std::vector<Tensor> run(const Request& request);
  std::vector<Device> devices() { return executor_->devices(); }
  void close();

 private:
  void catch_up();

  const OperationGraph graph_;
  const std::unique_ptr<Executor> executor_;
  std::atomic<bool> is_closed_ = false;
  std::mutex growth_mutex_;
  std::atomic<size_t> operations_seen_ = 0;
};

}  // namespace nnferry::tensorflow
