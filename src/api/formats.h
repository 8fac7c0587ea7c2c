// The formats that the library knows, and which of them a file is in.
#pragma once

#include <filesystem>

#include "formats/format.h"

namespace nnferry {

const std::vector<const Format*>& formats();

/// Throws Error, or Unsupported for a known kind of model, saying what the bytes are instead.
const Format& source_format(const Buffer& bytes);

/// The format of this name or, with no name, the one that the output's extension picks.
const Format& target_format(const std::string& name, const std::filesystem::path& output);

}  // namespace nnferry
