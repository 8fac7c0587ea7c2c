#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nnferry/compare.h"

namespace nnferry {

struct ConvertOptions {
  /// The name of the target format. By default the extension of the output picks it.
  std::string format;
  /// Whether to read the written file back and run it beside the source.
  bool verify = true;
  CompareOptions check;
  /// For ONNX: the opset to write, from 11 on. By default it is 20, or the oldest later one that the model needs.
  std::optional<int> opset = {};
  /// For ONNX: whether the weights go into a second file even if the model would stay below 2 GiB.
  bool external_data = false;
  /// For TFLite: the runtime that must run the file, a release such as "tflite:2.3" or else "tflite-micro". The model
  /// is rewritten to its operators, or refused with a list of those that it lacks. By default it is the latest release.
  std::string runtime = {};
};

struct Conversion {
  std::string format;
  size_t bytes = 0;
  /// What the source holds and the written file does not, such as `metadata "TFLITE_METADATA"`.
  std::vector<std::string> left_out;
  /// The old and new names of the inputs and outputs whose names the target rejects.
  std::vector<std::pair<std::string, std::string>> renamed;
  /// How many Transpose operators the written file has, outside its loops and branches.
  int transposes = 0;
  Comparison check;
  /// The file beside the output that holds its weights, if there is one.
  std::filesystem::path data_file;
  /// What was rewritten for ConvertOptions::runtime, and why.
  std::vector<std::string> fitted = {};
  /// For "tflite-micro": the size of the arena that the interpreter needs, in bytes. It is unknown with custom
  /// operators, or with more than 20,000 computed tensors.
  std::optional<int64_t> arena_bytes = {};
};

/// Writes a simplified model that computes the same. The output appears whole or not at all, and may be the model's own
/// file. Throws Mismatch if the check fails, and Unsupported with a list of all that stands in the way.
NNFERRY_API Conversion convert(const Model& model, const std::filesystem::path& output,
                               const ConvertOptions& options = {});

/// What `convert` would write in a format, in memory and without the check.
NNFERRY_API Model preview(const Model& model, const std::string& format);

/// Draws a model's operators as a Graphviz file, which appears whole or not at all.
NNFERRY_API void write_dot(const Model& model, const std::filesystem::path& output);

}  // namespace nnferry
