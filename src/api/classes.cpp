#include "nnferry/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/message.h"
#include "nnferry/data.h"

namespace nnferry {
namespace {

constexpr size_t kBestClasses = 5;

/// 0 for a shape whose samples have several long axes.
size_t class_count(const Shape& shape) {
  if (shape.empty()) return 0;
  const Shape sample(shape.begin() + (shape.size() > 1 ? 1 : 0), shape.end());
  const int64_t count = element_count(sample);
  return count == std::ranges::max(sample) ? count : 0;
}

std::vector<ScoredClass> best_of(std::span<const double> scores, const std::vector<std::string>& labels) {
  std::vector<size_t> order(scores.size()), chosen(std::min(scores.size(), kBestClasses));
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](size_t i) { return std::pair(std::isnan(scores[i]) ? HUGE_VAL : -scores[i], i); };
  std::ranges::partial_sort_copy(order, chosen, {}, rank, rank);
  std::vector<ScoredClass> best;
  for (const size_t i : chosen) best.push_back({labels[i], scores[i]});
  return best;
}

}  // namespace

std::optional<BestClasses> best_classes(const Tensor& result, const std::vector<std::string>& labels) {
  const size_t classes = result.dtype() == DataType::String ? 0 : class_count(result.shape());
  const auto fitted = classes > 0 ? fit_labels(labels, classes) : std::nullopt;
  if (!fitted) return std::nullopt;
  const Tensor reals = result.converted(DataType::Float64);
  const std::span<const double> scores = reals.values<const double>();
  BestClasses best;
  for (size_t first = 0; first < scores.size(); first += classes) {
    best.push_back(best_of(scores.subspan(first, classes), *fitted));
  }
  return best;
}

std::vector<std::pair<std::string, BestClasses>> best_classes(const Model& model, const std::vector<Tensor>& results,
                                                              const std::vector<std::string>& labels) {
  const std::vector<std::string> names = model.output_names();
  require(results.size() == names.size(), "the model has {} outputs, not {}", names.size(), results.size());
  std::vector<std::pair<std::string, BestClasses>> named;
  std::vector<std::string> shapes;
  for (size_t i = 0; i < results.size(); ++i) {
    if (std::optional<BestClasses> best = best_classes(results[i], labels))
      named.emplace_back(names[i], *std::move(best));
    shapes.push_back(message("\"{}\" is {}", names[i], results[i].shape()));
  }
  require(!named.empty(), "there are {} labels, but no output has so many scores ({}); use the model's own labels",
          labels.size(), join(shapes));
  return named;
}

}  // namespace nnferry
