#pragma once

#include "formats/format.h"
#include "nnferry/convert.h"

namespace nnferry {

/// `convert`, to any format: one that is registered or not.
Conversion convert_to(const Format& target, const Model& model, const std::filesystem::path& output,
                      const ConvertOptions& options);

}  // namespace nnferry
