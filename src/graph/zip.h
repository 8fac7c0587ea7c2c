// Zip archives in memory: .npz files, and the files that TFLite appends to a model.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "nnferry/buffer.h"

namespace nnferry {

/// An archive may unpack to this many bytes, or to its own size if that is more.
inline constexpr size_t kMaxUnpackedBytes = size_t{2} << 30;

/// Copies of the files in an archive, which may follow other bytes. Throws Error if there is none or it is damaged.
std::map<std::string, Buffer> read_zip(const Buffer& bytes);

/// Stores files uncompressed and with a fixed date. Offsets count the `bytes_before` that precede the archive.
void write_zip(const std::map<std::string, Buffer>& files, const std::function<void(std::string_view)>& sink,
               size_t bytes_before = 0);

}  // namespace nnferry
