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
  explicit InputFile(std::filesystem::path path);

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
