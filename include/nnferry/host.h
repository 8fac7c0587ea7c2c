/// For programs that keep models loaded for others: which files the library reads, and how much memory it holds.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include "nnferry/buffer.h"

namespace nnferry {

/// While it lives, `before_read` is told of each file that the library is about to read on this thread, such as a
/// model's external weights. It may throw to forbid the read. Watches nest, and the innermost is told first.
/// `after_read` is then shown the bytes, which it may keep without a copy.
class NNFERRY_API FileWatch {
 public:
  using BeforeRead = std::function<void(const std::filesystem::path&)>;
  using AfterRead = std::function<void(const std::filesystem::path&, const Buffer&)>;

  explicit FileWatch(BeforeRead before_read, AfterRead after_read = {});
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

 private:
  friend class InputFile;
  static void announce(const std::filesystem::path& path);
  static bool wants_bytes();
  static void show(const std::filesystem::path& path, const Buffer& bytes);

  BeforeRead before_read_;
  AfterRead after_read_;
  FileWatch* outer_;
};

/// The bytes that all Buffers of the process own: files, weights, packed weights, working memory and tensors.
NNFERRY_API size_t allocated_bytes();

}  // namespace nnferry
