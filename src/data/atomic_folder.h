#pragma once

#include <filesystem>

#include "data/staging_folder.h"

namespace nnferry {

/// A folder that takes its place whole or not at all, and removes the folder that was there. Until `commit` it is a
/// staging folder.
class AtomicFolder {
 public:
  explicit AtomicFolder(const std::filesystem::path& path);

  /// Where to put its files.
  std::filesystem::path path() const { return staging_.path(); }
  void commit();

 private:
  std::filesystem::path shown_, target_;
  StagingFolder staging_;
};

}  // namespace nnferry
