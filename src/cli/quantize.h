// The part of `convert` that quantises.
#pragma once

#include <optional>
#include <string>

#include "nnferry/jobs.h"

namespace nnferry::cli {

struct Arguments;

/// As typed.
struct QuantizeArguments {
  std::string kind, calibrate, io_type;
  std::optional<double> max_error;
};

/// Shows the progress and prints the report, also if the result is not good enough.
QuantizedModel quantize_and_report(const Model& model, QuantizeOptions options);
/// Has the job quantise as the flags say, and show the same.
void add_quantization(ConvertJob& job, const Arguments& arguments);

}  // namespace nnferry::cli
