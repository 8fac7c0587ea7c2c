#include "run_folder.h"

#include <fmt/core.h>

#include <algorithm>

#include "progress.h"
#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kFailuresShown = 10;

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

bool writes_lines(const Arguments& arguments) {
  return arguments.output.ends_with(".jsonl") || arguments.output.ends_with(".JSONL");
}

FolderSummary run_with_progress(const Arguments& arguments) {
  Progress progress("running");
  size_t failures = 0;
  return nnferry::run_folder(arguments.model, arguments.input_files[0], arguments.output,
                             {.load = arguments.load_options(),
                              .session = arguments.session_options(),
                              .pictures = arguments.picture_options(),
                              .sample_rate = arguments.sample_rate,
                              .labels = arguments.labels,
                              .on_load = print_guesses,
                              .on_progress = [&](size_t done, size_t total) { progress.update(done, total); },
                              .on_failure =
                                  [&](const std::string& message) {
                                    if (++failures <= kFailuresShown) progress.note("failed: " + message);
                                  }});
}

}  // namespace

bool names_a_folder_run(const Arguments& arguments) {
  return writes_lines(arguments) || std::ranges::any_of(arguments.input_files, is_folder);
}

Status run_folder(const Arguments& arguments) {
  if (arguments.input_files.size() != 1 || !writes_lines(arguments)) {
    throw Error(
        "a folder and a .jsonl go together, with no other input: nnferry run MODEL FOLDER -o results.jsonl. For a "
        "model with several inputs, put an .npz for each sample into the folder");
  }
  const auto [ran, failed, kept] = run_with_progress(arguments);
  fmt::print("{}: {} ran, {} done before, {} failed\n", harmless(arguments.output), ran, kept, failed);
  if (failed == 0) return Status::Done;
  throw Error(fmt::format("{} of {} files failed, and their rows say why; run again to try only those", failed,
                          ran + kept + failed));
}

}  // namespace nnferry::cli
