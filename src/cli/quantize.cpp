#include "quantize.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "commands.h"
#include "progress.h"
#include "table.h"

namespace nnferry::cli {
namespace {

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

/// A bar for each stage, and then the report. Copies share the bar.
class Display {
 public:
  void operator()(std::string_view stage, size_t done, size_t total) const {
    if (shown_->stage != stage) shown_->bar.emplace(shown_->stage = stage);
    shown_->bar->update(done, total);
  }
  void operator()(const QuantizationReport& report) const {
    shown_->bar.reset();
    print_report(report);
  }

 private:
  struct Shown {
    std::string stage;
    std::optional<Progress> bar;
  };
  std::shared_ptr<Shown> shown_ = std::make_shared<Shown>();
};

}  // namespace

QuantizedModel quantize_and_report(const Model& model, QuantizeOptions options) {
  const Display display;
  options.progress = display;
  try {
    QuantizedModel result = quantize(model, options);
    display(result.report);
    return result;
  } catch (const AccuracyLost& lost) {
    display(lost.report);
    throw;
  }
}

void add_quantization(ConvertJob& job, const Arguments& arguments) {
  const QuantizeArguments& asked = arguments.quantize;
  const Display display;
  job.quantize = QuantizeOptions{.kind = quantize_kind_named(asked.kind).value(),
                                 .max_error = asked.max_error,
                                 .threads = arguments.threads,
                                 .progress = display};
  if (!asked.io_type.empty()) job.quantize->io_type = data_type_named(asked.io_type).value();
  job.on_quantized = display;
  if (asked.calibrate.empty()) return;
  job.samples = [&](const Model& model) {
    return samples_in(asked.calibrate, model, arguments.picture_options(), arguments.sample_rate);
  };
}

}  // namespace nnferry::cli
