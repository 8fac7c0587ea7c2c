#pragma once

#include <filesystem>
#include <string_view>

namespace nnferry {

/// Throws Unsupported for a .keras or HDF5 file, with the line of Python that exports it. Such a file names the
/// classes of its layers, and only Keras knows what they compute.
void refuse_keras_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace nnferry
