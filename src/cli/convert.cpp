#include <fmt/format.h>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {

void print_conversion(const std::string& output, const Conversion& conversion) {
  fmt::print("wrote {} ({}, {} bytes)\n", harmless(output), conversion.format, conversion.bytes);
  for (const std::string& item : conversion.left_out) fmt::print("left out: {}\n", harmless(item));
  for (const auto& [was, is] : conversion.renamed)
    fmt::print("renamed: \"{}\" is now \"{}\"\n", harmless(was), harmless(is));
  print_comparison(conversion.check, "verified");
}

Status convert(const Arguments& arguments) {
  const Model model = arguments.load(arguments.model);
  const ConvertOptions options{
      arguments.target, !arguments.no_verify, {arguments.given_inputs(model), arguments.threads}};
  print_conversion(arguments.output, nnferry::convert(model, arguments.output, options));
  return Status::Done;
}

}  // namespace nnferry::cli
