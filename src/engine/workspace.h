#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "nnferry/buffer.h"

namespace nnferry {

/// The memory of one run of a plan.
struct Workspace {
  Buffer memory;
  std::vector<std::vector<std::byte*>> addresses;  ///< Per part, by ValueId.
  uint64_t plan = 0;                               ///< The serial number of the plan that those are of.
};

/// Keeps workspaces for the next runs, of any plan. So a new shape finds memory that is faulted in already.
class Workspaces {
 public:
  std::unique_ptr<Workspace> take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(++count_);  // so that giving back cannot fail
      return std::make_unique<Workspace>();
    }
    auto workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  void give_back(std::unique_ptr<Workspace> workspace) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(workspace));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  size_t count_ = 0;
};

}  // namespace nnferry
