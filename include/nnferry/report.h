/// Pages for a browser: a model's graph, and a plot per layer that is linked to it. Each is one file that fetches
/// nothing, and appears whole or not at all.
#pragma once

#include <filesystem>
#include <vector>

#include "nnferry/compare.h"
#include "nnferry/quantize.h"
#include "nnferry/session.h"

namespace nnferry {

/// With the size of each operator's weights and results.
NNFERRY_API void write_report(const std::filesystem::path& page, const Model& model);

/// With the time of each step, from Session::profile.
NNFERRY_API void write_report(const std::filesystem::path& page, const Model& model,
                              const std::vector<StepProfile>& steps);

/// With the error of each layer, which a comparison has if it was traced.
NNFERRY_API void write_report(const std::filesystem::path& page, const Model& first, const Model& second,
                              const Comparison& comparison);

/// The same for a model and a recording.
NNFERRY_API void write_report(const std::filesystem::path& page, const Model& model, const Comparison& comparison);

/// With the error that quantising `source` has caused in each layer. `written` is the result, loaded from its file,
/// or null if there is none.
NNFERRY_API void write_report(const std::filesystem::path& page, const Model& source, const Model* written,
                              const QuantizationReport& quantization);

}  // namespace nnferry
