// Between the bytes of a file and a graph of Foreign nodes.
#pragma once

#include "formats/format.h"

namespace nnferry::tflite {

inline constexpr uint32_t kSchemaVersion = 3;

/// What a variable tensor holds before the first run.
Tensor reset_variable(const Type& type);

ModelFile decode(const Buffer& bytes, const std::string& signature);
/// The values of the graph must have unique names. Throws before the first byte, if at all.
void encode(const ModelFile& file, const Sink& sink);

}  // namespace nnferry::tflite
