#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <variant>

#include "commands.h"
#include "facts.h"
#include "table.h"

namespace nnferry::cli {
namespace {

/// A compiled model is taken whole: the options say how its source was cut for it, in the source's names.
Model load(const Arguments& arguments, const std::string& path) {
  try {
    return arguments.load(path);
  } catch (const Error&) {
    Model whole = Model::load(path);
    if (whole.obstacle().empty()) throw;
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

Status conclude(const Arguments& arguments, const InterfaceComparison& comparison) {
  if (arguments.json) {
    print_json(to_json(nnferry::describe(comparison)));
  } else {
    print_pairs("inputs", comparison.inputs);
    print_pairs("outputs", comparison.outputs);
    fmt::print("the inputs and outputs {}; no results were compared, since a compiled model runs on its chip only\n",
               comparison.differs() ? "differ" : "agree");
  }
  return comparison.differs() ? Status::Differ : Status::Done;
}

void print_layers(const std::vector<LayerDifference>& layers) {
  std::vector<Row> rows{{"own error", "error", "cosine", "", "operator", "matched by", "tensor"}};
  for (const LayerDifference& layer : layers) {
    const bool is_recorded = layer.second.operator_name.empty();
    const GraphSite &own = is_recorded ? layer.first : layer.second, &other = is_recorded ? layer.second : layer.first;
    const std::string twin = other.tensor.empty() ? "a step inside " + other.node_name : other.tensor;
    rows.push_back({fmt::format("{:.2e}", layer.own_error), fmt::format("{:.2e}", layer.error),
                    fmt::format("{:.6f}", layer.cosine), layer.parts ? "PARTS" : "", own.operator_name,
                    layer.matched_by_name ? "name" : "value",
                    own.tensor + (layer.matched_by_name ? "" : " = " + twin)});
  }
  fmt::print("layers:\n");
  print_table(rows, "rrrllll");
}

Status conclude(const Arguments& arguments, const Comparison& comparison) {
  if (arguments.json) {
    print_json(to_json(nnferry::describe(comparison)));
  } else {
    if (arguments.layers) print_layers(comparison.layers);
    print_comparison(comparison, "alike");
  }
  if (comparison.differs()) return Status::Differ;
  // Status 0 would tell a script that the models agree.
  if (!comparison.not_verified.empty()) throw Error("the models could not be compared; give an INPUT that suits them");
  return Status::Done;
}

CompareJob job_for(const Arguments& arguments) {
  const Tracing tracing = arguments.outputs_only ? Tracing::Never : Tracing::Always;
  return {arguments.input_reader(),
          {.threads = arguments.threads, .tracing = tracing, .rounding = arguments.rounding},
          arguments.report};
}

bool is_recording(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension == ".npz";
}

Status compare_with_recording(const Arguments& arguments, const std::string& model_path, const std::string& recording) {
  if (is_recording(model_path))
    throw Error("both sides are recordings; one must be the model that they were made with");
  const Model model = arguments.load(model_path);
  return conclude(arguments, run_job(model, read_npz(recording), job_for(arguments)));
}

}  // namespace

void print_comparison(const Comparison& comparison, std::string_view verdict_if_alike) {
  if (comparison.differs() || comparison.not_verified.empty()) {
    fmt::print("{} on {}:\n", comparison.differs() ? "different" : verdict_if_alike,
               harmless(fmt::format("{}", fmt::join(comparison.trials, " and "))));
  } else {
    fmt::print("not verified: {}\n", harmless(comparison.not_verified));
  }
  std::vector<Row> rows;
  for (const Difference& apart : comparison.outputs) {
    rows.push_back({apart.output, fmt::format("error {:.3g}", apart.error), fmt::format("allowed {:.3g}", apart.bound),
                    "(" + apart.measure + ")", apart.cosine ? fmt::format("cosine {:.6f}", *apart.cosine) : "",
                    apart.top1_agreement ? fmt::format("top-1 {:.4g}%", 100 * *apart.top1_agreement) : "",
                    apart.within_bound() ? "" : "DIFFERS"});
  }
  print_table(rows, "lllllll");
  if (const std::string parting = describe_parting(comparison); !parting.empty()) fmt::print("{}\n", harmless(parting));
}

Status compare(const Arguments& arguments) {
  if (is_recording(arguments.other_model))
    return compare_with_recording(arguments, arguments.model, arguments.other_model);
  if (is_recording(arguments.model)) return compare_with_recording(arguments, arguments.other_model, arguments.model);
  const Model first = load(arguments, arguments.model), second = load(arguments, arguments.other_model);
  return std::visit([&](const auto& found) { return conclude(arguments, found); },
                    run_job(first, second, job_for(arguments)));
}

}  // namespace nnferry::cli
