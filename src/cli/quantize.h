// The part of `convert` that quantises.
#pragma once

#include <optional>
#include <string>

#include "nnferry/quantize.h"

namespace nnferry::cli {

struct Arguments;

/// As typed.
struct QuantizeArguments {
  std::string kind, calibrate, io_type;
  std::optional<double> max_error;
};

/// Shows the progress and prints the report, also if the result is not good enough.
QuantizedModel quantize_and_report(const Model& model, QuantizeOptions options);
/// The same, for the flags of `convert`. Nothing without --quantize.
std::optional<QuantizedModel> quantize_as_asked(const Model& model, const Arguments& arguments);

}  // namespace nnferry::cli
