// `tflite_convert` and `toco`: the command lines of TensorFlow's converters, as further names of this program.
#pragma once

#include <map>

#include "commands.h"

namespace nnferry::cli {

enum class Converter { TfliteConvert, Toco, Both };

struct OldFlag {
  enum Kind { Value, Switch };
  enum Effect { Works, Idle, Refused };

  std::string_view name;
  Converter of;
  Kind kind;
  Effect effect;          ///< A switch that is refused has nothing to do when it is set to false.
  std::string_view note;  ///< What it does, why it has nothing to do, or why it is refused.
  std::string_view same_as = {};
};

/// The flags that were given, by name and without dashes. A switch is "true" or "false".
using OldArguments = std::map<std::string, std::string, std::less<>>;

/// The converter that a program of this name stands in for, if any.
std::optional<Converter> converter_named(std::string_view program);
std::vector<OldFlag> flags_of(Converter converter);
Status convert_as(Converter converter, const OldArguments& arguments);

}  // namespace nnferry::cli
