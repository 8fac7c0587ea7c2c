#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "facts.h"
#include "table.h"

namespace nnferry::cli {
namespace {

std::string describe(const Quantization& q) {
  if (q.empty()) return "";
  if (q.per_channel()) return fmt::format("{} scales along axis {}", q.scales.size(), q.axis);
  return fmt::format("scale {}, zero point {}", q.scales[0], q.zero_points[0]);
}

void print_ports(std::string_view heading, const Model& model, const std::vector<TensorInfo>& ports) {
  std::vector<Row> rows;
  for (const TensorInfo& port : ports) {
    rows.push_back({port.name, to_string(port.dtype), port.shape ? to_string(*port.shape) : "unknown rank",
                    describe(port.quantization), on_one_line(model.facts_of(port))});
  }
  fmt::print("{}:\n", heading);
  print_table(rows, "lllll");
}

}  // namespace

Status inspect(const Arguments& arguments) {
  const Model model = arguments.load(arguments.model);
  if (!arguments.report.empty()) write_report(arguments.report, model);
  if (arguments.json) {
    print_json(to_json(nnferry::describe(model)));
    return Status::Done;
  }
  const std::vector<std::string> unsupported = unsupported_operators(model), signatures = model.signatures();
  const bool runs = model.obstacle().empty();
  fmt::print("format: {}\n", model.format());
  if (!signatures.empty()) fmt::print("signatures: {}\n", harmless(fmt::format("{}", fmt::join(signatures, ", "))));
  print_ports("inputs", model, model.inputs());
  print_ports("outputs", model, model.outputs());
  std::vector<Row> rows;
  for (const auto& [name, count] : model.operator_counts()) {
    const bool is_missing = runs && std::ranges::binary_search(unsupported, name);
    rows.push_back({std::to_string(count), name, is_missing ? "not supported" : ""});
  }
  fmt::print("operators:\n");
  print_table(rows, "rll");
  print_facts(model.facts());
  if (!runs) fmt::print("cannot run: {}\n", harmless(model.obstacle()));
  return Status::Done;
}

}  // namespace nnferry::cli
