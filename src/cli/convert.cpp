#include <fmt/format.h>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {

Status convert(const Arguments& arguments) {
  const Model model = arguments.load(arguments.model);
  const ConvertOptions options{
      arguments.target, !arguments.no_verify, {arguments.given_inputs(model), arguments.threads}};
  const Conversion done = nnferry::convert(model, arguments.output, options);
  fmt::print("wrote {} ({}, {} bytes)\n", harmless(arguments.output), done.format, done.bytes);
  for (const std::string& item : done.left_out) fmt::print("left out: {}\n", harmless(item));
  print_comparison(done.check, "verified");
  return Status::Done;
}

}  // namespace nnferry::cli
