#pragma once

#include "formats/format.h"
#include "nnferry/convert.h"

namespace nnferry {

/// `convert`, to any format: one that is registered or not. Messages about the disk name `shown`, if given.
Conversion convert_to(const Format& target, const Model& model, const std::filesystem::path& output,
                      const ConvertOptions& options, const std::filesystem::path& shown = {});
/// The file that `convert` would write, unchecked.
std::string written_bytes(const Model& model, const std::string& format);

}  // namespace nnferry
