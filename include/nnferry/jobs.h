/// The commands `convert` and `compare`, from the loaded model to the report, for any front door that offers them.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "nnferry/adapt.h"
#include "nnferry/board.h"
#include "nnferry/convert.h"
#include "nnferry/host.h"
#include "nnferry/quantize.h"

namespace nnferry {

/// Gives the user's inputs as this model takes them. A job calls it at most once, on the caller's thread.
using InputReader = std::function<std::vector<Tensor>(const Model&)>;

struct ConvertJob {
  /// The layout that the images are moved to first, if any.
  std::optional<ImageLayout> layout = {};
  std::optional<QuantizeOptions> quantize = {};
  /// For `quantize`. Without it, the error of compact weights is measured on the inputs.
  std::function<Samples(const Model&)> samples = {};
  /// For the check. Without it they are made up.
  InputReader inputs = {};
  ConvertOptions options = {};
  /// The web page to write, if any. It is also written when quantising loses too much accuracy.
  std::filesystem::path report = {};
  /// Told as soon as each is known, and so also if the job then fails.
  std::function<void(const QuantizationReport&)> on_quantized = {};
  std::function<void(const Conversion&)> on_written = {};
};

/// Throws what `with_layout`, `quantize` and `convert` do, and Error if the output would replace an input or a sample.
NNFERRY_API Conversion run_job(const Model& source, const std::filesystem::path& output, const ConvertJob& job);

struct CompareJob {
  /// For the first side. Without it they come from a recording, or are made up.
  InputReader inputs = {};
  CompareOptions options = {};
  /// The web page to write, if any.
  std::filesystem::path report = {};
};

/// Compares only the interfaces if one of the models is compiled for a chip, unless inputs ask for results.
NNFERRY_API std::variant<Comparison, InterfaceComparison> run_job(const Model& first, const Model& second,
                                                                  const CompareJob& job);
NNFERRY_API Comparison run_job(const Model& model, const NamedTensors& recording, const CompareJob& job);

/// Throws Error unless a report can go there. Asked before the work, it keeps a page from replacing a model whose name
/// was mistaken for the page's.
NNFERRY_API void expect_report_path(const std::filesystem::path& page);

/// While the result lives, reading the file that `output` names throws Error.
NNFERRY_API FileWatch forbid_reading(const std::filesystem::path& output);

}  // namespace nnferry
