#include "cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <tuple>

#include "files.h"
#include "nnferry/host.h"

namespace nnferry::php {
namespace {

/// Graphs and plans take memory too, which is in no Buffer and so is not counted.
constexpr size_t kMostModels = 64;
constexpr int64_t kSecond = 1'000'000'000;

int64_t nanoseconds(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

/// File systems keep coarse clocks: a second write within the same tick would leave the stamp as it is.
bool is_settled(int64_t changed) {
  const int64_t tick = changed % kSecond == 0 ? 2 * kSecond : kSecond / 50;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return std::abs(now.count() - changed) > tick;
}

auto key_of(const LoadedModel& model) {
  const LoadOptions& options = model.request.options;
  return std::tie(model.request.path, model.request.threads, options.inputs, options.outputs, options.shapes,
                  options.signature);
}

}  // namespace

std::optional<Sources::Stamp> Sources::stamp_of(const std::filesystem::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  return Stamp{static_cast<int64_t>(file.st_dev), static_cast<int64_t>(file.st_ino), file.st_size,
               nanoseconds(file.st_mtim), nanoseconds(file.st_ctim)};
}

void Sources::add(const std::filesystem::path& path) {
  const std::optional<Stamp> stamp = stamp_of(path);
  if (!stamp || !is_settled(stamp->back())) are_settled_ = false;
  if (stamp && stamps_.emplace(path, *stamp).second) bytes_ += (*stamp)[2];
}

bool Sources::are_unchanged() const {
  if (!are_settled_ ||
      !std::ranges::all_of(stamps_, [](const auto& file) { return stamp_of(file.first) == file.second; }))
    return false;
  for (const auto& [path, stamp] : stamps_) expect_allowed(path);
  return true;
}

void LoadedModel::reading(const std::function<void()>& work) {
  const FileWatch watch([this](const std::filesystem::path& path) { sources.add(path); });
  obeying_basedir(work);
}

ModelCache& ModelCache::instance() {
  static ModelCache cache;
  return cache;
}

std::unique_ptr<LoadedModel> ModelCache::take_waiting(const LoadedModel& wanted) {
  const std::scoped_lock lock(mutex_);
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto at = next++;
    if (key_of(**at) != key_of(wanted)) continue;
    const bool is_current = (*at)->places == wanted.places && (*at)->sources.are_unchanged();
    std::unique_ptr<LoadedModel> model = std::move(*at);
    waiting_.erase(at);
    if (!is_current) continue;
    ++hits_;
    return model;
  }
  ++loads_;
  return nullptr;
}

std::unique_ptr<LoadedModel> ModelCache::take(const ModelRequest& request) {
  auto model = std::make_unique<LoadedModel>();
  model->request = request;
  std::error_code ignored;  // loading reports it
  model->places = {canonical(request.path, ignored), canonical(request.path.parent_path(), ignored)};
  if (std::unique_ptr<LoadedModel> waiting = take_waiting(*model)) return waiting;
  model->sources.add(request.path);
  model->reading([&] {
    model->session.emplace(Model::load(request.path, request.options), SessionOptions{.threads = request.threads});
  });
  model->output_names = model->session->model().output_names();
  return model;
}

void ModelCache::put_back(std::unique_ptr<LoadedModel> model, size_t limit) {
  // It would push out all others, and then go itself.
  if (model->sources.bytes() > limit) return;
  model->session->reset();
  const std::scoped_lock lock(mutex_);
  waiting_.push_front(std::move(model));
}

void ModelCache::trim(size_t limit) {
  const std::scoped_lock lock(mutex_);
  while (!waiting_.empty() && (waiting_.size() > kMostModels || allocated_bytes() > limit)) waiting_.pop_back();
}

void ModelCache::clear() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
}

ModelCache::Counts ModelCache::counts() {
  const std::scoped_lock lock(mutex_);
  return {waiting_.size(), loads_, hits_};
}

}  // namespace nnferry::php
