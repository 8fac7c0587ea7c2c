/// From scores to labels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

struct ScoredClass {
  std::string label;
  double score = 0;  ///< A real number, also for a quantised result.
};
/// For each sample of a result, its five best classes, the best first.
using BestClasses = std::vector<std::vector<ScoredClass>>;

/// None unless the result has a score per label, in a shape such as 1000, 8x1000 or 1x1x1x1000. See `fit_labels`.
NNFERRY_API std::optional<BestClasses> best_classes(const Tensor& result, const std::vector<std::string>& labels);

/// By the names of the outputs that have a score per label, in the model's order. Throws Error if there is none.
NNFERRY_API std::vector<std::pair<std::string, BestClasses>> best_classes(const Model& model,
                                                                          const std::vector<Tensor>& results,
                                                                          const std::vector<std::string>& labels);

}  // namespace nnferry
