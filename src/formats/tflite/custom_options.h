// The options of the custom operators that come with the runtime: a FlexBuffer that maps names to numbers.
#pragma once

#include "formats/import.h"

namespace nnferry::tflite {

class CustomOptions {
 public:
  explicit CustomOptions(Import& in);

  /// Throws Error if the option is absent and has no default.
  double number(const std::string& name, std::optional<double> absent = {}) const;
  float real(const std::string& name) const { return static_cast<float>(number(name)); }
  int64_t integer(const std::string& name, std::optional<double> absent = {}) const;

 private:
  std::map<std::string, double> numbers_;
};

/// The attributes of a custom operator with these options, which are bools, integers and floats.
Attributes custom_attributes(const Attributes& options);

}  // namespace nnferry::tflite
