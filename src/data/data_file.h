#pragma once

#include <optional>
#include <string>

#include "data/atomic_file.h"

namespace nnferry {

/// The file beside a model that holds its weights, if the model turns out to need one. It replaces no file, and so it
/// is the model's own appearance that switches from the old pair to the new. Unless it is kept, it goes again.
class DataFile {
 public:
  explicit DataFile(const std::filesystem::path& model);
  ~DataFile();
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  /// Gives its name within the folder: the model's with ".data", or else with ".2.data" and so on.
  std::string open();
  void write(std::string_view bytes) { file_->write(bytes); }
  /// Puts it in its place, where the model can be read back with it.
  void save();
  /// Gives its path, or nothing if it was not opened.
  std::filesystem::path keep();

 private:
  std::filesystem::path model_, folder_, path_;
  std::optional<AtomicFile> file_;
  bool is_provisional_ = false;
};

}  // namespace nnferry
