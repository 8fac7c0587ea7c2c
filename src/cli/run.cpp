#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "commands.h"
#include "table.h"

namespace nnferry::cli {
namespace {

constexpr size_t kValuesShown = 6, kClassesShown = 5;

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

/// Prints nothing, and returns false, unless the result has a score per label.
bool print_classes(const std::string& name, const Tensor& result, const std::vector<std::string>& listed) {
  const size_t classes = result.dtype() == DataType::String ? 0 : class_count(result.shape());
  const auto labels = classes > 0 ? fit_labels(listed, classes) : std::nullopt;
  if (!labels) return false;
  const Tensor reals = result.converted(DataType::Float64);
  const std::span<const double> scores = reals.values<const double>();
  for (size_t first = 0; first < scores.size(); first += classes) {
    const std::string sample = scores.size() > classes ? fmt::format(", sample {}", first / classes) : "";
    fmt::print("{}{}:\n", harmless(name), sample);
    print_best(scores.subspan(first, classes), *labels);
  }
  return true;
}

/// The best classes where the model has labels for them, and the first values of the other outputs.
void print_results(const Model& model, const std::vector<Tensor>& results) {
  const std::vector<std::string> names = model.output_names();
  std::vector<Row> rows{{"output", "type", "shape", "values"}};
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    if (print_classes(names[i], result, stored_labels(model, i))) continue;
    rows.push_back({names[i], to_string(result.dtype()), to_string(result.shape()), first_values(result)});
  }
  if (rows.size() > 1) print_table(rows, "llll");
}

void print_labelled(const std::vector<std::string>& names, const std::vector<Tensor>& results,
                    const std::string& file) {
  const std::vector<std::string> listed = read_labels(file);
  std::vector<std::string> misfits;
  for (size_t i = 0; i < results.size(); ++i) {
    if (print_classes(names[i], results[i], listed)) continue;
    misfits.push_back(fmt::format("\"{}\" is {}", names[i], to_string(results[i].shape())));
  }
  if (misfits.size() < results.size()) return;
  throw Error(fmt::format("{}: it has {} labels, but no output has so many scores ({}); use the model's own labels",
                          file, listed.size(), fmt::join(misfits, ", ")));
}

}  // namespace

Status run(const Arguments& arguments) {
  arguments.protect(arguments.model, "the model");
  const Model model = arguments.load(arguments.model);
  const Session session(model, arguments.session_options());
  const std::vector<Tensor> results =
      session.run(read_inputs(model, arguments.input_files, arguments.picture_options(), arguments.sample_rate));
  if (!arguments.labels.empty()) {
    print_labelled(model.output_names(), results, arguments.labels);
  } else if (arguments.output.empty()) {
    print_results(model, results);
  }
  if (!arguments.output.empty()) write_npz(arguments.output, name_outputs(model, results));
  return Status::Done;
}

}  // namespace nnferry::cli
