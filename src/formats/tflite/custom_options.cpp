// No number is parsed from text here, and that alone would need the compiled part of FlatBuffers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include "formats/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include "formats/tflite/table.h"

namespace nnferry::tflite {

CustomOptions::CustomOptions(Import& in) {
  const auto& text = in.get<std::string>(kCustomOptions);
  const std::vector<uint8_t> bytes(text.begin(), text.end());
  // The verifier does not see that keys and values go together.
  require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size()) && flexbuffers::GetRoot(bytes).IsMap() &&
              flexbuffers::GetRoot(bytes).AsMap().Keys().size() == flexbuffers::GetRoot(bytes).AsMap().size(),
          "its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  for (size_t i = 0; i < map.size(); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    if (value.IsNumeric() || value.IsBool()) numbers_[map.Keys()[i].AsKey()] = value.AsDouble();
  }
}

double CustomOptions::number(const std::string& name, std::optional<double> absent) const {
  const auto found = numbers_.find(name);
  require(found != numbers_.end() || absent, "its option {} is missing", name);
  return found != numbers_.end() ? found->second : *absent;
}

int64_t CustomOptions::integer(const std::string& name, std::optional<double> absent) const {
  const double value = number(name, absent);
  require(std::abs(value) <= Slice::kFar, "its option {} is {}", name, value);
  return static_cast<int64_t>(value);
}

Attributes custom_attributes(const Attributes& options) {
  flexbuffers::Builder builder;
  builder.Map([&] {
    for (const auto& [name, value] : options) {
      if (const auto* flag = std::get_if<bool>(&value)) builder.Bool(name.c_str(), *flag);
      if (const auto* integer = std::get_if<int64_t>(&value)) builder.Int(name.c_str(), *integer);
      if (const auto* real = std::get_if<float>(&value)) builder.Float(name.c_str(), *real);
    }
  });
  builder.Finish();
  return {{kCustomOptions, std::string(builder.GetBuffer().begin(), builder.GetBuffer().end())}};
}

}  // namespace nnferry::tflite
