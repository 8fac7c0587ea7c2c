#include <fmt/format.h>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {

void print_conversion(const std::string& output, const Conversion& conversion) {
  fmt::print("wrote {} ({}, {} bytes)\n", harmless(output), conversion.format, conversion.bytes);
  if (!conversion.data_file.empty()) {
    fmt::print("wrote {} (its weights; keep the two together)\n", harmless(conversion.data_file.string()));
  }
  for (const std::string& item : conversion.left_out) fmt::print("left out: {}\n", harmless(item));
  for (const auto& [was, is] : conversion.renamed)
    fmt::print("renamed: \"{}\" is now \"{}\"\n", harmless(was), harmless(is));
  for (const std::string& line : conversion.fitted) fmt::print("fitted: {}\n", harmless(line));
  if (conversion.arena_bytes) fmt::print("arena: {} bytes\n", *conversion.arena_bytes);
  fmt::print("transposes: {}\n", conversion.transposes);
  print_comparison(conversion.check, "verified");
}

Status convert(const Arguments& arguments) {
  const Model source = arguments.load(arguments.model);
  const ImageLayout layout = arguments.layout == "nhwc" ? ImageLayout::ChannelsLast : ImageLayout::ChannelsFirst;
  const Model real = arguments.layout.empty() ? source : with_layout(source, layout);
  const bool reports = !arguments.report.empty();
  std::optional<QuantizedModel> quantized;
  try {
    const FileWatch watch = arguments.protect_files();
    quantized = quantize_as_asked(real, arguments);
  } catch (const AccuracyLost& lost) {  // which is when the plot is needed most
    if (reports) write_report(arguments.report, source, nullptr, lost.report);
    throw;
  }
  const Model& model = quantized ? quantized->model : real;
  ConvertOptions options{
      arguments.target, !arguments.no_verify, {inputs_for(model, arguments.given_inputs(real)), arguments.threads}};
  options.runtime = arguments.runtime;
  options.opset = arguments.opset;
  options.external_data = arguments.external_data;
  if (reports && !quantized) options.check.tracing = Tracing::Always;
  const Conversion conversion = nnferry::convert(model, arguments.output, options);
  print_conversion(arguments.output, conversion);
  if (!reports) return Status::Done;
  const Model written = Model::load(arguments.output);
  if (quantized) {
    write_report(arguments.report, source, &written, quantized->report);
  } else {
    write_report(arguments.report, source, written, conversion.check);
  }
  return Status::Done;
}

}  // namespace nnferry::cli
