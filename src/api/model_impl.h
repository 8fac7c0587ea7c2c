#pragma once

#include <mutex>

#include "formats/import.h"
#include "nnferry/model.h"

namespace nnferry {

/// What becomes of float operators that a file puts between quantising ones. Folded, they are quantised ops.
enum class Quantized { AsStated, Folded };

struct Model::Impl {
  /// Gives the core graph of a model that is made from another.
  using Derivation = std::function<Graph(Builder::Weights, Quantized)>;

  /// `origin` is what messages call the model. `folder` holds its file, if it has one.
  Impl(std::string origin, const Buffer& bytes, const LoadOptions& options, const std::filesystem::path& folder = {});
  /// A model with other inputs and outputs than `source`. Its file has nothing but those.
  Impl(const Impl& source, Derivation derivation);

  std::string place;
  const Format* format = nullptr;
  std::string format_name;
  /// Its graph is cut and pruned.
  ModelFile file;
  bool is_cut = false, signature_was_chosen = false;
  bool is_resized = false;             ///< An input was given other sizes than the file states.
  bool keeps_weights_compact = false;  ///< In every format, since that is what the model was made for.
  /// Reads another signature of the file. Empty if there is none, or if this one is not as the file has it.
  std::function<std::shared_ptr<const Impl>(const std::string& key)> open_signature;
  std::map<std::string, int> operator_counts;
  std::vector<TensorInfo> inputs;
  std::map<std::string, size_t, std::less<>> input_places;  ///< By name.
  /// By the name of an input: what the file says to feed it if the user does not.
  NamedTensors defaults;
  /// The file, if it is SameDiff's: it holds much that no graph does, and all that is kept from .fb to .fb.
  Buffer original;
  std::vector<std::string> guesses;
  /// The files that only together make the model: external weights, and all of a SavedModel's.
  std::vector<std::filesystem::path> parts;
  /// Of all the files that were read. What the model may take of memory and time grows with it.
  int64_t stored_bytes = 0;
  /// What the file says of the inputs that are its own, before `LoadOptions::shapes`.
  std::vector<std::optional<Shape>> declared_shapes;

  const std::vector<TensorInfo>& outputs() const;
  /// The core graph, for inputs as the model states them.
  Graph lowered(Builder::Weights weights = Builder::Weights::Folded, Quantized quantized = Quantized::AsStated,
                Assertions assertions = Assertions::Checked) const;
  /// Nothing if it takes the ranks or the sizes of the inputs to tell whether the model is supported.
  std::optional<Graph> lowered_for_any_input(Quantized quantized = Quantized::AsStated) const;
  /// For inputs like these: of their ranks, and of their very sizes if open ones will not do.
  Graph lowered_for(Inputs fed, Quantized quantized = Quantized::AsStated) const;
  /// For inputs with other first sizes.
  Graph lowered_at(const std::vector<TensorInfo>& others, Builder::Weights weights, Quantized quantized) const;
  /// These inputs, with one size for the open axes that the file says are equal: `batch` for first axes, `other` for
  /// the rest, and the greater for a mix.
  std::vector<TensorInfo> with_shared_sizes(std::vector<TensorInfo> like_inputs, int64_t batch, int64_t other) const;
  /// Throws Error unless the tensors are what the inputs take.
  void check_inputs(Inputs fed) const;

 private:
  struct InputAxis {
    size_t input;
    int axis;
  };

  void describe_inputs();
  void expose_state();
  Graph lowered(const Graph& foreign, Builder::Weights weights, Assertions assertions) const;
  Graph lowered(const Graph& foreign, Builder::Weights weights, Quantized quantized,
                Assertions assertions = Assertions::Checked) const;

  Derivation derivation_;
  /// The axes to which the file gives one name. Rewrites rely on their sizes being equal.
  std::vector<std::pair<InputAxis, InputAxis>> shared_sizes_;
  size_t exposed_inputs_ = 0, exposed_outputs_ = 0;  ///< The last ports of the file's graph.
  mutable std::once_flag outputs_inferred_;
  mutable std::vector<TensorInfo> outputs_;
};

/// "\"image\" (float32 ?x8x8x1)".
std::string to_string(const TensorInfo& info);

}  // namespace nnferry
