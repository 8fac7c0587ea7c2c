/// Post-training quantisation. The result is a model like any other: it runs, and `convert` writes it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nnferry/data.h"

namespace nnferry {

enum class QuantizeKind {
  Float16,  ///< Weights in float16.
  Dynamic,  ///< Weights in int8. Runtimes that can round the activations of each run do so.
  Int8,     ///< Weights and activations in int8.
  Int16x8,  ///< Weights in int8, and activations in int16.
};

/// "fp16", "dynamic", "int8" or "int16x8".
NNFERRY_API std::string to_string(QuantizeKind kind);
NNFERRY_API std::optional<QuantizeKind> quantize_kind_named(std::string_view name);

/// Typical inputs. They are read once, in order, on the caller's thread, and only a bounded number of them is copied.
struct Samples {
  /// The next sample, with a tensor for each input in the model's order, or nothing after the last.
  std::function<std::optional<std::vector<Tensor>>()> next;
  /// How many there are, if that is known. It serves the progress only.
  size_t count = 0;
};

/// A sample for each picture, WAV, .npy and .npz file in a folder and below it, or for one such file. The options are
/// as for read_inputs.
NNFERRY_API Samples samples_in(const std::filesystem::path& path, const Model& model,
                               const PictureOptions& pictures = {}, int sample_rate = 0);

struct QuantizeOptions {
  QuantizeKind kind = QuantizeKind::Int8;
  /// Int8 and Int16x8 need these. Without them, the error of the others is measured on seeded inputs.
  Samples samples = {};
  /// What float inputs and outputs become: Float32, Int8 or UInt8, and with Int16x8 also Int16.
  DataType io_type = DataType::Float32;
  /// The relative error that each output may have. The fewest layers that meet it stay in higher precision. Without
  /// it none does, and an output, or a part of one, may have an error of 0.5.
  std::optional<double> max_error = {};
  /// As in SessionOptions.
  int threads = 0;
  /// Told of each step of a stage, on the caller's thread. `total` is 0 if it is not known. It may throw to cancel.
  std::function<void(std::string_view stage, size_t done, size_t total)> progress = {};
};

/// A relative error is the norm of the difference from the float model over the norm of the float model's result.
struct OutputError {
  std::string output;
  double error = 0;
  /// Of the parts that are far smaller than the rest, the one with the greatest error: the layer that computes it, in
  /// quotes, and its channels if it is not all of them. Empty if there is no such part.
  std::string part;
  double part_error = 0;
};

/// One layer of the quantised model: a node, with the activation behind it.
struct LayerError {
  /// The node's name, which its result has in the written file. For an input, the input's name.
  std::string name;
  std::string op;         ///< Such as "Conv", or "Input".
  std::string precision;  ///< "int8", "int16", "float16" or "float32".
  double error = 0;       ///< The relative error of its result, with all that the layers before it have added.
  double share = 0;       ///< How much of the outputs' squared error its own rounding causes, from 0 to 1. An estimate.
};

struct QuantizationReport {
  QuantizeKind kind = QuantizeKind::Int8;
  /// The errors are measured on the held-out samples, which took no part in calibration. With none held out they
  /// are measured on the only sample, or on seeded inputs.
  size_t calibration_samples = 0, held_out_samples = 0;
  std::vector<OutputError> outputs;
  /// In the order in which they run.
  std::vector<LayerError> layers;
  /// What else the user should know, such as the operators that have no integer form.
  std::vector<std::string> notes;
};

struct QuantizedModel {
  Model model;
  QuantizationReport report;
};

/// An output, or a part of one, has more error than is allowed. The message says what to do about it.
class NNFERRY_API AccuracyLost : public Mismatch {
 public:
  AccuracyLost(const std::string& what, QuantizationReport found) : Mismatch(what), report(std::move(found)) {}

  QuantizationReport report;
};

/// Throws AccuracyLost rather than return a model whose results are destroyed.
NNFERRY_API QuantizedModel quantize(const Model& model, const QuantizeOptions& options);

/// The inputs of a float model, as a form of it takes them whose own may be quantised.
NNFERRY_API std::vector<Tensor> inputs_for(const Model& model, std::vector<Tensor> inputs);

}  // namespace nnferry
