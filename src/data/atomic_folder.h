#pragma once

#include <filesystem>

namespace nnferry {

/// A folder that takes its place whole or not at all, and removes the folder that was there. Until `commit` it is a
/// temporary one beside the target.
class AtomicFolder {
 public:
  explicit AtomicFolder(const std::filesystem::path& path);
  ~AtomicFolder();
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;

  /// Where to put its files.
  const std::filesystem::path& path() const { return temporary_; }
  void commit();

 private:
  void expect(const std::error_code& error) const;

  std::filesystem::path shown_, target_, temporary_;
};

}  // namespace nnferry
