#include <fmt/format.h>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {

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
  const Model first = arguments.load(arguments.model), second = arguments.load(arguments.other_model);
  const Comparison comparison = nnferry::compare(first, second, {arguments.given_inputs(first), arguments.threads});
  print_comparison(comparison, "alike");
  if (comparison.differs()) return Status::Differ;
  // Status 0 would tell a script that the models agree.
  if (!comparison.not_verified.empty()) throw Error("the models could not be compared; give an INPUT that suits them");
  return Status::Done;
}

}  // namespace nnferry::cli
