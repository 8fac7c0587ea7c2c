#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "nnferry/classes.h"
#include "run_folder.h"
#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kValuesShown = 6;

/// In quotes and on one line. What cannot be printed is escaped.
std::string first_strings(std::span<const std::string> strings) {
  constexpr size_t kBytesShown = 60;
  std::string text;
  for (const std::string& string : strings.first(std::min(strings.size(), kValuesShown))) {
    text += fmt::format("{:?}{} ", string.substr(0, kBytesShown), string.size() > kBytesShown ? "..." : "");
  }
  return strings.size() > kValuesShown ? text + "..." : text;
}

/// The real numbers that the first elements stand for.
std::string first_values(const Tensor& tensor) {
  if (tensor.dtype() == DataType::String) return first_strings(tensor.strings());
  const Tensor reals = tensor.converted(DataType::Float64);
  const std::span<const double> values = reals.values<const double>();
  const bool whole = !is_float(tensor.dtype()) && tensor.quantization().empty();
  std::string text;
  for (const double value : values.first(std::min(values.size(), kValuesShown))) {
    text += fmt::format("{:.{}g} ", value, whole ? 16 : 5);
  }
  return values.size() > kValuesShown ? text + "..." : text;
}

void print_classes(const std::string& name, const BestClasses& best) {
  for (size_t i = 0; i < best.size(); ++i) {
    fmt::print("{}{}:\n", harmless(name), best.size() > 1 ? fmt::format(", sample {}", i) : "");
    std::vector<Row> rows;
    for (const auto& [label, score] : best[i]) rows.push_back({fmt::format("{:.4f}", score), label});
    print_table(rows, "rl");
  }
}

/// The best classes where the model has labels for them, and the first values of the other outputs.
void print_results(const Model& model, const std::vector<Tensor>& results) {
  const std::vector<std::string> names = model.output_names();
  std::vector<Row> rows{{"output", "type", "shape", "values"}};
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    if (const std::optional<BestClasses> best = best_classes(result, stored_labels(model, i))) {
      print_classes(names[i], *best);
    } else {
      rows.push_back({names[i], to_string(result.dtype()), to_string(result.shape()), first_values(result)});
    }
  }
  if (rows.size() > 1) print_table(rows, "llll");
}

void print_labelled(const Model& model, const std::vector<Tensor>& results, const std::string& file) {
  const std::vector<std::string> labels = read_labels(file);
  try {
    for (const auto& [name, best] : best_classes(model, results, labels)) print_classes(name, best);
  } catch (const Error& error) {
    throw Error(file + ": " + error.what());
  }
}

}  // namespace

Status run(const Arguments& arguments) {
  const FileWatch watch = forbid_reading(arguments.output);
  if (names_a_folder_run(arguments)) return run_folder(arguments);
  const Model model = arguments.load(arguments.model);
  const Session session(model, arguments.session_options());
  const std::vector<Tensor> results =
      session.run(read_inputs(model, arguments.input_files, arguments.picture_options(), arguments.sample_rate));
  if (!arguments.labels.empty()) {
    print_labelled(model, results, arguments.labels);
  } else if (arguments.output.empty()) {
    print_results(model, results);
  }
  if (!arguments.output.empty()) write_npz(arguments.output, name_outputs(model, results));
  return Status::Done;
}

}  // namespace nnferry::cli
