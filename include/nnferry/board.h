/// Checking a board, which runs a compiled model, against the model that it was compiled from.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nnferry/data.h"

namespace nnferry {

/// An input or output of two models. One side is empty if that model has fewer.
struct PortPair {
  std::optional<TensorInfo> first, second;
  /// Such as "type uint8 against int8". Empty if they agree.
  std::vector<std::string> differences;
};

struct InterfaceComparison {
  std::vector<PortPair> inputs, outputs;

  NNFERRY_API bool differs() const;
};

/// Compares count, shape, type and quantisation by position, as a board's driver knows them, and runs nothing.
/// An open size agrees with any other. Scales agree within what a compiler loses by passing them on as text.
NNFERRY_API InterfaceComparison compare_interfaces(const Model& first, const Model& second);

/// A file with the elements of an input or output and nothing else, in row-major order and little-endian.
struct RawFile {
  std::filesystem::path path;
  TensorInfo tensor;
};

/// Writes input_0.bin and so on into a folder, which is made if need be. `sources` are as for read_inputs, except that
/// floats for a quantised input are taken as real numbers, and are rounded to nearest even and saturated.
NNFERRY_API std::vector<RawFile> encode_inputs(const Model& model, const std::vector<std::string>& sources,
                                               const std::filesystem::path& folder,
                                               const PictureOptions& pictures = {});

/// Finds the output that each "[NAME=]FILE" holds. Files without a name go, in order, to the outputs that nothing
/// names, and must then be enough for all of them.
NNFERRY_API std::vector<RawFile> match_outputs(const Model& model, const std::vector<std::string>& sources);

/// The real numbers in a file. Quantised elements and floats of 16 bits become float32; others keep their type.
NNFERRY_API Tensor read_raw(const RawFile& file);

}  // namespace nnferry
