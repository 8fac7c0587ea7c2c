#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "facts.h"
#include "table.h"

namespace nnferry::cli {
namespace {

Json ports_as_json(const Model& model, const std::vector<TensorInfo>& ports) {
  Json list = Json::array();
  for (const TensorInfo& port : ports) {
    Json shape = port.shape ? Json::array() : Json();
    for (const int64_t size : port.shape.value_or(Shape())) shape.push_back(size == kOpen ? Json() : Json(size));
    Json quantization;
    if (const Quantization& q = port.quantization; !q.empty()) {
      quantization = {{"scales", q.scales}, {"zero_points", q.zero_points}, {"axis", q.axis}};
    }
    list.push_back(
        {{"name", port.name}, {"dtype", to_string(port.dtype)}, {"shape", shape}, {"quantization", quantization}});
    list.back().update(to_json(model.facts_of(port)));
  }
  return list;
}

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

std::vector<std::string> unsupported_operators(const Model& model) {
  std::map<std::string, int> counts = model.operator_counts();
  for (const OperatorInfo& known : supported_operators()) {
    if (known.read && known.format == model.format()) counts.erase(known.name);
  }
  std::vector<std::string> names;
  for (const auto& [name, count] : counts) names.push_back(name);
  return names;
}

}  // namespace

Status inspect(const Arguments& arguments) {
  const Model model = arguments.load(arguments.model);
  const std::vector<std::string> unsupported = unsupported_operators(model), signatures = model.signatures();
  const bool runs = model.obstacle().empty();
  if (arguments.json) {
    Json report{{"format", model.format()},
                {"inputs", ports_as_json(model, model.inputs())},
                {"outputs", ports_as_json(model, model.outputs())},
                {"operators", model.operator_counts()},
                {"unsupported_operators", unsupported},
                {"signatures", signatures},
                {"obstacle", runs ? Json() : Json(model.obstacle())}};
    report.update(to_json(model.facts()));
    print_json(report);
    return Status::Done;
  }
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
