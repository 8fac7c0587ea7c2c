/// Running a model on every file of a folder.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "nnferry/data.h"
#include "nnferry/session.h"

namespace nnferry {

struct FolderOptions {
  LoadOptions load;
  /// `threads` is the number of files that run at a time.
  SessionOptions session;
  PictureOptions pictures;
  int sample_rate = 0;
  /// A file of labels. With it, each row also has the best classes.
  std::filesystem::path labels;

  /// These are called from any thread, but one call at a time. An exception from them ends the run.
  std::function<void(const Model&)> on_load;
  std::function<void(size_t done, size_t total)> on_progress;
  std::function<void(const std::string& message)> on_failure;
};

/// Counts of files.
struct FolderSummary {
  size_t ran = 0, failed = 0;
  size_t kept = 0;  ///< Their rows were there already.
};

/// Runs a model on each of `list_files(folder)`, from its first state, and adds a line of JSON for each to `results`.
/// A file that fails gets a row with the error. Files that have results there already are not run again, unless they
/// have changed. Throws Error, and changes nothing, if those are of another model, folder, release or options.
NNFERRY_API FolderSummary run_folder(const std::filesystem::path& model, const std::filesystem::path& folder,
                                     const std::filesystem::path& results, const FolderOptions& options = {});

}  // namespace nnferry
