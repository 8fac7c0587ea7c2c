#include "formats/onnx/format.h"

#include <algorithm>

#include "formats/onnx/codec.h"
#include "formats/onnx/export.h"

namespace nnferry::onnx {
namespace {

class Onnx final : public Format {
 public:
  std::string name() const override { return "onnx"; }
  std::string extension() const override { return ".onnx"; }

  /// A small version number in field 1, and then another field of a model.
  bool recognises(const Buffer& bytes) const override {
    const std::string_view text = bytes.text(), tags = "\x12\x1a\x22\x28\x32\x3a\x42";
    return text.size() > 2 && text[0] == '\x08' && text[1] >= 2 && text[1] < 32 &&
           tags.find(text[2]) != std::string_view::npos;
  }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    return read_in({}, bytes, signature);
  }

  ModelFile read_in(const std::filesystem::path& folder, const Buffer& bytes,
                    const std::string& signature) const override {
    require(signature.empty(), "an ONNX file has no signatures; pick its tensors with --inputs and --outputs instead");
    return decode(bytes.text(), folder);
  }

  const Reader* reader(std::string_view operator_name) const override {
    static const Reader call = read_call;
    if (operator_name.ends_with(kCallSuffix)) return &call;
    const auto found = operator_table().find(operator_name);
    return found != operator_table().end() ? &found->second.read : nullptr;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> supported;
    for (const auto& [name, row] : operator_table()) {
      supported.push_back({name, true, row.same_as || std::ranges::count(writers(), name, &Writer::name) > 0});
    }
    return supported;
  }

  /// Not of the default domain, whose operators may mean something else in the opset that is written.
  bool carries(const Foreign& op) const override {
    const auto is_lost = [](const auto& entry) { return std::holds_alternative<Opaque>(entry.second); };
    return op.operator_name.find(':') != std::string::npos && std::ranges::none_of(op.attributes, is_lost);
  }

  void write(ModelFile file, const Sink& sink) const override {
    const int opset = file.writing.opset.value_or(kWrittenOpset);
    require(opset >= kOldestWrittenOpset && opset <= kLastOpset, "opset {} cannot be written; choose one from {} to {}",
            opset, kOldestWrittenOpset, kLastOpset);
    file.graph = Export::run(std::move(file.graph), file.writing.opset);
    encode(file, sink);
  }
};

}  // namespace

const Format& format() {
  static const Onnx instance;
  return instance;
}

}  // namespace nnferry::onnx
