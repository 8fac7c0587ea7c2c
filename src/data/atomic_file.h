#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

#include "nnferry/buffer.h"

namespace nnferry {

/// A file that takes its place whole or not at all. Until `commit` it is a temporary one beside the target.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  size_t size() const { return size_; }
  /// Lets the disk work on what was written while the caller does something else.
  void start_saving();
  /// A view of what has been saved.
  Buffer contents() const;
  void commit();

 private:
  void expect(bool succeeded) const;

  std::filesystem::path shown_, target_, temporary_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  size_t size_ = 0;
  bool has_temporary_name_ = false;
};

}  // namespace nnferry
