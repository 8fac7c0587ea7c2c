// Zip archives in memory: .npz files, and the files that TFLite appends to a model.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "nnferry/buffer.h"

namespace nnferry {

/// Copies of the files in an archive, which may follow other bytes. Throws Error if there is none or it is damaged.
std::map<std::string, Buffer> read_zip(const Buffer& bytes);

/// Stores files uncompressed and with a fixed date. Offsets count the `bytes_before` that precede the archive.
void write_zip(const std::map<std::string, Buffer>& files, const std::function<void(std::string_view)>& sink,
               size_t bytes_before = 0);

}  // namespace nnferry
