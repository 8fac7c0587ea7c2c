#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nnferry/session.h"

namespace nnferry {

/// When to look inside the models, which takes a few more runs and the memory of all their tensors.
enum class Tracing { IfDifferent, Always, Never };

struct CompareOptions {
  /// In the first model's order and types. With none, seeded inputs are made up, at two sizes if some are open.
  std::vector<Tensor> inputs;
  /// As in SessionOptions.
  int threads = 0;
  Tracing tracing = Tracing::IfDifferent;
  /// With reference rounding, outputs that are integers of one type on both sides must be equal.
  Rounding rounding = Rounding::Nearest;
};

/// How far apart one output is, in real numbers, on the inputs where it comes closest to its bound or passes it most.
struct Difference {
  std::string output;
  double error = 0;  ///< Infinite if the shapes differ, or only one side has a NaN.
  double bound = 0;
  std::string measure;  ///< "largest difference", "RMS difference", or the two shapes if they differ.
  /// The length of the difference over that of the first model's result, and the cosine of the angle between the
  /// results. None for strings, for unequal shapes, and where a result has no length.
  std::optional<double> relative_error = {}, cosine = {};
  /// The share of the rows along the last axis in which both have their greatest value at one place. None unless the
  /// output has rows of scores.
  std::optional<double> top1_agreement = {};
  std::string counterpart = {};  ///< The name of the output on the second side.

  bool within_bound() const { return error <= bound; }
};

/// An operator and one of its results, in the words of the model's file. In a recording there is only the tensor.
struct GraphSite {
  int node = -1;              ///< The place among the operators of the top-level graph, or -1.
  std::string operator_name;  ///< Such as "CONV_2D".
  std::string node_name, tensor;
  Shape shape;
};

/// A tensor that both sides have.
struct LayerDifference {
  GraphSite first, second;
  bool matched_by_name = false;  ///< Otherwise by shape and value.
  /// Relative errors: as each side runs by itself, and as left when the operators before it are given the same
  /// operands on both sides. The second is what this layer adds.
  double error = 0, own_error = 0;
  double cosine = 1;
  bool parts = false;  ///< Whether its own error is more than rounding explains.
};

/// Where two sides begin to compute different things.
struct Parting {
  /// The operator to look at, on each side.
  GraphSite first, second;
  /// All operators between the last tensors that agree and the first that does not, in the order in which they run.
  std::vector<GraphSite> first_suspects, second_suspects;
  size_t layer = 0;  ///< That tensor's place in Comparison::layers.
  /// No layer is off by more than rounding explains. Small errors add up, and this layer adds the most.
  bool gradual = false;
  /// What else is known, such as "only index 3 of axis 1 differs".
  std::vector<std::string> clues;
};

struct Comparison {
  std::vector<Difference> outputs;
  /// What the models ran on, such as "seeded 1x224x224x3".
  std::vector<std::string> trials;
  /// Why the runs cannot show that the models agree. Empty if they can.
  std::string not_verified;
  /// As CompareOptions::tracing asks, in the order in which they are computed.
  std::vector<LayerDifference> layers = {};
  /// Found by tracing. Outputs may agree although layers part, as behind a saturated softmax.
  std::optional<Parting> parting = {};
  /// Why the models could not be traced. Else empty.
  std::string not_traced = {};

  NNFERRY_API bool differs() const;
};

/// Runs both models, as their files have them, on the same inputs. Inputs and outputs are paired by name if the names
/// are the same, and by position otherwise. Where the models quantise differently, real numbers are compared.
NNFERRY_API Comparison compare(const Model& first, const Model& second, const CompareOptions& options = {});

/// Compares a model, as the first side, with tensors recorded while a device ran it: outputs, and any others. They are
/// matched by name, or else by shape and value. The recording must hold the inputs too, unless the options do.
NNFERRY_API Comparison compare(const Model& model, const NamedTensors& recording, const CompareOptions& options = {});

/// A few lines for people: where the sides part, and how.
NNFERRY_API std::string describe_parting(const Comparison& comparison);

}  // namespace nnferry
