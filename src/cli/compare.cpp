#include <fmt/format.h>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {
namespace {

bool runs(const Model& model) { return model.obstacle().empty(); }

/// A compiled model is taken whole: the options say how its source was cut for it, in the source's names.
Model load(const Arguments& arguments, const std::string& path) {
  try {
    return arguments.load(path);
  } catch (const Error&) {
    Model whole = Model::load(path);
    if (runs(whole)) throw;
    return whole;
  }
}

void print_pairs(std::string_view heading, const std::vector<PortPair>& pairs) {
  const auto name = [](const std::optional<TensorInfo>& port) { return port ? port->name : "-"; };
  std::vector<Row> rows;
  for (const auto& [first, second, differences] : pairs) {
    rows.push_back({name(first), name(second),
                    differences.empty() ? "agree" : fmt::format("DIFFER: {}", fmt::join(differences, "; "))});
  }
  fmt::print("{}:\n", heading);
  print_table(rows, "lll");
}

Status compare_without_running(const Model& first, const Model& second) {
  const InterfaceComparison comparison = compare_interfaces(first, second);
  print_pairs("inputs", comparison.inputs);
  print_pairs("outputs", comparison.outputs);
  fmt::print("the inputs and outputs {}; no results were compared, since a compiled model runs on its chip only\n",
             comparison.differs() ? "differ" : "agree");
  return comparison.differs() ? Status::Differ : Status::Done;
}

}  // namespace

void print_comparison(const Comparison& comparison, std::string_view verdict_if_alike) {
  if (comparison.differs() || comparison.not_verified.empty()) {
    fmt::print("{} on {}:\n", comparison.differs() ? "different" : verdict_if_alike,
               fmt::join(comparison.trials, " and "));
  } else {
    fmt::print("not verified: {}\n", harmless(comparison.not_verified));
  }
  std::vector<Row> rows;
  for (const Difference& apart : comparison.outputs) {
    rows.push_back({apart.output, fmt::format("error {:.3g}", apart.error), fmt::format("allowed {:.3g}", apart.bound),
                    "(" + apart.measure + ")", apart.within_bound() ? "" : "DIFFERS"});
  }
  print_table(rows, "lllll");
}

Status compare(const Arguments& arguments) {
  const Model first = load(arguments, arguments.model), second = load(arguments, arguments.other_model);
  // With an INPUT the user asks for results, and is told below why there are none.
  if (!(runs(first) && runs(second)) && arguments.input_files.empty()) return compare_without_running(first, second);
  const Comparison comparison = nnferry::compare(first, second, {arguments.given_inputs(first), arguments.threads});
  print_comparison(comparison, "alike");
  if (comparison.differs()) return Status::Differ;
  // Status 0 would tell a script that the models agree.
  if (!comparison.not_verified.empty()) throw Error("the models could not be compared; give an INPUT that suits them");
  return Status::Done;
}

}  // namespace nnferry::cli
