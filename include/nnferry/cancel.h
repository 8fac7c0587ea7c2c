/// Stopping long jobs, such as on Ctrl-C or at a deadline.
#pragma once

#include <chrono>
#include <functional>

#include "nnferry/export.h"

namespace nnferry {

/// While it lives, the library calls `check` on this thread about once per `interval`: between the stages of a run, the
/// iterations of a loop, and the nodes that it reads or rewrites. To cancel the job, `check` throws anything that is
/// not an Error, and that reaches the job's caller. A session keeps the state that it had, and no file is written.
///
/// `check` must not use the session that is running. Watches nest, and only the innermost is asked.
class NNFERRY_API CancelWatch {
 public:
  explicit CancelWatch(std::function<void()> check, std::chrono::milliseconds interval = std::chrono::milliseconds(50));
  CancelWatch(const CancelWatch&) = delete;
  CancelWatch& operator=(const CancelWatch&) = delete;
  ~CancelWatch();

  /// Marks a place where a job may end. It takes a few nanoseconds.
  static void poll();

 private:
  std::function<void()> check_;
  std::chrono::nanoseconds interval_, due_;
  CancelWatch* outer_;
};

}  // namespace nnferry
