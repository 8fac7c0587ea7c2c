// Files, as a script may see them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace nnferry::php {

/// Throws Failure if open_basedir forbids the file.
void expect_allowed(const std::filesystem::path& path);

/// The absolute path of a file or folder that is allowed and exists. Throws Failure otherwise.
std::filesystem::path script_path(const std::string& path);

/// The absolute path of a file or folder to write. Throws Failure unless it is allowed, and the folder around it too,
/// which gets a draft and may get external weights.
std::filesystem::path output_path(const std::string& path);

/// Runs `work`, in which the library reads no file that open_basedir forbids, whatever a model refers to.
void obeying_basedir(const std::function<void()>& work);

}  // namespace nnferry::php
