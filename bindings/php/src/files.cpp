#include "files.h"

#include <array>
#include <optional>

#include "binding.h"
#include "nnferry/host.h"

namespace nnferry::php {

void expect_allowed(const std::filesystem::path& path) {
  // A longer path would make PHP warn, and so run the script's error handler.
  if (path.native().size() >= MAXPATHLEN - 1 || php_check_open_basedir_ex(path.c_str(), /*warn=*/0) != 0)
    throw Failure(TF_PERMISSION_DENIED, path.string() + ": open_basedir does not allow this file");
}

namespace {

std::filesystem::path allowed_path(const std::string& path) {
  // In a threaded PHP, the working folder of a script is not that of the process.
  std::array<char, MAXPATHLEN> folder{};
  if (!path.starts_with('/') && VCWD_GETCWD(folder.data(), folder.size()) == nullptr)
    throw Failure(TF_NOT_FOUND, path + ": there is no working folder; give an absolute path");
  std::filesystem::path absolute = std::filesystem::path(folder.data()) / path;
  expect_allowed(absolute);
  return absolute;
}

}  // namespace

std::filesystem::path output_path(const std::string& path) {
  std::filesystem::path absolute = allowed_path(path);
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
  for (const std::filesystem::path& place : {absolute, real}) {
    expect_allowed((place.has_filename() ? place : place.parent_path()).parent_path());
  }
  return absolute;
}

std::filesystem::path script_path(const std::string& path) {
  std::filesystem::path absolute = allowed_path(path);
  std::error_code error;
  if (path.empty() || !std::filesystem::exists(absolute, error)) {
    if (error == std::errc::permission_denied) throw Failure(TF_PERMISSION_DENIED, path + ": " + error.message());
    throw Failure(TF_NOT_FOUND, path + ": no such file or folder; check the path");
  }
  return absolute;
}

void obeying_basedir(const std::function<void()>& work) {
  std::optional<Failure> refusal;
  const FileWatch watch([&refusal](const std::filesystem::path& path) {
    try {
      expect_allowed(path);
    } catch (const Failure& failure) {
      refusal = failure;
      throw;
    }
  });
  try {
    work();
  } catch (const Failure&) {
    // On its way through the C API, a refusal loses its code.
    if (refusal) throw Failure(*refusal);
    throw;
  }
}

}  // namespace nnferry::php
