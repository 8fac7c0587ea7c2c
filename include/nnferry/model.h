#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nnferry/error.h"
#include "nnferry/facts.h"
#include "nnferry/tensor.h"

namespace nnferry {

/// "major.minor.patch".
NNFERRY_API std::string version();

struct LoadOptions {
  /// Cut the graph at these tensors, which become its inputs and outputs in this order.
  std::vector<std::string> inputs, outputs;
  /// Shapes of inputs, in place of those that the file declares. kOpen leaves a size open.
  std::map<std::string, Shape> shapes;
  /// Which of the model's signatures to use, if not the default one.
  std::string signature;
  /// Makes each variable that lasts from run to run a further input, and its next value a further output, NAME_next.
  /// One that does not start at zero also gets an output NAME_first.
  bool expose_state = false;
  /// Run the fused nodes of an Ascend .om file by guessing the attributes that they have lost. See Model::guesses.
  bool guess_fused = false;
};

/// A model as its file has it. It is immutable, cheap to copy, and owns its bytes: the file may change afterwards.
/// Loading succeeds even if some operators are unsupported; running or converting it then lists them.
class NNFERRY_API Model {
 public:
  /// The format is recognised by the content.
  static Model load(const std::filesystem::path& path, const LoadOptions& options = {});
  static Model from_bytes(const Buffer& bytes, const LoadOptions& options = {});

  /// Such as "tflite" or "graphdef".
  const std::string& format() const;
  const std::vector<TensorInfo>& inputs() const;
  /// The first call works out the types, which takes a pass over the model.
  const std::vector<TensorInfo>& outputs() const;
  std::vector<std::string> output_names() const;
  /// The place among the inputs of the one that a user means. Throws Error, with the nearest names, if there is none.
  size_t input_index(std::string_view name) const;
  /// The keys of the file's signatures, the one in use first.
  std::vector<std::string> signatures() const;
  /// How often each operator occurs in the top-level graph, by the file's own names.
  std::map<std::string, int> operator_counts() const;
  /// A line per node that LoadOptions::guess_fused has guessed at. The results are only as right as these.
  const std::vector<std::string>& guesses() const;
  /// What else the file says, of the whole and of one input or output. Each format's page in the docs lists its facts.
  const Facts& facts() const;
  Facts facts_of(const TensorInfo& port) const;
  /// Why the file can only be inspected, as when it is compiled for a chip. Empty for other files, even those with
  /// unsupported operators.
  const std::string& obstacle() const;

  struct Impl;
  const Impl& impl() const { return *impl_; }
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace nnferry
