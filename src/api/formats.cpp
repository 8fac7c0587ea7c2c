#include "api/formats.h"

#include <algorithm>
#include <array>

#include "formats/ascend/format.h"
#include "formats/nbg/format.h"
#include "formats/onnx/format.h"
#include "formats/samediff/format.h"
#include "formats/tensorflow/format.h"
#include "formats/tflite/format.h"
#include "graph/stand_in.h"
#include "nnferry/operators.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

struct Lookalike {
  std::string_view start, advice;
};

constexpr std::string_view kPicture = "it is a picture, not a model; name the model first and its inputs after it";
constexpr std::string_view kWideText = "it is text in UTF-16; save it as UTF-8";
constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"\xff\xfe", kWideText},
    {"\xfe\xff", kWideText},
    {"\x1f\x8b", "it is compressed with gzip; unpack it first"},
    {"PK\3\4", "it is a zip archive; unpack the model in it or, if it is from PyTorch, export it as ONNX"},
    {"\x89HDF", "it is an HDF5 file, as Keras saves; export it as a SavedModel"},
    {"\x93NUMPY", "it is a NumPy array, not a model; name the model first and its inputs after it"},
    {"\x89PNG", kPicture},
    {"\xff\xd8\xff", kPicture},
});

/// Targets that are formats of models, and so no slip of the user's, but that nothing here writes.
constexpr auto kUnwrittenTargets = std::to_array({"nb"sv, "rknn"sv});

std::string readable_formats() {
  std::vector<std::string> names;
  for (const Format* format : formats()) names.push_back(format->name());
  names.push_back(tensorflow::saved_model_format().name());
  return join(names);
}

}  // namespace

const std::vector<const Format*>& formats() {
  static const std::vector<const Format*> all{&tflite::format(),  &tensorflow::format(), &onnx::format(),
                                              &nbg::format(),     &ascend::format(),     &ascend::kirin_format(),
                                              &samediff::format()};
  return all;
}

const Format& source_format(const Buffer& bytes) {
  const std::string_view text = bytes.text();
  require(!text.empty(), "the file is empty; download or export it again");
  expect_no_stand_in(text);
  if (samediff::is_archive(text)) return samediff::format();
  for (const auto& [start, advice] : kLookalikes) require(!text.starts_with(start), "{}", advice);
  if (tensorflow::saved_model_format().recognises(bytes)) return tensorflow::saved_model_format();
  for (const Format* format : formats()) {
    if (format->recognises(bytes)) return *format;
  }
  fail("it is not a model in a format that nnferry reads ({}); check that it is the right file, and all of it",
       readable_formats());
}

const Format& target_format(const std::string& name, const std::filesystem::path& output) {
  const auto undotted = [](const std::string& text) { return text.substr(text.starts_with('.') ? 1 : 0); };
  std::string wanted = name.empty() ? undotted(output.extension().string()) : name;
  std::ranges::transform(wanted, wanted.begin(), [](unsigned char c) { return std::tolower(c); });
  if (const Format& folder = tensorflow::saved_model_format(); !name.empty() && wanted == folder.name()) return folder;
  std::vector<std::string> written;
  bool is_format = std::ranges::count(kUnwrittenTargets, wanted) > 0;
  std::vector<const Format*> targets = formats();
  targets.push_back(&tensorflow::text_format());
  for (const Format* format : targets) {
    is_format |= wanted == format->name();
    if (format->extension().empty()) continue;
    written.push_back(undotted(format->extension()));
    if (wanted == format->name() || wanted == written.back()) return *format;
  }
  const std::string extensions = join(written);
  written.push_back(tensorflow::saved_model_format().name());
  if (is_format) refuse("writing {} is not supported; nnferry writes {}", wanted, join(written));
  require(name.empty(), "there is no format \"{}\"; nnferry writes {}", name, join(written));
  fail("{}: the extension names no format; use that of one that nnferry writes ({}), or give --to", output, extensions);
}

std::vector<OperatorInfo> supported_operators() {
  std::vector<OperatorInfo> all;
  for (const Format* format : formats()) {
    std::vector<OperatorSupport> rows = format->operators();
    std::ranges::sort(rows, {}, &OperatorSupport::name);
    for (const OperatorSupport& row : rows) {
      all.push_back({format->name(), row.name, row.read, row.written, row.signature});
    }
  }
  return all;
}

}  // namespace nnferry
