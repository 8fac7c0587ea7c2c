// The byte buffer of Huawei's graph engine, for programs that are written against its interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nnferry/export.h"

// Programs that include this header may rely on these.
#define GE_FUNC_HOST_VISIBILITY NNFERRY_API
#define GE_FUNC_DEV_VISIBILITY NNFERRY_API

namespace ge {

using std::shared_ptr;

/// A counted handle to bytes. Copies share them, with no copy on write and no locking. Moving a handle copies it.
// NOLINTBEGIN(readability-identifier-naming): the names are GE's
class NNFERRY_API Buffer {
 public:
  Buffer();
  Buffer(const Buffer& other);
  /// If memory runs out, the buffer is empty and both forms of GetData give null. Throws std::length_error for a size
  /// that no string can have.
  explicit Buffer(std::size_t size, std::uint8_t value = 0);
  ~Buffer() = default;

  /// Other handles to the old bytes keep them.
  Buffer& operator=(const Buffer& other);

  /// The only deep copy. It is empty if `data` is null.
  static Buffer CopyFrom(const std::uint8_t* data, std::size_t size);

  /// Not null for an empty buffer, so test the size.
  const std::uint8_t* GetData() const;
  /// Null for an empty buffer.
  std::uint8_t* GetData();
  std::size_t GetSize() const;
  /// Empties every handle that shares the bytes.
  void ClearBuffer();

  const std::uint8_t* data() const { return GetData(); }
  std::uint8_t* data() { return GetData(); }
  std::size_t size() const { return GetSize(); }
  void clear() { ClearBuffer(); }
  /// 0xFF past the end.
  std::uint8_t operator[](std::size_t index) const { return index < GetSize() ? GetData()[index] : 0xFF; }

 private:
  shared_ptr<std::string> bytes_;  ///< Null only after memory ran out.
};
// NOLINTEND(readability-identifier-naming)

}  // namespace ge
