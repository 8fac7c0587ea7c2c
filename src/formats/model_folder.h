// The one place where a name from inside a model becomes a path.
#pragma once

#include <filesystem>
#include <string>

namespace nnferry {

/// The path of something that exists in the model's folder or below it. Throws Error for an absolute name, one with
/// "..", and a link that leads out; but a snapshot in a Hugging Face cache may link to its blobs. Links stay in the
/// path, so that a FileWatch learns the name that the model uses. InputFile then opens only regular files.
std::filesystem::path path_inside(const std::filesystem::path& folder, const std::string& name);

}  // namespace nnferry
