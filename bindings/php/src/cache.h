// Models that stay loaded from one request to the next.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "nnferry/session.h"

namespace nnferry::php {

/// The files that a model was made of, as they were just before it read them.
class Sources {
 public:
  void add(const std::filesystem::path& path);
  /// Throws Failure if open_basedir forbids one of them: the script that loaded the model may have had other rights.
  bool are_unchanged() const;
  size_t bytes() const { return bytes_; }

 private:
  /// Device, inode, size, and the times of the last write and the last change.
  using Stamp = std::array<int64_t, 5>;
  static std::optional<Stamp> stamp_of(const std::filesystem::path& path);

  std::map<std::filesystem::path, Stamp> stamps_;
  size_t bytes_ = 0;
  bool are_settled_ = true;
};

struct ModelRequest {
  std::filesystem::path path;
  LoadOptions options;
  int threads = 1;
};

struct LoadedModel {
  ModelRequest request;
  /// Where the path and its folder led, since a deployment may point a link elsewhere.
  std::array<std::filesystem::path, 2> places;
  Sources sources;
  std::optional<Session> session;
  std::vector<std::string> output_names;

  /// Runs `work` within open_basedir, and adds the files that it reads to the sources.
  void reading(const std::function<void()>& work);
};

/// A model is either here, at its first state, or with one PHP object. So no state is shared, or outlives a request.
class ModelCache {
 public:
  struct Counts {
    size_t models, loads, hits;
  };

  static ModelCache& instance();

  /// A waiting model whose files are unchanged, or a newly loaded one.
  std::unique_ptr<LoadedModel> take(const ModelRequest& request);
  void put_back(std::unique_ptr<LoadedModel> model, size_t limit);
  /// Drops models, the longest unused first, until the library holds at most `limit` bytes.
  void trim(size_t limit);
  void clear();
  Counts counts();

 private:
  std::unique_ptr<LoadedModel> take_waiting(const LoadedModel& wanted);

  std::mutex mutex_;
  std::list<std::unique_ptr<LoadedModel>> waiting_;  ///< The latest first.
  size_t loads_ = 0, hits_ = 0;
};

/// The setting tensorflow.cache_limit, in bytes.
size_t cache_limit();

}  // namespace nnferry::php
