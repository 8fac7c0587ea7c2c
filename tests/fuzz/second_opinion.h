// The engine and plain evaluation must compute the same.
#pragma once

#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry::fuzz {

/// It is no crash, since rounding explains some: a tie that goes the other way, or a sum that cancels.
struct Disagreement {
  std::string what, how;
};

/// Throws Disagreement if plain evaluation is far from the engine's results, or refuses the inputs.
void check_plainly(const Model& model, const std::string& kind, const std::vector<Tensor>& inputs,
                   const std::vector<Tensor>& results);

}  // namespace nnferry::fuzz
