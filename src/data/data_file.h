#pragma once

#include <optional>
#include <string>
#include <utility>

#include "data/atomic_file.h"

namespace nnferry {

/// The file beside a model that holds its weights, if the model turns out to need one. It replaces no file, and so it
/// is the model's own appearance that switches from the old pair to the new. Until then it is in a staging folder.
class DataFile {
 public:
  explicit DataFile(std::filesystem::path model) : model_(std::move(model)) {}

  /// Where the model can be read back with it, after `save`.
  std::filesystem::path folder() const;
  /// Gives its name within the folder: the model's with ".data", or else with ".2.data" and so on.
  std::string open();
  void write(std::string_view bytes) { file_->write(bytes); }
  void save();
  /// Puts both in their places, or neither. Gives its path, or nothing if it was not opened.
  std::filesystem::path commit_with(AtomicFile& model);

 private:
  std::filesystem::path model_, path_;
  std::optional<StagingFolder> staging_;
  std::optional<AtomicFile> file_;
};

}  // namespace nnferry
