// Looks inside two sides of a comparison: see pairing.h for the method.
#pragma once

#include "trace/pairing.h"

namespace nnferry::trace {

/// A model with the inputs to run it on.
struct Run {
  const Graph& file;
  Graph core;
  std::vector<Tensor> inputs;
  Rounding rounding;
};

/// Fills in the layers of a comparison, and its parting. The orders give, for each input and output of
/// the first model, its place in the second. Models with state run up to `runs` times.
void trace_models(Run first, Run second, const std::vector<size_t>& input_order,
                  const std::vector<size_t>& output_order, int runs, const EngineOptions& options,
                  Comparison& comparison);

/// The same for a model and a recording. `recorded_outputs` has the name of each output there, or nothing.
void trace_recording(Run model, const NamedTensors& recording, const std::vector<std::string>& recorded_outputs,
                     const EngineOptions& options, Comparison& comparison);

}  // namespace nnferry::trace
