// Elements that a model keeps in files beside its own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "nnferry/buffer.h"

namespace nnferry {

class ExternalData {
 public:
  /// With no folder, as for a model in memory, all external data is refused.
  explicit ExternalData(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// `size` bytes from where a tensor's entries say. No file outside the folder is opened.
  Buffer read(const std::map<std::string, std::string>& entries, size_t size);

 private:
  const Buffer& file(const std::string& location);

  std::filesystem::path folder_;
  std::map<std::string, Buffer> by_location_;
  /// By device and inode, since a model can give one file any number of names.
  std::map<std::pair<uint64_t, uint64_t>, Buffer> files_;
};

}  // namespace nnferry
