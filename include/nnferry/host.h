/// For programs that keep models loaded for others: which files the library reads, and how much memory it holds.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include "nnferry/export.h"

namespace nnferry {

/// While it lives, `before_read` is told of each file that the library is about to read on this thread, such as a
/// model's external weights. It may throw to forbid the read. Watches nest, and the innermost is told first.
class NNFERRY_API FileWatch {
 public:
  explicit FileWatch(std::function<void(const std::filesystem::path&)> before_read);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

 private:
  friend class Buffer;
  static void announce(const std::filesystem::path& path);

  std::function<void(const std::filesystem::path&)> before_read_;
  FileWatch* outer_;
};

/// The bytes that all Buffers of the process own: files, weights, packed weights, working memory and tensors.
NNFERRY_API size_t allocated_bytes();

}  // namespace nnferry
