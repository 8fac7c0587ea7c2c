#include "nnferry/cancel.h"

#include <ctime>
#include <utility>

namespace nnferry {
namespace {

thread_local CancelWatch* innermost_watch = nullptr;

/// As of the last timer tick, which is several times quicker to read than the exact time.
std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

CancelWatch::CancelWatch(std::function<void()> check, std::chrono::milliseconds interval)
    : check_(std::move(check)),
      interval_(interval),
      due_(coarse_now() + interval),
      outer_(std::exchange(innermost_watch, this)) {}

CancelWatch::~CancelWatch() { innermost_watch = outer_; }

void CancelWatch::poll() {
  CancelWatch* watch = innermost_watch;
  if (watch == nullptr || coarse_now() < watch->due_) return;
  watch->check_();
  watch->due_ = coarse_now() + watch->interval_;
}

}  // namespace nnferry
