#pragma once

#include <filesystem>

namespace nnferry {

/// An empty folder, hidden beside `target`, in which to prepare what will take that place. It goes with this object.
/// If the process is killed first, the next one for the same target clears it; a lock tells it from one in use.
class StagingFolder {
 public:
  /// `shown` is what messages call the target.
  StagingFolder(const std::filesystem::path& target, const std::filesystem::path& shown);
  ~StagingFolder();
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;

  std::filesystem::path path() const { return holder_ / "new"; }

 private:
  bool claim(const std::filesystem::path& shown);
  void release();

  std::filesystem::path holder_;  ///< Of the folder and of its lock.
  int lock_ = -1;
};

/// Throws the Error for a write that failed with this `errno`.
[[noreturn]] void fail_to_write(const std::filesystem::path& shown, int error);

}  // namespace nnferry
