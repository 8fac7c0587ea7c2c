/// What a model's file holds, as nested facts.
#pragma once

#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

struct Comparison;
struct InterfaceComparison;

/// What `nnferry inspect --json` prints.
NNFERRY_API Facts describe(const Model& model);

/// What `nnferry compare --json` prints.
NNFERRY_API Facts describe(const Comparison& comparison);
NNFERRY_API Facts describe(const InterfaceComparison& comparison);

/// The operators of the top-level graph that are not in the format's table, sorted.
NNFERRY_API std::vector<std::string> unsupported_operators(const Model& model);

/// What the file calls each size of an input or output, with "" for a size that has no name. Empty if it names none.
NNFERRY_API std::vector<std::string> size_names(const Model& model, const std::string& port);

/// A TFLite file by the indices that its own interpreter uses. Each of "subgraphs" has "tensors", and the indices of
/// its "inputs" and "outputs". Each of "signatures" has a "key", a "subgraph", and pairs of key and index for both.
NNFERRY_API Facts describe_tflite_tensors(const Buffer& file);

/// What an ONNX file says of itself, in the words of its specification.
NNFERRY_API Facts describe_onnx_header(const Buffer& file);

}  // namespace nnferry
