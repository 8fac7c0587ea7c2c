#include "nnferry/jobs.h"

#include <strings.h>

#include <utility>

#include "api/formats.h"
#include "nnferry/report.h"

namespace nnferry {
namespace {

/// The other formats would get floats that only imitate the rounding.
void expect_quantized_format(const std::string& format, const std::filesystem::path& output) {
  const std::string name = target_format(format, output).name();
  require(name == "tflite" || name == "onnx",
          "{}: --quantize writes TFLite and ONNX; name the file .tflite or .onnx, or use --to", output);
}

Samples one_sample(const std::vector<Tensor>& inputs) {
  return {[sample = std::optional(inputs)]() mutable { return std::exchange(sample, {}); }};
}

/// `model` is `source` in the job's layout.
QuantizedModel quantize_for(const ConvertJob& job, const Model& source, const Model& model,
                            const std::vector<Tensor>& inputs) {
  QuantizeOptions options = *job.quantize;
  if (job.samples) options.samples = job.samples(model);
  const bool rounds_weights_only = options.kind == QuantizeKind::Float16 || options.kind == QuantizeKind::Dynamic;
  if (!options.samples.next && rounds_weights_only && !inputs.empty()) options.samples = one_sample(inputs);
  try {
    QuantizedModel quantized = quantize(model, options);
    if (job.on_quantized) job.on_quantized(quantized.report);
    return quantized;
  } catch (const AccuracyLost& lost) {  // which is when the plot is needed most
    if (job.on_quantized) job.on_quantized(lost.report);
    if (!job.report.empty()) write_report(job.report, source, nullptr, lost.report);
    throw;
  }
}

CompareOptions options_for(const CompareJob& job, const Model& first) {
  CompareOptions options = job.options;
  if (job.inputs) options.inputs = job.inputs(first);
  return options;
}

}  // namespace

Conversion run_job(const Model& source, const std::filesystem::path& output, const ConvertJob& job) {
  const bool reports = !job.report.empty();
  if (reports) expect_report_path(job.report);
  if (job.quantize) expect_quantized_format(job.options.format, output);
  const Model real = job.layout ? with_layout(source, *job.layout) : source;
  ConvertOptions options = job.options;
  std::vector<Tensor>& inputs = options.check.inputs;
  std::optional<QuantizedModel> quantized;
  {
    const FileWatch watch = forbid_reading(output);
    if (job.inputs) inputs = job.inputs(real);
    if (job.quantize) quantized = quantize_for(job, source, real, inputs);
  }
  const Model& model = quantized ? quantized->model : real;
  inputs = inputs_for(model, std::move(inputs));
  if (reports && !quantized) options.check.tracing = Tracing::Always;
  Conversion conversion = convert(model, output, options);
  if (job.on_written) job.on_written(conversion);
  if (!reports) return conversion;
  const Model written = Model::load(output);
  if (quantized) {
    write_report(job.report, source, &written, quantized->report);
  } else {
    write_report(job.report, source, written, conversion.check);
  }
  return conversion;
}

std::variant<Comparison, InterfaceComparison> run_job(const Model& first, const Model& second, const CompareJob& job) {
  const bool reports = !job.report.empty();
  if (reports) expect_report_path(job.report);
  // Who gives inputs asks for results, and is told by `compare` why there are none.
  const bool both_run = first.obstacle().empty() && second.obstacle().empty();
  if (!both_run && !job.inputs && job.options.inputs.empty()) {
    if (reports) write_report(job.report, first, second, {.not_verified = "a compiled model runs on its chip only"});
    return compare_interfaces(first, second);
  }
  Comparison comparison = compare(first, second, options_for(job, first));
  if (reports) write_report(job.report, first, second, comparison);
  return comparison;
}

Comparison run_job(const Model& model, const NamedTensors& recording, const CompareJob& job) {
  if (!job.report.empty()) expect_report_path(job.report);
  Comparison comparison = compare(model, recording, options_for(job, model));
  if (!job.report.empty()) write_report(job.report, model, comparison);
  return comparison;
}

void expect_report_path(const std::filesystem::path& page) {
  const auto ends_in = [&](const char* extension) { return strcasecmp(page.extension().c_str(), extension) == 0; };
  require(ends_in(".html") || ends_in(".htm"), "--report: give a name that ends in .html, not {}", page);
  std::error_code absent;
  require(!page.has_parent_path() || std::filesystem::is_directory(page.parent_path(), absent),
          "--report: there is no folder {}", page.parent_path());
}

FileWatch forbid_reading(const std::filesystem::path& output) {
  return FileWatch([output](const std::filesystem::path& file) {
    std::error_code absent;
    require(!std::filesystem::equivalent(output, file, absent),
            "{}: the output would replace a file that it is made from; give it another name", output);
  });
}

}  // namespace nnferry
