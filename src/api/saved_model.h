// What converting to a SavedModel adds to converting to a file.
#pragma once

#include "api/model_impl.h"
#include "nnferry/convert.h"

namespace nnferry {

/// The folder appears whole or not at all. It may replace an empty folder or a SavedModel, and nothing else.
Conversion convert_to_saved_model(const Model& model, const std::filesystem::path& output,
                                  const ConvertOptions& options);

/// How to load what was written from `source`, so that its inputs and outputs are in the source's order.
LoadOptions in_order_of(const Model::Impl& source, const Buffer& written, const std::string& signature);

}  // namespace nnferry
