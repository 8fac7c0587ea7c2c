/// Folders of samples.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "nnferry/export.h"

namespace nnferry {

/// The files in a folder and in the folders below it, as paths within it, in the order of their bytes. What is hidden
/// is left out. Links are followed, but not round in a circle. Throws Error if a folder cannot be read.
NNFERRY_API std::vector<std::string> list_files(const std::filesystem::path& folder);

/// Whether the extension, in any case, is that of a .npy, an .npz, a picture or a WAV file.
NNFERRY_API bool is_named_like_a_sample(const std::filesystem::path& file);

}  // namespace nnferry
