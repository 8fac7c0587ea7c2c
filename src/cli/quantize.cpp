#include "quantize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "commands.h"
#include "progress.h"
#include "table.h"

namespace nnferry::cli {
namespace {

/// The other formats would get floats that only imitate the rounding.
void expect_quantized_format(const Arguments& arguments) {
  std::string format =
      arguments.target.empty() ? std::filesystem::path(arguments.output).extension().string() : "." + arguments.target;
  std::ranges::transform(format, format.begin(), [](unsigned char c) { return std::tolower(c); });
  if (format == ".tflite" || format == ".onnx") return;
  throw Error(arguments.output + ": --quantize writes TFLite and ONNX; name the file .tflite or .onnx, or use --to");
}

void print_report(const QuantizationReport& report) {
  constexpr size_t kWorstShown = 5;
  const std::string samples = report.held_out_samples > 0
                                  ? fmt::format("{} held-out sample(s)", report.held_out_samples)
                              : report.calibration_samples > 0 ? "that same sample"
                                                               : "seeded inputs";
  fmt::print("quantised to {}{}; relative error on {}:\n", to_string(report.kind),
             report.calibration_samples > 0 ? fmt::format(" with {} sample(s)", report.calibration_samples) : "",
             samples);
  std::vector<Row> rows;
  for (const OutputError& output : report.outputs) {
    rows.push_back(
        {output.output, fmt::format("{:.3g}", output.error),
         output.part.empty() ? "" : fmt::format("and {:.3g} in the part {}", output.part_error, output.part)});
  }
  print_table(rows, "lll");
  std::vector<LayerError> layers = report.layers;
  std::ranges::stable_sort(layers, std::greater(), &LayerError::share);
  rows.clear();
  for (const LayerError& layer : std::span(layers).first(std::min(layers.size(), kWorstShown))) {
    if (layer.share >= 0.005) rows.push_back({fmt::format("{:.0f}%", 100 * layer.share), layer.op, layer.name});
  }
  if (!rows.empty()) fmt::print("layers that cause most of it:\n");
  print_table(rows, "rll");
  for (const std::string& note : report.notes) fmt::print("note: {}\n", harmless(note));
}

}  // namespace

QuantizedModel quantize_and_report(const Model& model, QuantizeOptions options) {
  try {
    QuantizedModel result = [&] {
      std::optional<Progress> bar;
      options.progress = [&, shown = std::string()](std::string_view stage, size_t done, size_t total) mutable {
        if (shown != stage) bar.emplace(shown = stage);
        bar->update(done, total);
      };
      return quantize(model, options);
    }();
    print_report(result.report);
    return result;
  } catch (const AccuracyLost& lost) {
    print_report(lost.report);
    throw;
  }
}

std::optional<QuantizedModel> quantize_as_asked(const Model& model, const Arguments& arguments) {
  const QuantizeArguments& asked = arguments.quantize;
  if (asked.kind.empty()) return {};
  expect_quantized_format(arguments);
  QuantizeOptions options{quantize_kind_named(asked.kind).value()};
  if (!asked.calibrate.empty()) {
    options.samples = samples_in(asked.calibrate, model, arguments.picture_options(), arguments.sample_rate);
  } else if (!arguments.input_files.empty() && options.kind <= QuantizeKind::Dynamic) {
    options.samples = {
        [sample = std::optional(arguments.given_inputs(model))]() mutable { return std::exchange(sample, {}); }};
  }
  if (!asked.io_type.empty()) options.io_type = data_type_named(asked.io_type).value();
  options.max_error = asked.max_error;
  options.threads = arguments.threads;
  return quantize_and_report(model, std::move(options));
}

}  // namespace nnferry::cli
