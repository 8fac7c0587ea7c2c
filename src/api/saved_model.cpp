#include "api/saved_model.h"

#include <algorithm>
#include <array>

#include "api/convert.h"
#include "data/atomic_folder.h"
#include "formats/tensorflow/format.h"
#include "formats/tensorflow/saved_model.h"

namespace nnferry {
namespace {

void expect_replaceable(const std::filesystem::path& folder) {
  constexpr auto kParts = std::to_array<std::string_view>(
      {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "variables", "assets", "debug"});
  std::error_code error;
  if (!std::filesystem::exists(folder, error)) return;
  const std::filesystem::directory_iterator entries(folder, error);
  require(!error, "{}: {}; a SavedModel is a folder, so name a new one", folder, error.message());
  const bool has_graph =
      std::filesystem::exists(folder / kParts[0], error) || std::filesystem::exists(folder / kParts[1], error);
  for (const auto& entry : entries) {
    require(has_graph && std::ranges::count(kParts, entry.path().filename().string()) > 0,
            "{}: the folder holds {}, which would be lost; name a new folder, or one with a SavedModel alone", folder,
            entry.path().filename());
  }
}

}  // namespace

Conversion convert_to_saved_model(const Model& model, const std::filesystem::path& output,
                                  const ConvertOptions& options) {
  expect_replaceable(output);
  AtomicFolder folder(output);
  Conversion conversion =
      convert_to(tensorflow::saved_model_format(), model, folder.path() / "saved_model.pb", options, output);
  expect_replaceable(output);  // still, after what may have been a long time
  folder.commit();
  return conversion;
}

LoadOptions in_order_of(const Model::Impl& source, const Buffer& written, const std::string& signature) {
  LoadOptions options{.signature = signature};
  if (!tensorflow::saved_model_format().recognises(written)) return options;
  options.inputs = tensorflow::signature_keys(source.file.graph.inputs);
  options.outputs = tensorflow::signature_keys(source.file.graph.outputs);
  return options;
}

}  // namespace nnferry
