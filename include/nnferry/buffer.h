#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "nnferry/export.h"

namespace nnferry {

/// Shared bytes. A copy or a slice refers to the same memory and keeps it alive.
class NNFERRY_API Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  Buffer() = default;
  /// Refers to memory that `owner` keeps alive. With no owner, the caller does.
  Buffer(void* data, size_t size, const std::shared_ptr<void>& owner = nullptr);

  /// Uninitialised bytes, aligned to kAlignment.
  static Buffer allocate(size_t size);
  static Buffer zeros(size_t size);
  static Buffer copy_of(const void* data, size_t size);
  /// Takes over the bytes of a string without copying them.
  static Buffer adopt(std::string bytes);
  /// A copy of the file, so that later changes to it are not seen.
  static Buffer read(const std::filesystem::path& path);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size_}; }
  Buffer slice(size_t offset, size_t size) const;

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
};

}  // namespace nnferry
