// Rewrites of what an old or a small runtime lacks.
#pragma once

#include "formats/tflite/runtime.h"
#include "passes/rewriter.h"

namespace nnferry::tflite {

/// Whether a type holds no number that the Clamp would change.
bool is_idle(const Clamp& clamp, const Encoding& type);

/// A core graph in only such ops as the rows can write and, as far as can be, the runtime can run.
/// `notes` gets a line per kind of rewrite that was made for the runtime's sake.
Graph fitted(Graph graph, const Runtime& runtime, std::vector<std::string>& notes);

}  // namespace nnferry::tflite
