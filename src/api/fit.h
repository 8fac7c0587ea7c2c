#pragma once

#include "nnferry/convert.h"

namespace nnferry {

/// The model that a conversion with these options starts from. For a runtime that takes no open sizes, an open first
/// size of an input is 1 in it, and `notes` says so. Throws Error if the runtime is unknown, or not one of `format`.
Model ready_for_runtime(const Model& model, const std::string& format, const ConvertOptions& options,
                        std::vector<std::string>& notes);

}  // namespace nnferry
