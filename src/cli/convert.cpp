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
  ConvertJob job{.inputs = arguments.input_reader(),
                 .options = {.format = arguments.target,
                             .verify = !arguments.no_verify,
                             .check = {.threads = arguments.threads},
                             .opset = arguments.opset,
                             .external_data = arguments.external_data,
                             .runtime = arguments.runtime},
                 .report = arguments.report,
                 .on_written = [&](const Conversion& conversion) { print_conversion(arguments.output, conversion); }};
  if (!arguments.layout.empty())
    job.layout = arguments.layout == "nhwc" ? ImageLayout::ChannelsLast : ImageLayout::ChannelsFirst;
  if (!arguments.quantize.kind.empty()) add_quantization(job, arguments);
  run_job(source, arguments.output, job);
  return Status::Done;
}

}  // namespace nnferry::cli
