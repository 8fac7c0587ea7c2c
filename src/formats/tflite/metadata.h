// What the authors of a model say, in its entry TFLITE_METADATA, about using it.
#pragma once

#include "formats/format.h"

namespace nnferry::tflite {

/// For a file whose graph is the whole of this subgraph. Metadata that is damaged, or that does not fit the graph,
/// gives no hints: the model runs without them.
std::map<std::string, UsageHints> read_hints(const ModelFile& file, uint32_t subgraph);

}  // namespace nnferry::tflite
