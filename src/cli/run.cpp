#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kValuesShown = 6, kClassesShown = 5;

/// The real numbers that the first elements stand for.
std::string first_values(const Tensor& tensor) {
  const Tensor reals = tensor.converted(DataType::Float64);
  const std::span<const double> values = reals.values<const double>();
  const bool whole = !is_float(tensor.dtype()) && tensor.quantization().empty();
  std::string text;
  for (const double value : values.first(std::min(values.size(), kValuesShown))) {
    text += fmt::format("{:.{}g} ", value, whole ? 16 : 5);
  }
  return values.size() > kValuesShown ? text + "..." : text;
}

void print_results(const std::vector<std::string>& names, const std::vector<Tensor>& results) {
  std::vector<Row> rows{{"output", "type", "shape", "values"}};
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    rows.push_back({names[i], to_string(result.dtype()), to_string(result.shape()), first_values(result)});
  }
  print_table(rows, "llll");
}

/// The scores per sample in a shape such as 1000, 8x1000 or 1x1x1x1000. 0 for a shape with more long axes than that.
size_t class_count(const Shape& shape) {
  if (shape.empty()) return 0;
  const Shape sample(shape.begin() + (shape.size() > 1 ? 1 : 0), shape.end());
  const int64_t count = element_count(sample);
  return count == std::ranges::max(sample) ? count : 0;
}

void print_best(std::span<const double> scores, const std::vector<std::string>& labels) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return std::isnan(scores[i]) ? HUGE_VAL : -scores[i]; });
  order.resize(std::min(order.size(), kClassesShown));
  std::vector<Row> rows;
  for (const size_t i : order) rows.push_back({fmt::format("{:.4f}", scores[i]), labels[i]});
  print_table(rows, "rl");
}

/// For every output that has a score per label.
void print_classes(const std::vector<std::string>& names, const std::vector<Tensor>& results, const std::string& file) {
  const std::vector<std::string> listed = read_labels(file);
  std::vector<std::string> misfits;
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t classes = class_count(results[i].shape());
    const auto labels = classes > 0 ? fit_labels(listed, classes) : std::nullopt;
    if (!labels) {
      misfits.push_back(fmt::format("\"{}\" is {}", names[i], to_string(results[i].shape())));
      continue;
    }
    const Tensor reals = results[i].converted(DataType::Float64);
    const std::span<const double> scores = reals.values<const double>();
    for (size_t first = 0; first < scores.size(); first += classes) {
      const std::string sample = scores.size() > classes ? fmt::format(", sample {}", first / classes) : "";
      fmt::print("{}{}:\n", harmless(names[i]), sample);
      print_best(scores.subspan(first, classes), *labels);
    }
  }
  if (misfits.size() < results.size()) return;
  throw Error(fmt::format("{}: it has {} labels, but no output has so many scores ({}); use the model's own labels",
                          file, listed.size(), fmt::join(misfits, ", ")));
}

void protect_model(const Arguments& arguments) {
  std::error_code absent;
  if (!std::filesystem::equivalent(arguments.output, arguments.model, absent)) return;
  throw Error(arguments.output + ": the results would replace the model; give -o another name");
}

}  // namespace

Status run(const Arguments& arguments) {
  protect_model(arguments);
  const Model model = arguments.load(arguments.model);
  const Session session(model, {arguments.threads});
  const std::vector<Tensor> results =
      session.run(read_inputs(model, arguments.input_files, arguments.picture_options()));
  if (!arguments.labels.empty()) {
    print_classes(model.output_names(), results, arguments.labels);
  } else if (arguments.output.empty()) {
    print_results(model.output_names(), results);
  }
  if (!arguments.output.empty()) write_npz(arguments.output, name_outputs(model, results));
  return Status::Done;
}

}  // namespace nnferry::cli
