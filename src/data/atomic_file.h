#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "data/staging_folder.h"
#include "nnferry/buffer.h"

namespace nnferry {

/// A file that takes its place whole or not at all. Until `commit` it has no name, or lies in a staging folder.
class AtomicFile {
 public:
  /// `shown` is what messages call it, if that is not its path.
  explicit AtomicFile(const std::filesystem::path& path, const std::filesystem::path& shown = {});

  void write(std::string_view bytes);
  size_t size() const { return size_; }
  /// Lets the disk work on what was written while the caller does something else.
  void start_saving();
  /// Waits until the disk has what was written.
  void save();
  /// A view of what has been saved.
  Buffer contents() const;
  void commit();

 private:
  /// Where it lies under a name before it takes its place.
  std::filesystem::path staged();
  bool link_to(const std::filesystem::path& path) const;
  void expect(bool succeeded) const;

  std::filesystem::path shown_, target_;
  std::optional<StagingFolder> staging_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  size_t size_ = 0;
};

}  // namespace nnferry
