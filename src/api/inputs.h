// Gathering a model's inputs, or making them up.
#pragma once

#include <vector>

#include "nnferry/data.h"

namespace nnferry {

/// A place for each input of a model, to be filled once.
class InputSlots {
 public:
  explicit InputSlots(const Model& model) : model_(model), tensors_(model.inputs().size()) {}

  void fill(size_t index, Tensor tensor);
  /// Throws Error if all are filled.
  size_t first_empty() const;
  /// Throws Error if some are empty, and the model has no default for them.
  const std::vector<Tensor>& all();

 private:
  const Model& model_;
  std::vector<Tensor> tensors_;
};

/// "[NAME=]FILE".
struct NamedFile {
  std::optional<std::string> name;
  std::string path;
};
/// Names and paths may both hold "=". A file of the whole text wins; then the first split that leaves a file.
NamedFile split_named_file(const std::string& text);

/// How the content of files becomes inputs.
struct Feeding {
  PictureOptions pictures;
  /// Floats for a quantised input are real numbers. Otherwise they are refused, since they might be stored ones.
  bool quantizes = false;
  int sample_rate = 0;  ///< The model's, or 0 for what its file says.
};
/// As read_inputs.
std::vector<Tensor> gather_inputs(const Model& model, const std::vector<std::string>& sources, const Feeding& feeding);

/// How to make up inputs.
struct InputRecipe {
  int64_t batch = 1;                        ///< For an open first axis.
  int64_t other = 64;                       ///< For the other open axes.
  bool positive = false;                    ///< Strings are then the digits of a number.
  std::span<const std::string> words = {};  ///< Most of what other strings are made of.
};

/// Throws Error for an input of unknown rank or past the limit on size, and Unsupported for one of neither numbers nor
/// strings.
std::vector<Tensor> make_up_inputs(const std::vector<TensorInfo>& inputs, const InputRecipe& recipe);

}  // namespace nnferry
