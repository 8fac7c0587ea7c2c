#pragma once

#include <mutex>

#include "formats/import.h"
#include "nnferry/model.h"

namespace nnferry {

struct Model::Impl {
  /// `origin` is what messages call the model. `folder` holds its file, if it has one.
  Impl(std::string origin, const Buffer& bytes, const LoadOptions& options, const std::filesystem::path& folder = {});

  std::string place;
  const Format* format = nullptr;
  std::string format_name;
  /// Its graph is cut and pruned.
  ModelFile file;
  bool is_cut = false, signature_was_chosen = false;
  std::map<std::string, int> operator_counts;
  std::vector<TensorInfo> inputs;

  const std::vector<TensorInfo>& outputs() const;
  /// False for TensorFlow's formats, whose quantised inputs and outputs are bare integers.
  bool states_scales() const;
  /// The core graph. An input of unknown rank takes that of the tensor fed to it, with every size open.
  Graph lowered(Inputs fed = {}, Builder::Weights weights = Builder::Weights::Folded) const;
  /// Throws Error unless the tensors are what the inputs take.
  void check_inputs(Inputs fed) const;

 private:
  mutable std::once_flag outputs_inferred_;
  mutable std::vector<TensorInfo> outputs_;
};

/// "\"image\" (float32 ?x8x8x1)".
std::string to_string(const TensorInfo& info);

}  // namespace nnferry
