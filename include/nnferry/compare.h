#pragma once

#include <string>
#include <vector>

#include "nnferry/model.h"

namespace nnferry {

struct CompareOptions {
  /// In the first model's order and types. With none, seeded inputs are made up, at two sizes if some are open.
  std::vector<Tensor> inputs;
  /// As in SessionOptions.
  int threads = 0;
};

/// How far apart one output is, in real numbers, on the inputs where it comes closest to its bound or passes it most.
struct Difference {
  std::string output;
  double error = 0;  ///< Infinite if the shapes differ, or only one side has a NaN.
  double bound = 0;
  std::string measure;  ///< "largest difference", "RMS difference", or the two shapes if they differ.

  bool within_bound() const { return error <= bound; }
};

struct Comparison {
  std::vector<Difference> outputs;
  /// What the models ran on, such as "seeded 1x224x224x3".
  std::vector<std::string> trials;
  /// Why the runs cannot show that the models agree. Empty if they can.
  std::string not_verified;

  NNFERRY_API bool differs() const;
};

/// Runs both models, as their files have them, on the same inputs. Inputs and outputs are paired by name if the names
/// are the same, and by position otherwise. Where the models quantise differently, real numbers are compared.
NNFERRY_API Comparison compare(const Model& first, const Model& second, const CompareOptions& options = {});

}  // namespace nnferry
