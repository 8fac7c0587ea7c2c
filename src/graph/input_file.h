#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>

#include "nnferry/buffer.h"

namespace nnferry {

/// An open file, of which parts are read.
class InputFile {
 public:
  /// Throws Error for a folder, a pipe or a device, without opening it.
  explicit InputFile(std::filesystem::path path);

  /// Tells each FileWatch of another name for a file whose bytes were read already.
  static void announce_alias(const std::filesystem::path& path, const Buffer& bytes);

  size_t size() const { return size_; }
  /// Those of the bytes that the file has. Later changes to it are not seen in them.
  Buffer read(size_t offset, size_t count) const;

 private:
  std::filesystem::path path_;
  size_t size_ = 0;
  std::optional<Buffer> shown_;  ///< The whole file, if a FileWatch has seen it. Parts then come from these very bytes.
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

}  // namespace nnferry
