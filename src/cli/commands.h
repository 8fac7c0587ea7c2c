// The commands, and what the command line gives them.
#pragma once

#include <string>
#include <vector>

#include "nnferry/nnferry.h"
#include "quantize.h"

namespace nnferry::cli {

enum class Status { Done = 0, Differ = 1, BadUsageOrFile = 2, Unsupported = 3 };

/// The options of all commands, as typed. Each command declares those that it takes.
struct Arguments {
  std::string model, other_model, output;
  std::vector<std::string> input_files;

  std::vector<std::string> inputs, outputs, shapes;
  std::string signature;
  bool guess_fused = false;
  int threads = 0;
  bool expose_state = false;
  double max_loop_seconds = 0;
  Precision precision = Precision::Float32;
  Rounding rounding = Rounding::Nearest;

  std::string range, mean, deviation, layout;

  std::string labels, target, runtime;
  int runs = 50, sample_rate = 0;
  std::optional<int> opset, vary_axis;
  bool external_data = false;
  QuantizeArguments quantize;
  bool json = false, profile = false, no_verify = false;
  bool layers = false, outputs_only = false;
  std::string report;

  LoadOptions load_options() const;
  Model load(const std::string& path) const;
  SessionOptions session_options() const {
    return {.threads = threads, .max_loop_seconds = max_loop_seconds, .rounding = rounding, .precision = precision};
  }
  PictureOptions picture_options() const;
  /// The tensors in the INPUT files, or none if there are no files.
  std::vector<Tensor> given_inputs(const Model& loaded) const;
  /// The same for a job. Empty if there are no files.
  InputReader input_reader() const;
};

Status inspect(const Arguments& arguments);
Status run(const Arguments& arguments);
Status convert(const Arguments& arguments);
Status compare(const Arguments& arguments);
Status bench(const Arguments& arguments);
Status encode_tensors(const Arguments& arguments);
Status decode_tensors(const Arguments& arguments);
Status operators(const Arguments& arguments);

void print_guesses(const Model& model);
/// What was written and left out, and the result of the check.
void print_conversion(const std::string& output, const Conversion& conversion);
/// The error of each output, and the verdict.
void print_comparison(const Comparison& comparison, std::string_view verdict_if_alike);

}  // namespace nnferry::cli
